"""Writes an audit's report as one self-contained HTML file."""

from collections import Counter
from functools import cache, partial
from itertools import combinations
from pathlib import Path

from foodcurate.core.classes import OTHER_FOOD
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.reports import render_report
from foodcurate.experiments.audit.findings import AuditResult
from foodcurate.experiments.audit.thumbnails import encode_thumbnail_data_url
from foodcurate.storage.workspace import Workspace

TITLE_PREFIX = "Audit of "
THUMBNAIL_SIZE = 160
MAX_CONFUSED_PAIRS = 10
MIN_CONFUSION_COUNT = 3


def validate_report_path(report_path: Path, dataset_path: Path) -> None:
    """Raise an error if `report_path` is inside `dataset_path`, or exists and is not an audit report."""
    if report_path.is_relative_to(dataset_path):
        raise FoodcurateError(
            f"An audit writes nothing inside {dataset_path}. Name a file elsewhere with --out."
        )
    if report_path.exists() and not _is_audit_report(report_path):
        raise FoodcurateError(
            f"{report_path} exists, and is not an audit report. Name a new file, such as --out audit.html."
        )


def write_report(workspace: Workspace, audit: AuditResult) -> None:
    """Write `audit` to its report path, with inline thumbnails of the photos in `workspace`."""
    render_report(
        Path(audit.report),
        "audit.html",
        audit=audit,
        title=TITLE_PREFIX + Path(audit.folder).name.encode(errors="replace").decode(),
        confused_pairs=_find_confused_pairs(audit),
        encode_thumbnail=cache(partial(encode_thumbnail_data_url, workspace, max_size=THUMBNAIL_SIZE)),
    )


def _is_audit_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f"<title>{TITLE_PREFIX}".encode() in file.read(1000)


def _find_confused_pairs(audit: AuditResult) -> list[tuple[tuple[str, str], int]]:
    """Return the pairs of classes that occur most often in conflicts and label issues, with their counts."""
    label_sets = [
        *({file.label for file in files} for files in audit.conflicts),
        *(
            {issue.file.label, issue.looks_like}
            for issue in audit.suspects or ()
            if issue.looks_like != OTHER_FOOD
        ),
    ]
    pair_counts = Counter(
        pair for labels in label_sets for pair in combinations(sorted(filter(None, labels)), 2)
    )
    return [
        (pair, count)
        for pair, count in pair_counts.most_common(MAX_CONFUSED_PAIRS)
        if count >= MIN_CONFUSION_COUNT
    ]
