"""`foodcurate history`: every recorded run, with its result and the yield of its photos."""

from collections import Counter, defaultdict
from typing import Any

from foodcurate.storage import run_history
from foodcurate.storage.workspace import Workspace


def list_runs(workspace: Workspace) -> list[dict[str, Any]]:
    """Return a row for each run, oldest first. Its `yield`, by source, includes that of its children."""
    with workspace.read() as catalog:
        rows, yields = run_history.load_runs(workspace, catalog), run_history.load_yields(catalog)
    totals: dict[int, dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for row in reversed(rows):  # A child has a higher id than its parent.
        for source, counts in yields.get(row["id"], {}).items():
            totals[row["id"]][source].update(counts)
        row["yield"] = {source: dict(counts) for source, counts in sorted(totals[row["id"]].items())}
        if row["parent"]:
            for source, counts in row["yield"].items():
                totals[row["parent"]][source].update(counts)
    return rows


def compute_growth(workspace: Workspace) -> list[dict[str, Any]]:
    """Return each source's cumulative yield after each run that brought photos from it, oldest first."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    points = []
    for row in list_runs(workspace):
        if row["parent"] is None:
            for source, counts in row["yield"].items():
                totals[source].update(counts)
                points.append(
                    {"run": row["id"], "time": row["started_at"], "source": source, **totals[source]}
                )
    return points
