"""Exports a dataset, after curating any new photos."""

from pathlib import Path

from foodcurate.export import exporter
from foodcurate.export.exporter import ExportResult
from foodcurate.export.options import ExportOptions
from foodcurate.storage.runs import record_run
from foodcurate.storage.workspace import Workspace


def export_dataset(
    workspace: Workspace,
    output_directory: Path,
    format_name: str,
    options: ExportOptions | None = None,
    *,
    version: int | None = None,
) -> ExportResult:
    """Write the labelled photos, or an earlier `version`, to `output_directory` in the format `format_name`.

    `options` filters the photos. New photos are curated first, so that no duplicate leaks between splits.
    """
    options = options or ExportOptions()
    exporter.validate_export_request(workspace, output_directory, format_name, options)
    if version is None and exporter.needs_curation(workspace, format_name):
        # Curation's libraries take longer to import than a small export takes to write.
        from foodcurate.workflows.curation import run_curation

        run_curation(workspace)
    with record_run(workspace, "export", {"path": output_directory, "format": format_name}) as run:
        result = exporter.export_dataset(workspace, output_directory, format_name, options, version=version)
        run.result, run.summary["photos"] = result, sum(result.photos.values())
    return result
