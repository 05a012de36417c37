"""Reads the `runs` table, and what became of each run's photos."""

import json
from collections import defaultdict
from typing import Any

from foodcurate.storage.catalog import Catalog
from foodcurate.storage.runs import is_run_alive
from foodcurate.storage.workspace import Workspace

YIELD_COUNT_NAMES = ("fetched", "copies", "junk", "labelled", "kept")
TIME_FORMAT = "%Y-%m-%dT%H:%M:%SZ"

type YieldBySource = dict[str, dict[str, int]]


def load_runs(workspace: Workspace, catalog: Catalog) -> list[dict[str, Any]]:
    """Return every run, oldest first. One that was killed or stopped has the status "interrupted"."""
    rows = catalog.fetch_rows(
        """
        SELECT id, parent, command, arguments->>'source' AS source, strftime(started_at, $1) AS started_at,
            strftime(finished_at, $1) AS finished_at, status, error, arguments, summary
        FROM runs ORDER BY id
        """,
        TIME_FORMAT,
    )
    for row in rows:
        is_killed = row["status"] == "running" and not is_run_alive(workspace, row["id"])
        # Without arguments, it is `forget` that erased the error.
        if is_killed or (row["status"] == "failed" and row["arguments"] and not row["error"]):
            row["status"] = "interrupted"
        row.update({key: json.loads(row[key] or "{}") for key in ("arguments", "summary")})
    return rows


def load_yields(catalog: Catalog) -> dict[int, YieldBySource]:
    """Return the current `YIELD_COUNT_NAMES` of each run's photos, by run id and source.

    A copy is a duplicate, or a file that an earlier run brought. Labelled photos are among those kept.
    """
    result = catalog.execute("""
        WITH arrivals AS (
            SELECT run, source, photo, row_number() OVER (
                PARTITION BY photo ORDER BY run NULLS FIRST, source
            ) = 1 AS is_first
            FROM (SELECT DISTINCT run, source, photo FROM origins)
        )
        SELECT run, source, count(*), count(*) FILTER (NOT is_first OR state = 'duplicate'),
            count(*) FILTER (
                is_first AND state = 'rejected' AND reason NOT IN ('withdrawn', 'leak', 'opted out')
            ),
            count(*) FILTER (is_first AND state = 'active' AND label IS NOT NULL),
            count(*) FILTER (is_first AND state = 'active')
        FROM arrivals JOIN current_photos ON serial = photo
        WHERE run IS NOT NULL GROUP BY run, source ORDER BY run, source
    """)
    yields: dict[int, YieldBySource] = defaultdict(dict)
    for run_id, source, *counts in result.fetchall():
        yields[run_id][source] = dict(zip(YIELD_COUNT_NAMES, counts, strict=True))
    return yields


def load_crawl_progress(catalog: Catalog, parent_id: int, source: str) -> tuple[dict[str, Any] | None, int]:
    """Return the result of the crawl of `source` that `parent_id` completed, if any, and its new photos.

    The count includes the photos of attempts that were interrupted.
    """
    crawls_query = "FROM runs WHERE parent = $1 AND command = 'crawl' AND (arguments->>'source') = $2"
    details = catalog.fetch_value(f"SELECT arg_max(details, id) {crawls_query}", parent_id, source)
    photo_count = catalog.fetch_value(
        f"""
        SELECT count(*) FROM (SELECT min(coalesce(run, 0)) AS run FROM origins GROUP BY photo)
        WHERE run IN (SELECT id {crawls_query})
        """,
        parent_id,
        source,
    )
    return details and json.loads(details), photo_count


def get_seconds_since_last_pass(catalog: Catalog) -> float | None:
    """Return the time since the last `run` ended, or None if there was none or it awaits resuming."""
    seconds: float | None = catalog.fetch_value("""
        SELECT if(status = 'failed' AND error IS NULL, NULL, epoch(now()) - epoch(finished_at))
        FROM runs WHERE command = 'run' ORDER BY id DESC LIMIT 1
    """)
    return seconds
