"""Text summaries of `label`, `accept`, label and name checks, and inter-annotator agreement."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from foodcurate.core.formatting import format_count
from foodcurate.core.label_check import LabelCheck

if TYPE_CHECKING:
    from foodcurate.labelling.agreement import AgreementReport
    from foodcurate.labelling.auto_accept import AcceptResult
    from foodcurate.workflows.class_examples import ExampleCounts
    from foodcurate.workflows.label_files import LabelResult

MAX_LISTED_NAMES = 8


def format_label_summary(result: LabelResult) -> str:
    """Return the number of labels in `result` and, if any are disputed, their number and the remedy."""
    summary = f"Recorded {format_count(result.labels, 'label')}."
    if result.disputed:
        summary += (
            f" Another annotator disagrees on {format_count(result.disputed, 'photo')}, "
            "left out of exports and training until a verdict. "
            "`foodcurate review` lists the disputes, and `label --verdict` or the Review tab settles them."
        )
    return summary


def format_accept_summary(result: AcceptResult) -> str:
    """Return the progress of the audit in `result`, or its precision bound and outcome."""
    repeat_note = f" This is attempt {result.attempt}, so its test is stricter." if result.attempt > 1 else ""
    if result.stage == "auditing":
        return (
            f"Auditing {result.candidates:,} confident suggestions for precision {result.target:.1%}. "
            f"Label {result.waiting:,} more of the {result.sample:,} sampled photos in the Decide tab, "
            f"then run this again.{repeat_note}"
        )
    if result.stage == "failed":
        outcome = (
            f"That is short of {result.target:.1%}, so none was accepted. The failure is recorded, and "
            "another attempt needs a larger sample, so label more first."
        )
    else:
        outcome = f"Accepted {result.accepted:,} as machine labels; `export --machine-labels` includes them."
    return (
        f"{result.errors:,} of {result.sample:,} audited suggestions were wrong, "
        f"so with 95% confidence at least {result.bound:.1%} of the rest are right.{repeat_note} {outcome}"
    )


def format_label_check(check: LabelCheck | None) -> list[str]:
    """Return a line on how many labels look wrong and where to review them, or none without `check`."""
    if check is None:
        return []
    if check.suspects is None:
        return ["The imported labels are not checked yet: `foodcurate curate` will say how many look wrong."]
    if not check.suspects:
        return ["0 training labels look wrong. `foodcurate suspects` lists the least certain."]
    return [
        f"{format_count(check.suspects, 'training label looks', 'training labels look')} wrong. Review them "
        f"in the app's Review tab, or list them with `foodcurate suspects -n {check.suspects}`."
    ]


def describe_unknown_names(class_names: Sequence[str]) -> str:
    """Return a sentence that lists the unknown `class_names`, or "" if there are none."""
    if not class_names:
        return ""
    omitted_count = len(class_names[MAX_LISTED_NAMES:])
    listing = ", ".join(class_names[:MAX_LISTED_NAMES]) + (
        f" and {omitted_count:,} more" if omitted_count else ""
    )
    return (
        f"The embedder does not seem to know {format_count(len(class_names), 'name')}, "
        f"or there are no photos of {'it' if len(class_names) == 1 else 'them'} yet: {listing}."
    )


def format_unknown_names(class_names: Sequence[str]) -> list[str]:
    """Return lines that list the unknown `class_names` and what helps, or none if there are none."""
    if not class_names:
        return []
    return [
        describe_unknown_names(class_names),
        "  Give an English alias:   foodcurate classes edit NAME --alias TEXT",
        "  or a few examples:       foodcurate classes edit NAME --example PHOTO",
        "  or name some clusters:   foodcurate classes clusters, or the app's Classes tab",
    ]


def format_example_counts(counts: ExampleCounts) -> str:
    """Return how many example photos were labelled, and why any of them does not train the suggester."""
    summary = f"Labelled {format_count(counts.photos - counts.disputed, 'example photo')}."
    if counts.held_out:
        summary += f" Held out, so not learnt from: {counts.held_out:,}."
    if counts.disputed:
        summary += f" Another person's label differs on {counts.disputed:,}: see `foodcurate review`."
    return summary


def format_agreement_summary(report: AgreementReport) -> str:
    """Return the agreement rate and kappa of `report` as one sentence."""
    if report.agreement is None:
        return "No photo has been labelled by two people yet."
    kappa_text = "" if report.kappa is None else f" (kappa {report.kappa:.2f})"
    return (
        f"People agree on {report.agreement:.1%} of the {format_count(report.shared, 'photo')} "
        f"they share{kappa_text}."
    )
