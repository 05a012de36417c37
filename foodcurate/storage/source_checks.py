"""The queue and the results of `crawl --recheck`, and the opt-outs that it has found."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from enum import StrEnum

from foodcurate.storage.catalog import Catalog
from foodcurate.storage.derived_state import invalidate_derived_state, record_override

_SAME_ORIGIN = "a.photo = b.photo AND a.location = b.location AND a.page IS NOT DISTINCT FROM b.page"
# Its parameters are the fields of `OriginSelection`. A page's opt-out also covers its photos that are not
# exported yet, so those are checked too.
_DUE_ORIGINS_QUERY = f"""
    SELECT a.photo, a.location, a.page FROM origins a
    JOIN photos ON serial = a.photo LEFT JOIN source_checks b ON {_SAME_ORIGIN}
    WHERE regexp_matches(a.location, '^https?://') AND (exported_split IS NOT NULL OR a.page IN (
            SELECT page FROM origins JOIN photos ON serial = photo WHERE exported_split IS NOT NULL
        ))
        AND (len($1::VARCHAR[]) = 0 OR list_contains($1::VARCHAR[], source))
        AND (len($2::VARCHAR[]) = 0 OR list_contains(
            $2::VARCHAR[], regexp_extract(coalesce(a.page, a.location), '//(www[.])?([^/?#]+)', 2)
        ))
    GROUP BY a.photo, a.location, a.page
    HAVING epoch(max(coalesce(checked_at, added_at))) <= epoch(now()) - 86400 * $3::DOUBLE
    ORDER BY max(coalesce(checked_at, added_at)), a.photo LIMIT $4
"""


class SourceStatus(StrEnum):
    """The state of an origin when it was revisited. The values are stored."""

    UNCHANGED = "unchanged"
    GONE = "gone"
    OPTED_OUT = "opted out"
    LICENCE_CHANGED = "licence changed"
    UNREACHABLE = "unreachable"  # Nothing is known, so any earlier opt-out stands.


@dataclass(frozen=True)
class OriginSelection:
    """Which web origins of exported photos to revisit. An empty list matches all."""

    sources: list[str]
    sites: list[str]  # Hosts without "www.", with any port.
    max_age_days: float  # An origin that was added or checked more recently is skipped.
    limit: int | None  # The oldest come first.


@dataclass(frozen=True)
class QueuedOrigin:
    """An origin that waits to be revisited."""

    photo: int
    source: str
    location: str
    page: str | None
    licence: str
    was_crawled: bool  # This project fetched it. If false, an imported file only stated its URL.


@dataclass(frozen=True)
class SourceChange:
    """An origin that is not as it was. The field names are keys of `--json`."""

    id: str
    source: str
    url: str
    page: str | None
    licence: str  # As stated when the photo was fetched.
    detail: str  # The cause, or the licence that is stated now.


def count_due_origins(catalog: Catalog, selection: OriginSelection) -> int:
    """Return the number of origins in `selection`."""
    return int(catalog.fetch_value(f"SELECT count(*) FROM ({_DUE_ORIGINS_QUERY})", *astuple(selection)))


def queue_origins(catalog: Catalog, run_id: int, selection: OriginSelection) -> None:
    """Replace the queue with the origins in `selection`, unless `run_id` is resumed and has its own."""
    catalog.execute("DELETE FROM source_checks WHERE status IS NULL AND run <> ?", run_id)
    if not catalog.fetch_value("SELECT count(*) FROM source_checks WHERE run = ?", run_id):
        catalog.execute(
            f"INSERT INTO source_checks BY NAME SELECT $5 AS run, * FROM ({_DUE_ORIGINS_QUERY})",
            *astuple(selection),
            run_id,
        )


def load_queued_origins(catalog: Catalog) -> list[QueuedOrigin]:
    """Return the origins that wait to be revisited."""
    rows = catalog.fetch_rows(f"""
        SELECT a.photo, source, a.location, a.page, licence,
            coalesce(command <> 'import', a.page IN (SELECT url FROM crawled_urls), false) AS was_crawled
        FROM origins a SEMI JOIN (FROM source_checks WHERE status IS NULL) b ON {_SAME_ORIGIN}
        LEFT JOIN runs ON runs.id = a.run ORDER BY a.photo
    """)
    return [QueuedOrigin(**row) for row in rows]


def save_checks(catalog: Catalog, checks: Sequence[tuple[QueuedOrigin, SourceStatus, str]]) -> None:
    """Store the status and detail of each origin in `checks`, and add or lift its opt-out."""
    catalog.create_staging_table(
        [vars(origin) | {"status": status, "detail": detail} for origin, status, detail in checks],
        **dict.fromkeys(("source", "location", "page", "licence", "status", "detail"), "VARCHAR"),
        photo="INTEGER",
        was_crawled="BOOLEAN",
    )
    previous_ids = load_opted_out_ids(catalog)
    catalog.execute(f"""
        DELETE FROM source_checks a USING staged b WHERE {_SAME_ORIGIN} AND a.status IS NOT NULL;
        UPDATE source_checks a
        SET status = b.status, detail = b.detail, checked_at = make_timestamp(epoch_us(now()))
        FROM staged b WHERE {_SAME_ORIGIN};
        DELETE FROM opt_outs a USING staged b
        WHERE {_SAME_ORIGIN} AND b.status NOT IN ('{SourceStatus.GONE}', '{SourceStatus.UNREACHABLE}');
        INSERT INTO opt_outs
        SELECT photo, location, page FROM staged WHERE status = '{SourceStatus.OPTED_OUT}';
    """)
    if load_opted_out_ids(catalog) != previous_ids:
        invalidate_derived_state(catalog)
        record_override(catalog)


def count_checks(catalog: Catalog, run_id: int) -> int:
    """Return the number of origins that `run_id` has revisited."""
    return int(catalog.fetch_value("SELECT count(status) FROM source_checks WHERE run = ?", run_id))


def load_changes(catalog: Catalog, status: SourceStatus, run_id: int | None = None) -> list[SourceChange]:
    """Return the origins whose last check gave `status`. With `run_id`, only those that it checked."""
    rows = catalog.fetch_rows(
        f"""
        SELECT id, source, a.location AS url, a.page, licence, detail
        FROM origins a JOIN source_checks b ON {_SAME_ORIGIN} JOIN photos ON serial = a.photo
        WHERE status = $1 AND b.run = coalesce($2, b.run) ORDER BY a.page, url
        """,
        status.value,
        run_id,
    )
    return [SourceChange(**row) for row in rows]


def load_opted_out_ids(catalog: Catalog) -> set[str]:
    """Return the ids of the photos that have opted out, and of their duplicates."""
    query = "SELECT id FROM photos WHERE coalesce(duplicate_of, serial) IN (FROM opted_out_photos)"
    return set(catalog.fetch_column(query))


def count_opted_out_labels(catalog: Catalog, class_names: Sequence[str]) -> int:
    """Return the number of photos with a label in `class_names` that an opt-out excludes."""
    if not catalog.fetch_value("SELECT count(*) FROM opt_outs"):
        return 0
    query = "SELECT count(*) FROM current_photos WHERE reason = 'opted out' AND list_contains(?, label)"
    return int(catalog.fetch_value(query, list(class_names)))
