"""Copying each record's file into the project's photo store."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from foodcurate.core.errors import BadPhotoError, OutOfMemoryError
from foodcurate.core.parallel import map_in_threads
from foodcurate.ingestion.entries import UnreadFileError
from foodcurate.ingestion.records import PhotoRecord
from foodcurate.storage import blobs, forgotten
from foodcurate.storage.import_origins import load_origin_locations
from foodcurate.storage.photo_inserts import Blob, load_blobs
from foodcurate.storage.workspace import Workspace

FORGOTTEN_CAUSE = "it was erased with `foodcurate forget`"


def store_photos(
    workspace: Workspace, records: Sequence[PhotoRecord]
) -> Iterator[tuple[PhotoRecord, Blob | BadPhotoError]]:
    """Store the file of each of `records`, and yield the record with its blob or the error that it caused."""
    with workspace.read() as catalog:
        forgotten_ids, blocklist = forgotten.load_forgotten_ids(catalog), forgotten.load_blocklist(catalog)

    @cache
    def load_existing_blobs() -> dict[str, Blob]:
        """Load the blobs lazily, since an import of only new photos never needs them."""
        with workspace.read() as catalog:
            return load_blobs(catalog)

    blobs_by_exported_id = load_existing_blobs() if any(record.exported_id for record in records) else {}

    def is_forgotten(record: PhotoRecord) -> bool:
        """Match by id and origins, since an export's bytes may differ from those that were erased."""
        return record.exported_id in forgotten_ids or any(
            blocklist.has_origin(timestamped.origin) for timestamped in record.origins
        )

    def read_photo(record: PhotoRecord) -> bytes | Blob | BadPhotoError:
        if is_forgotten(record):
            return BadPhotoError(FORGOTTEN_CAUSE)
        try:
            return blobs_by_exported_id.get(record.exported_id or "") or record.entry.read_bytes()
        except BadPhotoError as error:
            return error

    def store_photo(data: bytes | Blob | BadPhotoError) -> Blob | BadPhotoError:
        if not isinstance(data, bytes):
            return data
        if (photo_id := blobs.compute_photo_id(data)) in forgotten_ids:
            return BadPhotoError(FORGOTTEN_CAUSE)
        try:
            is_on_disk = workspace.get_original_path(photo_id).exists()
            existing_blob = load_existing_blobs().get(photo_id) if is_on_disk else None
            if existing_blob and blobs.is_original_intact(workspace, photo_id):
                return existing_blob
            return blobs.store_photo(workspace, data, photo_id)
        except BadPhotoError as error:
            return error
        except OutOfMemoryError as error:
            return UnreadFileError(str(error))

    with workspace.read() as catalog:
        stored_ids = [
            record.exported_id or "" for record in records if record.exported_id in blobs_by_exported_id
        ]
        stored_urls = {
            (photo_id, _strip_secrets(location))
            for photo_id, location in load_origin_locations(catalog, stored_ids)
        }
    # A column update decodes no file, so a thread pool would only add its overhead to each row.
    contents = map(read_photo, records)
    outcomes = (
        map(store_photo, contents)
        if all(record.is_column_update for record in records)
        else map_in_threads(store_photo, contents)
    )
    for record, outcome in zip(records, outcomes, strict=True):
        if record.exported_id in blobs_by_exported_id:
            # An export's relative path or redacted URL would only duplicate an origin that the photo has.
            new_origins = (
                timestamped
                for timestamped in record.origins
                if "://" in (location := timestamped.origin.location)
                and (record.exported_id, _strip_secrets(location)) not in stored_urls
            )
            record = replace(record, origins=tuple(new_origins))
        yield record, outcome


def _strip_secrets(url: str) -> str:
    """Return `url` without the parts that an export may redact: credentials, query and fragment."""
    return re.sub(r"(?<=://)[^/]*@|[?#].*", "", url)
