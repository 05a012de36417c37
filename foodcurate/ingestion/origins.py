"""Completing the origins of an import's records before they are stored."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from foodcurate.ingestion.records import PhotoRecord, TimestampedOrigin
from foodcurate.storage.import_history import RELATIVE_PATH_KEY
from foodcurate.storage.photo_inserts import IMPORT_SOURCE, UNKNOWN_LICENCE, Origin


def complete_origins(
    records: Sequence[PhotoRecord], import_path: Path | None, author: str | None, licence: str | None
) -> list[PhotoRecord]:
    """Return `records` with their columns and group on each origin, and `author` and `licence` as defaults.

    A file in `import_path` also records its path from there, which is all that an export shows of it.
    """
    private_prefix = None
    if import_path:
        private_directory = import_path if import_path == Path.home().resolve() else import_path.parent
        private_prefix = os.path.join(private_directory, "")  # noqa: PTH118

    def complete_origin(origin: Origin, record: PhotoRecord) -> Origin:
        stated_licence = None if origin.licence == UNKNOWN_LICENCE else origin.licence
        details = origin.details
        if private_prefix and origin.location.startswith(private_prefix):
            relative_path = origin.location.removeprefix(private_prefix).replace(os.sep, "/")
            details = details | {RELATIVE_PATH_KEY: relative_path}
        return replace(
            origin,
            author=origin.author or author,
            licence=stated_licence or licence or UNKNOWN_LICENCE,
            details=details,
            user_columns=record.columns,
            group_key=record.group_key,
        )

    def complete_record(record: PhotoRecord) -> PhotoRecord:
        origins = record.origins or (TimestampedOrigin(Origin(IMPORT_SOURCE, record.entry.location)),)
        return replace(
            record,
            origins=tuple(replace(item, origin=complete_origin(item.origin, record)) for item in origins),
        )

    return list(map(complete_record, records))
