"""Adds the example photos of a class to the project."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from foodcurate.core.errors import BadPhotoError, FoodcurateError
from foodcurate.core.splits import TRAIN
from foodcurate.export.legacy_versions import adopt_legacy_versions
from foodcurate.ingestion.entries import open_entries
from foodcurate.ingestion.importer import import_records
from foodcurate.ingestion.photo_storage import store_photos
from foodcurate.ingestion.records import PhotoRecord, TimestampedOrigin
from foodcurate.storage import photo_inserts, photos
from foodcurate.storage.photo_inserts import IMPORT_SOURCE, Origin
from foodcurate.storage.workspace import Workspace


@dataclass(frozen=True)
class ExampleCounts:
    """What became of a class's example photos. The field names are keys of `--json`."""

    photos: int
    held_out: int  # Labelled, but in the validation or test split, from which no model learns.
    disputed: int  # Another person's label differs.


def import_example_photos(workspace: Workspace, examples: Sequence[str | Path]) -> list[str]:
    """Return the photo ids of `examples`: files, directories or photo ids. Files join the training split.

    If any of them is unusable, no photo is added.
    """
    paths = [Path(example).resolve() for example in examples if not _is_photo_id(example)]
    with workspace.read() as catalog:
        raw_ids = [str(example) for example in examples if _is_photo_id(example)]
        photo_ids = photo_inserts.resolve_photo_ids(catalog, raw_ids) if raw_ids else []
    if paths:
        adopt_legacy_versions(workspace)  # The import must not move the photos that they hold.
        with workspace.acquire_lock("import"), ExitStack() as stack:
            records = [record for path in paths for record in _read_records(path, stack)]
            for record, outcome in store_photos(workspace, records):
                if isinstance(outcome, BadPhotoError):
                    raise FoodcurateError(
                        f"Nothing was changed. Cannot use {record.entry.location}: {outcome}."
                    )
            photo_ids += filter(None, import_records(workspace, records, arguments={"examples": paths})[1])
    return list(dict.fromkeys(photo_ids))


def count_examples(workspace: Workspace, photo_ids: Sequence[str], label: str) -> ExampleCounts:
    """Count the `photo_ids`, just given `label`, that are held out or do not have that label."""
    with workspace.read() as catalog:
        photo_indices = [photos.find_photo_index(catalog, photo_id) for photo_id in photo_ids]
        rows = photos.load_listing_rows(catalog, photo_indices)
    return ExampleCounts(
        photos=len(rows),
        held_out=sum(row["label"] == label and row["split"] != TRAIN for row in rows),
        disputed=sum(row["label"] != label for row in rows),
    )


def _is_photo_id(example: str | Path) -> bool:
    is_hexadecimal = isinstance(example, str) and set(example.lower()) <= set("0123456789abcdef")
    return is_hexadecimal and not (example and Path(example).exists())


def _read_records(path: Path, stack: ExitStack) -> list[PhotoRecord]:
    """Return a training record for each photo at `path`, which `stack` keeps open."""
    entries = stack.enter_context(open_entries(path))
    records = [
        PhotoRecord(entry, None, TRAIN, (TimestampedOrigin(Origin(IMPORT_SOURCE, entry.location)),))
        for entry in entries
        if entry.has_photo_suffix or entry.location == str(path)
    ]
    if not records:
        raise FoodcurateError(f"Nothing was changed, since {path} holds no photo.")
    return records
