"""Helpers that fill and read a catalog whose photos have no files."""

import hashlib
from pathlib import Path

from foodcurate.core.annotations import IMPORT_ANNOTATOR, Annotation
from foodcurate.storage import import_changes, integrity, labels
from foodcurate.storage.photo_inserts import IMPORT_SOURCE, Blob, NewPhoto, Origin, insert_photos
from foodcurate.storage.runs import record_run


def compute_id(name):
    return hashlib.sha256(name.encode()).hexdigest()


def import_files(workspace, path, labels_by_name, *, split=None, author=None):
    """Record an import of `path`/LABEL/NAME for each item of `labels_by_name`, and return its run id."""
    config = workspace.load_config()
    new_photos = [
        NewPhoto(
            Blob(compute_id(name), "JPEG", 200, 200, 1000),
            Origin(IMPORT_SOURCE, f"{path}/{label}/{name}", author=author, details={"name": name}),
            split or "train",
            bool(split),
        )
        for name, label in labels_by_name.items()
    ]
    annotations = [Annotation(compute_id(name), label) for name, label in labels_by_name.items()]
    with record_run(workspace, "import", {"path": path}) as run, workspace.write() as catalog:
        with import_changes.record_changes(catalog, run.id, [photo.blob.id for photo in new_photos]):
            insert_photos(catalog, new_photos, config.splits)
            labels.append_annotations(catalog, annotations, f"run {run.id}", IMPORT_ANNOTATOR, "folder")
        labels_by_id = {annotation.id: [annotation.label] for annotation in annotations}
        import_changes.undo_outdated_labels(catalog, run.id, Path(path), labels_by_id)
    return run.id


def load_column(workspace, expression):
    """Return `expression` for each row of `current_photos`, once the catalog is found consistent."""
    with workspace.read() as catalog:
        assert integrity.count_violations(catalog) == {}
        return catalog.fetch_column(f"SELECT {expression} FROM current_photos ORDER BY serial")
