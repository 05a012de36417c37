"""Finding the photo file of each row of a table."""

from collections.abc import Sequence

from foodcurate.core.errors import FoodcurateError
from foodcurate.ingestion.archives import PathParts
from foodcurate.ingestion.entries import FileEntry
from foodcurate.ingestion.file_index import FileIndex, build_missing_entry
from foodcurate.ingestion.path_matching import PathMatcher, PathReference
from foodcurate.ingestion.rows import MetadataRow


def resolve_row_entries(
    file_index: FileIndex,
    base_directory: PathParts,
    rows: Sequence[MetadataRow],
    raw_paths: Sequence[str | None],
    table_split: str | None = None,
) -> list[FileEntry]:
    """Return the file that each of `rows` names in `raw_paths`, below `base_directory`.

    `table_split` is the split that the table's own name gives.
    """
    stored_entries, references = {}, []
    for index, (row, raw_path) in enumerate(zip(rows, raw_paths, strict=True)):
        if not raw_path:
            raise FoodcurateError(f"{row.location} names no file. Add its name, or delete the row.")
        if row.exported_id and row.exported_id in file_index.existing_ids:
            stored_entries[index] = build_missing_entry(raw_path, "its photo is in the project")
        else:
            references.append(PathReference(raw_path, row.location, row.split or table_split))
    matched_entries = iter(PathMatcher(file_index, base_directory).resolve_references(references))
    return [stored_entries.get(index) or next(matched_entries) for index in range(len(rows))]
