"""The text summary of `release`."""

from typing import TYPE_CHECKING

from foodcurate.core.formatting import format_count
from foodcurate.workflows.summaries.datasets import format_export_summary
from foodcurate.workflows.summaries.evaluation import summarise_version_comparison
from foodcurate.workflows.summaries.figures import format_accuracy, format_frozen_benchmark

if TYPE_CHECKING:
    from foodcurate.workflows.release.run import ReleaseResult


def format_release_summary(result: ReleaseResult) -> str:
    """Return what `result` holds, and how it differs from the previous release."""
    lines = [format_export_summary(result.dataset), *format_released_model(result)]
    if result.previous:
        lines.append(
            f"Since release {result.previous}: {result.added:,} added, {result.relabelled:,} relabelled, "
            f"{result.removed:,} removed."
        )
    lines += result.class_changes
    if result.evaluation:
        lines.append(str(summarise_version_comparison(result.evaluation)[0]))
    if result.takedowns:
        lines.append(
            f"takedown.csv lists {format_count(result.takedowns, 'photo')} to delete from earlier releases."
        )
    lines.append(f"Released {result.name} in {result.path}. CHANGES.md there has the details.")
    return "\n".join(lines)


def format_released_model(result: ReleaseResult) -> list[str]:
    """Return sentences on the model of `result`: its data, its accuracy and the frozen test set."""
    model = result.model
    data_text = (
        f", trained on version {model.dataset_version} of the dataset" if model.dataset_version else ""
    )
    sentences = [f"Model: {model.name}{data_text}."]
    if model.test:
        sentences.append(f"Accuracy: {format_accuracy(model.test, 'test photo')}.")
    else:
        sentences.append("No test photo has a label, so its accuracy is unknown.")
    if model.frozen:
        sentences += format_frozen_benchmark(model.frozen)
    if model.has_withdrawn_photos:
        sentences.append(
            "It was trained on photos that have since been erased or have opted out. "
            "Run `foodcurate retrain` before the next release."
        )
    if result.benchmark == result.name:
        sentences.append(
            f"This release freezes its {format_count(result.dataset.photos['test'], 'test photo')}. "
            "Later reports give one accuracy for them, and one for newer test photos."
        )
    return sentences
