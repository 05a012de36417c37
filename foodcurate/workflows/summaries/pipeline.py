"""The text summaries of `run` and `history`."""

from collections.abc import Iterable, Mapping
from pathlib import PurePath
from textwrap import indent, shorten
from typing import TYPE_CHECKING, Any

from foodcurate.storage.run_history import YIELD_COUNT_NAMES
from foodcurate.workflows.summaries.crawling import format_crawl_summary
from foodcurate.workflows.summaries.curation import format_curation_summary
from foodcurate.workflows.summaries.datasets import format_export_summary
from foodcurate.workflows.summaries.recheck import format_recheck_summary
from foodcurate.workflows.summaries.recovery import format_backup_summary
from foodcurate.workflows.summaries.training import format_retrain_summary

if TYPE_CHECKING:
    from foodcurate.workflows.pipeline.results import PipelineResult

MAX_RESULT_LENGTH = 90
# The entries of a run's summary that the table shows.
RESULT_KEYS = ("model", "promoted", "test_accuracy", "test_photos", "version", "photos", "labels", "disputed")


def format_pipeline_summary(result: PipelineResult) -> str:
    """Return a section for each source and step of `result`, and a last line that gives its status."""
    sections = {
        f"crawl {source}": f"Failed: {crawl.error}"
        if crawl.status == "failed"
        else format_crawl_summary(crawl)
        for source, crawl in result.sources.items()
    }
    step_summaries = {
        "crawl": None,
        "recheck": format_recheck_summary(result.recheck) if result.recheck else None,
        "curate": format_curation_summary(result.curation) if result.curation else None,
        "retrain": format_retrain_summary(result.retrain) if result.retrain else None,
        "export": format_export_summary(result.export) if result.export else None,
        "backup": format_backup_summary(result.backup) if result.backup else None,
    }
    step_summaries |= {step: f"Skipped: {reason}" for step, reason in result.skipped.items()}
    step_summaries |= {step: f"Failed: {message}" for step, message in result.errors.items()}
    sections |= {step: summary for step, summary in step_summaries.items() if summary}
    failed_sources = [source for source, crawl in result.sources.items() if crawl.status != "finished"]
    if result.recheck and result.recheck.is_mostly_unreachable:
        failed_sources.append("most rechecked sources")
    outcome = {
        "finished": "finished",
        "partial": f"finished, but {', '.join(failed_sources)} failed or stopped yielding",
        "failed": f"failed at {', '.join(result.errors)}",
    }[result.status]
    lines = [f"{title}\n{indent(text, '  ')}" for title, text in sections.items()]
    return "\n".join([*lines, f"{f'Run {result.id}' if result.id else 'The run'} {outcome}."])


def build_history_table(runs: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """Return a table row for each of `runs` and each of its sources. A pass's yield is on its crawls."""
    return [
        {
            "id": run["id"],
            "started (UTC)": run["started_at"][:16].replace("T", " "),
            "command": ("  " if run["parent"] else "") + run["command"],
            "status": run["status"],
            "source": source,
            **{name: counts.get(name) for name in YIELD_COUNT_NAMES},
            "result": _format_result(run),
        }
        for run in runs
        for source, counts in ((run["command"] != "run" and run["yield"]) or {run["source"]: {}}).items()
    ]


def _format_result(run: Mapping[str, Any]) -> str:
    if run["error"]:
        return shorten(run["error"], MAX_RESULT_LENGTH, placeholder=" ...")
    summary, arguments = run["summary"], run["arguments"]
    # These tell apart the runs of one command, for `undo`.
    identifiers = [
        arguments.get("name"),
        PurePath(arguments.get("path") or "").name,
        arguments.get("annotator"),
    ]
    counts = [
        f"{key.replace('_', ' ')}{'' if summary[key] is True else f' {round(summary[key], 3):,}'}"
        for key in RESULT_KEYS
        if summary.get(key)
    ]
    return ", ".join(filter(None, [*identifiers, *counts]))
