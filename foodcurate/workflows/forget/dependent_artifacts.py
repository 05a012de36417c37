"""The trained models, reports and comparison runs that depend on given photos."""

import re
from collections.abc import Collection
from pathlib import Path

from foodcurate.core.files import write_atomic
from foodcurate.core.formatting import SHORT_ID_LENGTH
from foodcurate.export.export_registry import get_releases_directory
from foodcurate.export.release_changes import MODEL_NAME
from foodcurate.storage import releases
from foodcurate.storage.workspace import Workspace
from foodcurate.training.history import PHOTO_IDS_FILE

# A thumbnail in a model's report. Its caption has the start of the photo's id.
_REPORT_FIGURE = re.compile(r"<figure\b.*?</figure>", re.DOTALL)
_CAPTION_ID = re.compile(rf"([0-9a-f]{{{SHORT_ID_LENGTH}}})</small>")


def find_dependent_models(workspace: Workspace, photo_ids: Collection[str]) -> list[Path]:
    """Return the directories of the models that trained on any of `photo_ids`."""
    return sorted(_find_directories_trained_on(workspace.project_directory / "models", photo_ids))


def find_released_models(workspace: Workspace, photo_ids: Collection[str]) -> list[Path]:
    """Return the model file of each release that has any of `photo_ids` in its training split."""
    with workspace.read() as catalog:
        names = releases.find_releases_trained_on(catalog, photo_ids)
    paths = (get_releases_directory(workspace) / name / MODEL_NAME for name in names)
    return list(filter(Path.exists, paths))


def erase_photos_from_reports(workspace: Workspace, photo_ids: Collection[str]) -> None:
    """Remove the thumbnails of `photo_ids` from the models' reports."""
    short_ids = {photo_id[:SHORT_ID_LENGTH] for photo_id in photo_ids}

    def filter_figure(figure: re.Match[str]) -> str:
        return figure[0] if short_ids.isdisjoint(_CAPTION_ID.findall(figure[0])) else ""

    for path in workspace.project_directory.glob("models/*/report.html"):
        html = path.read_text("utf-8")
        if (filtered_html := _REPORT_FIGURE.sub(filter_figure, html)) != html:
            write_atomic(path, filtered_html.encode())


def find_dependent_comparison_runs(workspace: Workspace, photo_ids: Collection[str]) -> list[Path]:
    """Return the directories of the comparison runs that trained on any of `photo_ids`."""
    return _find_directories_trained_on(workspace.comparison_runs_directory, photo_ids)


def _find_directories_trained_on(parent_directory: Path, photo_ids: Collection[str]) -> list[Path]:
    photo_id_set = set(photo_ids)
    return [
        path.parent
        for path in parent_directory.glob(f"*/{PHOTO_IDS_FILE}")
        if photo_id_set.intersection(path.read_text().split())
    ]
