"""Inserts new photos and origins into the catalog."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from foodcurate.core.config import SplitSettings
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.formatting import SHORT_ID_LENGTH
from foodcurate.core.splits import SPLITS, draw_split
from foodcurate.storage import splits
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.derived_state import invalidate_derived_state, record_override
from foodcurate.storage.user_columns import encode_user_columns, load_column_spellings, update_staged_origins

IMPORT_SOURCE = "import"
URL_LIST_SOURCE = "urls"
UPLOAD_SOURCE = "upload"
UNKNOWN_LICENCE = "unknown"


@dataclass(frozen=True)
class Origin:
    """The provenance and attribution of a photo at one location."""

    source: str  # IMPORT_SOURCE, UPLOAD_SOURCE, or the name of a spider.
    location: str  # The file's path or the image's URL.
    page: str | None = None  # The recipe or post. Its photos share a split.
    author: str | None = None
    licence: str = UNKNOWN_LICENCE
    caption: str | None = None
    details: dict[str, Any] = field(default_factory=dict)
    user_columns: Mapping[str, object] = field(default_factory=dict)  # Typed values, by column name.
    group_key: str | None = None  # Photos with the same key share a split.


@dataclass(frozen=True)
class Blob:
    """The metadata of a stored photo file."""

    id: str
    format: str
    width: int
    height: int
    size: int  # In bytes.


@dataclass(frozen=True)
class NewPhoto:
    """A photo to insert, with one of its origins."""

    blob: Blob
    origin: Origin
    split: str | None = None  # Drawn at random if None.
    split_imported: bool = False  # The user gave `split`.


def load_blobs(catalog: Catalog) -> dict[str, Blob]:
    """Return the file metadata of every photo, by photo id."""
    rows = catalog.execute("SELECT id, format, width, height, size FROM photos").fetchall()
    return {row[0]: Blob(*row) for row in rows}


def resolve_photo_ids(catalog: Catalog, raw_ids: Sequence[str]) -> list[str]:
    """Return the full id of each of `raw_ids`, which may be abbreviated. Raise if one matches no photo."""
    catalog.create_staging_table([{"raw_id": raw_id} for raw_id in set(raw_ids)], raw_id="VARCHAR")
    result = catalog.execute(
        """
        SELECT raw_id, min(id) FROM staged JOIN photos ON left(lower(raw_id), $1) = left(id, $1)
        WHERE starts_with(id, lower(raw_id)) GROUP BY raw_id HAVING count(*) = 1
        """,
        SHORT_ID_LENGTH,
    )
    full_ids = dict(result.fetchall())
    if unknown_ids := [raw_id for raw_id in raw_ids if raw_id not in full_ids]:
        raise FoodcurateError(
            f"Nothing was changed, since no photo of this project has the id {unknown_ids[0]!r}"
            + (f", nor {len(unknown_ids) - 1} more of the ids" if unknown_ids[1:] else "")
            + ". `foodcurate list --json` gives the ids."
        )
    return [full_ids[raw_id] for raw_id in raw_ids]


def insert_photos(catalog: Catalog, new_photos: Sequence[NewPhoto], split_settings: SplitSettings) -> int:
    """Insert the photos and origins of `new_photos` that are not stored yet, and return the photo count.

    A file or a listed URL that is added again updates its origin's author, licence, split and columns.
    """
    _stage_new_photos(catalog, new_photos, split_settings)
    reinstated_count = _reinstate_withdrawn_photos(catalog)
    inserted_count = _insert_photo_rows(catalog)
    previous_splits = _load_given_splits(catalog)
    _update_attributions(catalog)
    if any(photo.origin.user_columns or photo.origin.group_key for photo in new_photos):
        update_staged_origins(catalog)
    _insert_origin_rows(catalog)
    _update_given_splits(catalog)
    # Only a changed given split moves a photo, so a repeated import does not revert curation's moves.
    changed_splits = dict(_load_given_splits(catalog).items() - previous_splits.items())
    if changed_splits and splits.move_photos(catalog, changed_splits):
        invalidate_derived_state(catalog)
        record_override(catalog)
    return inserted_count + reinstated_count


def _stage_new_photos(
    catalog: Catalog, new_photos: Sequence[NewPhoto], split_settings: SplitSettings
) -> None:
    has_columns = any(photo.origin.user_columns for photo in new_photos)
    spellings = load_column_spellings(catalog) if has_columns else {}
    rows = [
        vars(photo.blob)
        | vars(photo.origin)
        | encode_user_columns(photo.origin.user_columns, spellings)
        | {
            "position": position,
            "split": photo.split or draw_split(photo.blob.id, photo.origin.page, split_settings),
            "split_imported": photo.split_imported,
        }
        for position, photo in enumerate(new_photos)
    ]
    text_columns = ("id", "format", "source", "location", "page", "author", "licence", "caption", "split")
    catalog.create_staging_table(
        rows,
        **dict.fromkeys((*text_columns, "group_key"), "VARCHAR"),
        **dict.fromkeys(("position", "width", "height", "size"), "INTEGER"),
        **dict.fromkeys(("details", "user_columns", "user_column_types"), "JSON"),
        split_imported="BOOLEAN",
    )


def _reinstate_withdrawn_photos(catalog: Catalog) -> int:
    """Reset the staged photos that were withdrawn, deleting their undone origins, and return their number.

    A photo with an origin that stands was withdrawn by `forget`, and only `restore` brings it back.
    """
    photo_indices = catalog.fetch_column(
        """
        UPDATE photos SET withdrawn = false, examined = false
        WHERE withdrawn AND NOT restored AND id IN (SELECT id FROM staged) AND NOT EXISTS (
            FROM origins WHERE photo = serial AND source <> ?
                AND coalesce(run, 0) NOT IN (SELECT id FROM runs WHERE status = 'undone')
        ) RETURNING serial
        """,
        UPLOAD_SOURCE,
    )
    if photo_indices:
        catalog.execute(
            """
            DELETE FROM origins WHERE list_contains(?, photo)
                AND (source = ? OR run IN (SELECT id FROM runs WHERE status = 'undone'))
            """,
            photo_indices,
            UPLOAD_SOURCE,
        )
        # With no origin left, a photo gets its split as a new one does.
        catalog.execute(
            """
            UPDATE photos SET split = first.split, split_imported = first.split_imported, initial_split = NULL
            FROM (SELECT DISTINCT ON (id) * FROM staged ORDER BY id, position) first
            WHERE photos.id = first.id AND list_contains(?, serial) AND NOT trained AND exported_split IS NULL
                AND serial NOT IN (SELECT photo FROM origins)
            """,
            photo_indices,
        )
        invalidate_derived_state(catalog)
        record_override(catalog)
    return len(photo_indices)


def _insert_photo_rows(catalog: Catalog) -> int:
    """Insert the new staged photos and return their number. The default split is that of the page."""
    inserted_count = catalog.fetch_value("""
        INSERT INTO photos (serial, id, format, width, height, size, split, split_imported)
        WITH page_splits AS (
            SELECT page, arg_min(split, serial) AS split
            FROM origins JOIN photos ON serial = photo
            WHERE page IN (SELECT page FROM staged) AND NOT EXISTS (
                FROM origins other WHERE other.photo = origins.photo AND other.page <> origins.page
            )
            GROUP BY page
        ), new_photos AS (
            SELECT DISTINCT ON (id) * FROM staged ANTI JOIN photos USING (id) ORDER BY id, position
        )
        SELECT (SELECT count(*) FROM photos) + row_number() OVER (ORDER BY position) - 1,
            id, format, width, height, size,
            if(split_imported, new_photos.split, coalesce(page_splits.split, new_photos.split)),
            split_imported
        FROM new_photos LEFT JOIN page_splits USING (page) ORDER BY position
    """)
    return int(inserted_count)


def _load_given_splits(catalog: Catalog) -> dict[int, str]:
    """Return the stored given split, by photo index, of the photos that are staged with one."""
    result = catalog.execute(f"""
        SELECT serial, given_split FROM ({splits.GIVEN_SPLITS_QUERY})
        WHERE serial IN (SELECT serial FROM photos JOIN staged USING (id) WHERE staged.split_imported)
    """)
    return dict(result.fetchall())


def _update_given_splits(catalog: Catalog) -> None:
    """Store each staged split that the user gave on its origin, replacing any earlier one."""
    catalog.execute(
        """
        UPDATE origins SET given_split = given.split
        FROM (
            SELECT serial, location, page, arg_max(staged.split, list_position(?, staged.split)) AS split
            FROM staged JOIN photos USING (id) WHERE staged.split_imported GROUP BY ALL
        ) given
        WHERE photo = serial AND origins.location = given.location
            AND origins.page IS NOT DISTINCT FROM given.page
        """,
        list(SPLITS),
    )


def _update_attributions(catalog: Catalog) -> None:
    catalog.execute(
        """
        UPDATE origins SET author = coalesce(staged.author, origins.author),
            licence = coalesce(nullif(staged.licence, $2), origins.licence)
        FROM staged JOIN photos USING (id)
        WHERE photo = serial AND origins.location = staged.location AND staged.source = origins.source
            AND list_contains($1, staged.source) AND (staged.author IS NOT NULL OR staged.licence <> $2)
        """,
        [IMPORT_SOURCE, URL_LIST_SOURCE],
        UNKNOWN_LICENCE,
    )


def _insert_origin_rows(catalog: Catalog) -> None:
    catalog.execute("""
        INSERT INTO origins BY NAME
        SELECT DISTINCT ON (serial, location, page)
            serial AS photo, source, location, page, author, licence, caption, details,
            user_columns, user_column_types, group_key
        FROM staged JOIN photos USING (id)
        WHERE junk_reason IS DISTINCT FROM 'forgotten' AND NOT EXISTS (
            SELECT 1 FROM origins existing
            WHERE existing.photo = serial AND existing.location = staged.location
                AND existing.page IS NOT DISTINCT FROM staged.page
        )
        ORDER BY position
    """)
