"""The wording of accuracies, differences and labelling advice, for every summary and for the app."""

from typing import TYPE_CHECKING

from foodcurate.core.formatting import format_count

if TYPE_CHECKING:
    from foodcurate.core.metrics import (
        Accuracy,
        ClassificationMetrics,
        FrozenBenchmark,
        PairedDifference,
        Verdict,
    )
    from foodcurate.labelling.advice import LabellingAdvice, WeakClass

MAX_LISTED_CLASSES = 6
_VERDICT_SENTENCES = {
    "better": "It is better.",
    "worse": "It is worse.",
    "no change": "There is no real difference.",
    "too few photos": "There are too few photos to tell which is better.",
}


def format_model_name(name: str) -> str:
    """Return the model's `name` as part of a sentence."""
    return "the suggester" if name == "suggester" else name


def format_accuracy(figure: Accuracy | ClassificationMetrics, noun: str = "photo") -> str:
    """Return `figure` with its interval, and its count of `noun`."""
    lower_bound, upper_bound = figure.interval
    return (
        f"{figure.accuracy:.1%} on {format_count(figure.photos, noun)} "
        f"(95% interval {lower_bound:.1%} to {upper_bound:.1%})"
    )


def format_points(difference: float) -> str:
    """Return `difference`, a fraction, in signed percentage points."""
    return f"{100 * difference:+.1f}"


def format_difference(paired: PairedDifference, noun: str = "photo") -> str:
    """Return the difference in `paired` with its interval, and its count of `noun`."""
    return (
        f"{format_points(paired.difference)} points on {format_count(paired.photos, noun)} "
        f"(95% interval {' to '.join(map(format_points, paired.interval))}; "
        f"{paired.fixed:,} fixed, {paired.broken:,} broken)"
    )


def format_verdict(verdict: Verdict) -> str:
    """Return `verdict` as a sentence about the candidate model."""
    return _VERDICT_SENTENCES[verdict]


def format_frozen_benchmark(frozen: FrozenBenchmark) -> list[str]:
    """Return a sentence for the frozen test set, and one for the newer test photos."""
    return [
        f"{title}: {format_accuracy(figure) if figure else 'no labelled photo'}."
        for title, figure in (
            (f"Test set frozen in release {frozen.release}", frozen.benchmark),
            ("Newer test photos", frozen.newer),
        )
    ]


def format_labelling_advice(advice: LabellingAdvice) -> list[str]:
    """Return sentences on whether more labels help, and on which classes need them."""
    lines = [_format_trend(advice)]
    if confused_classes := [weak_class for weak_class in advice.classes if weak_class.reason == "errors"]:
        heading = "Still confused, so check their labels" if advice.trend == "flat" else "Label more of"
        lines.append(
            f"{heading}: {_format_weak_classes(confused_classes)}. "
            f"These are the {advice.model}'s errors on validation photos and in cross-validation."
        )
    if rare_classes := [weak_class for weak_class in advice.classes if weak_class.reason == "few labels"]:
        lines.append(f"Too few training labels: {_format_weak_classes(rare_classes)}.")
    if not advice.classes:
        lines.append("No class stands out as needing more labels.")
    return lines


def _format_trend(advice: LabellingAdvice) -> str:
    if advice.gain is None:
        return "Label some held-out photos, to see whether more labels still help."
    conclusion = {
        "rising": "More labels still help",
        "flat": "More labels have stopped helping",
        "unknown": "It is too early to tell whether more labels help",
    }[advice.trend]
    if advice.trend == "flat" and any(weak_class.reason == "few labels" for weak_class in advice.classes):
        conclusion += ", except in the classes that have too few"  # The curve says nothing about those.
    return (
        f"{conclusion}: from {format_count(advice.labels // 2, 'training label')} to {advice.labels:,}, "
        f"the {advice.model} changed by {format_difference(advice.gain, 'held-out photo')}."
    )


def _format_weak_classes(weak_classes: list[WeakClass]) -> str:
    descriptions = [
        f"{weak_class.name} ({weak_class.errors:,} of {weak_class.photos:,} wrong, "
        f"most often as {weak_class.confused_with})"
        if weak_class.reason == "errors"
        else f"{weak_class.name} ({weak_class.labels})"
        for weak_class in weak_classes[:MAX_LISTED_CLASSES]
    ]
    if unlisted_count := len(weak_classes) - len(descriptions):
        descriptions.append(f"and {format_count(unlisted_count, 'other class', 'other classes')}")
    return ", ".join(descriptions)
