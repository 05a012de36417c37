"""Imports a directory of class subdirectories into a project, for `simulate` and `compare`."""

from pathlib import Path

from foodcurate.core.classes import RESERVED_LABELS, ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.images import IMAGE_SUFFIXES
from foodcurate.ingestion.class_definitions import build_initial_config
from foodcurate.ingestion.directory_layout import infer_label
from foodcurate.ingestion.entries import open_entries
from foodcurate.ingestion.importer import import_photos
from foodcurate.storage import photos, pipeline_state
from foodcurate.storage.workspace import CONFIG_NAME, Workspace


def create_directory_project(
    photo_directory: Path, project_directory: Path, classes: str | None, embedder: str | None
) -> Workspace:
    """Import `photo_directory` into `project_directory`, reusing a project made from the same arguments.

    If `classes` is given, the photos in all other subdirectories are labelled as other food.
    """
    config = build_initial_config(classes or _list_directory_classes(photo_directory), embedder)
    source: list[object] = [str(photo_directory), config.class_list.names, config.curate.embedder]
    if (project_directory / CONFIG_NAME).exists():
        workspace = Workspace(project_directory)
    else:
        workspace = Workspace.create(project_directory, config)
    with workspace.write() as catalog:
        stored_source = pipeline_state.SIMULATION_SOURCE.load(catalog)
        is_unused = stored_source is None and not photos.load_totals(catalog).photos
        if not is_unused and stored_source != source:
            raise FoodcurateError(
                f"{project_directory} holds other photos or classes. Name a new directory with --out."
            )
        pipeline_state.SIMULATION_SOURCE.save(catalog, source)
    import_photos(workspace, photo_directory, labels_from_folders=True, unknown_classes="other-food")
    return workspace


def _list_directory_classes(photo_directory: Path) -> list[str]:
    with open_entries(photo_directory) as entries:
        labels = {
            infer_label(entry.parts[:-1])
            for entry in entries
            if Path(entry.parts[-1]).suffix.lower() in IMAGE_SUFFIXES
        }
    class_names = sorted(
        label for label in labels if label and ClassList({}).find_label(label) not in RESERVED_LABELS
    )
    if len(class_names) < 2:
        raise FoodcurateError(
            f"{photo_directory} needs a subdirectory of photos for each of at least 2 classes, "
            f"but has {len(class_names)}."
        )
    return class_names
