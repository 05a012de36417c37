"""The text summary of `status`, parts of which the Progress tab shows too."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from foodcurate.core.formatting import format_count, format_counts_by_reason
from foodcurate.core.splits import TEST
from foodcurate.workflows.summaries.figures import (
    format_accuracy,
    format_frozen_benchmark,
    format_labelling_advice,
    format_model_name,
)
from foodcurate.workflows.summaries.labelling import format_label_check, format_unknown_names
from foodcurate.workflows.summaries.training import format_provenance

if TYPE_CHECKING:
    from foodcurate.workflows.pipeline.schedule import ScheduleStatus
    from foodcurate.workflows.status import ProjectStatus


def format_status_summary(status: ProjectStatus) -> str:
    """Return lines for the photos, labels, model, advice, export, audit and review queues of `status`."""
    split_counts_text = ", ".join(
        f"{split} {counts['labelled']:,}/{counts['photos']:,}" for split, counts in status.splits.items()
    )
    lines = [
        f"Project   {status.project}",
        f"Photos    {status.photos:,}: {status.active:,} active, "
        f"{format_count(status.duplicates, 'copy', 'copies')}, {sum(status.rejected.values()):,} junk"
        + (f"; {status.uncurated:,} not curated yet" if status.uncurated else ""),
        f"Labelled  {status.labelled:,} ({split_counts_text})"
        + (f"; {format_counts_by_reason(status.label_methods)}" if status.labelled else ""),
        *_format_lines("Model", format_model_summary(status)),
    ]
    if status.advice:
        lines += _format_lines("Advice", format_labelling_advice(status.advice))
    if status.export:
        lines.append(f"Export    {status.export}")
    if status.audit:
        lines.append(
            f"Audit     {format_count(status.audit['waiting'], 'photo')} still to label in the Decide tab"
        )
    if status.conflicts or status.sent_back:
        lines.append(
            f"Review    {format_count(status.conflicts, 'disagreement')}, "
            f"{format_count(status.sent_back, 'label')} sent back by a new class"
        )
    if status.unknown_labels:
        lines.append(
            f"Not in use, since they name no class: {format_counts_by_reason(status.unknown_labels)}. "
            "If you renamed a class, add its old name to its aliases."
        )
    lines += format_label_check(status.label_check) + format_unknown_names(status.unknown_names)
    return "\n".join(lines)


def format_model_summary(status: ProjectStatus) -> list[str]:
    """Return sentences on the model that `predict` uses, with its test figures, and on the promoted model."""
    test_counts, headline = status.splits[TEST], status.accuracy
    predictor = format_model_name(status.predictor)
    if headline and headline.test:
        lines = [f"`predict` uses {predictor}: {format_accuracy(headline.test, 'test photo')}."]
        lines += format_frozen_benchmark(headline.frozen) if headline.frozen else []
        if unlabelled_count := test_counts["photos"] - test_counts["labelled"]:
            lines.append(f"Test photos still to label: {unlabelled_count:,}.")
        if headline.scripted:
            lines.append(f"A script made {headline.scripted:,} of the test labels.")
    else:
        lines = [f"`predict` uses {predictor}, which has no test score yet."]
    if headline and headline.unscored:
        lines.append(f"Labelled test photos that it has not scored yet: {headline.unscored:,}.")
    if not (report := status.model) or "model" not in report:
        return [*lines, "No classifier is trained yet."]
    role = "" if status.predictor == f"model {report['model']}" else ", and is promoted but does not predict"
    return [
        *lines,
        f"Model {report['model']} is {report['backbone']}{role}. {format_provenance(report)}".strip(),
    ]


def format_schedule_summary(schedule: ScheduleStatus, *, is_external: bool) -> str:
    """Return sentences on `schedule` for the app. `is_external` is true if another process keeps it."""
    sentences = [
        f"Sources: {', '.join(schedule.sources) or 'none, so nothing is crawled'}.",
        "`foodcurate run --watch` is running elsewhere, and is stopped there."
        if is_external
        else "The schedule ends when the app does.",
    ]
    if schedule.last_status:
        sentences.append(f"Last run: {schedule.last_status}. {schedule.last_error or ''}".strip())
    return " ".join(sentences)


def _format_lines(heading: str, lines: Sequence[str]) -> list[str]:
    return [f"{'' if index else heading:<10}{line}" for index, line in enumerate(lines)]
