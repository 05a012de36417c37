"""Writing all the files of an export."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from foodcurate.core.errors import FoodcurateError
from foodcurate.export.card import write_card
from foodcurate.export.contact_sheet import write_contact_sheet
from foodcurate.export.croissant import write_croissant
from foodcurate.export.dataset import ExportDataset
from foodcurate.export.formats import get_format
from foodcurate.export.metadata_files import write_metadata_files
from foodcurate.storage.export_manifest import read_metadata, write_manifest


def write_export_files(dataset: ExportDataset, format_name: str, staging_directory: Path) -> None:
    """Write `dataset` in `format_name` to `staging_directory`, which is empty."""
    export_format, class_entries = get_format(format_name), dataset.version.facts.classes
    rows = export_format.write_photos(dataset, staging_directory)
    write_metadata_files(dataset, rows, staging_directory)
    if export_format.has_photos:
        write_contact_sheet(dataset, staging_directory)
    write_card(dataset, export_format, staging_directory)
    write_croissant(dataset, rows, staging_directory)
    write_manifest(
        staging_directory,
        {
            "version": dataset.version.number,
            "format": format_name,
            "options": asdict(dataset.options),
            "left_out": dataset.omitted_counts,
            "classes": dataset.class_names,
            "folders": dataset.class_directories,
            "aliases": {
                label: class_entries[label]["aliases"]
                for label in dataset.exported_classes
                if label in class_entries
            },
            "columns": dataset.column_types,
            "erased": dataset.version.erased_count,
        },
    )


def load_exported_files(directory: Path) -> dict[str, tuple[str, str]]:
    """Return the path and SHA-256 of each photo in the export at `directory`, by photo id."""
    with suppress(FoodcurateError, KeyError, TypeError):  # There is no such export, or it has been edited.
        return {
            row["id"]: (f"{directory}/{row['file_name']}", row["sha256"]) for row in read_metadata(directory)
        }
    return {}
