"""The text summary of `retrain`, parts of which its report and `status` show too."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from foodcurate.workflows.summaries.datasets import format_export_summary
from foodcurate.workflows.summaries.figures import (
    format_accuracy,
    format_difference,
    format_frozen_benchmark,
    format_model_name,
    format_verdict,
)

if TYPE_CHECKING:
    from foodcurate.training.evaluation import SplitEvaluation
    from foodcurate.workflows.retraining.results import RetrainResult


def format_retrain_summary(result: RetrainResult) -> str:
    """Return the training data, held-out accuracy, promotion decision and export of `result`."""
    lines = [
        f"Model {result.model}: {result.backbone}, trained on {result.trained_on:,} labelled and "
        f"{result.soft_labels:,} unlabelled photos of {len(result.classes)} classes ({result.device}).",
        format_provenance(vars(result)),
    ]
    if result.shortfall:
        lines.append(f"Some classes have too few labels to train on. Needed: {result.shortfall}.")
    lines += _format_evaluation(result, "Validation", result.val)
    lines += _format_evaluation(result, "Test", result.test)
    lines.append(format_change(result, result.test))
    if result.promoted:
        lines.append(f"Model {result.model} is now the project's classifier. {result.decision}")
    else:
        lines.append(
            f"Model {result.current_model} stays the classifier, and model {result.model} is not promoted. "
            f"{result.decision} `foodcurate rollback --to {result.model}` overrules that."
        )
    lines += [*format_predictor(result), format_ensemble_weight(result.weight)]
    if result.onnx_error:
        lines.append(f"This backbone has no ONNX form: {result.onnx_error}")
    lines.append(f"Weights and report.html are in {result.path}")
    if result.export:
        lines.append(format_export_summary(result.export))
    return "\n".join(filter(None, lines))


def format_predictor(result: RetrainResult) -> list[str]:
    """Return sentences on the model that `predict` uses after the retrain `result`, with its test figures."""
    predictor = format_model_name(result.predictor)
    if not (accuracy := result.test.predictor):
        return [f"After this retrain, `predict` uses {predictor}, which has no test score yet."]
    return [
        f"After this retrain, `predict` uses {predictor}: {format_accuracy(accuracy, 'test photo')}, "
        "counting rejections as errors.",
        *(format_frozen_benchmark(result.test.frozen) if result.test.frozen else ()),
    ]


def format_provenance(report: Mapping[str, Any]) -> str:
    """Return a sentence on when and on what the model of `report` was trained, or "" if that is unknown."""
    if not report.get("dataset_version"):
        return ""
    return (
        f"It was trained on dataset version {report['dataset_version']}, on {report['trained_at'][:10]}, "
        f"with seed {report['seed']} and foodcurate {report['foodcurate_version']}."
    )


def format_change(result: RetrainResult, evaluation: SplitEvaluation) -> str:
    """Return what the model of `result` gains or costs in `evaluation`, or "" without labelled photos."""
    from foodcurate.core.metrics import classify_difference

    if not (difference := evaluation.difference):
        return ""
    verb = "costs accuracy:" if difference.difference < 0 else "differs by"
    return (
        f"Against {format_model_name(evaluation.baseline)}, the best so far, model {result.model} {verb} "
        f"{format_difference(difference)}. {format_verdict(classify_difference(difference))}"
    )


def format_ensemble_weight(ensemble_weight: float) -> str:
    """Return a sentence on what the classifier's `ensemble_weight` means for suggestions."""
    if ensemble_weight:
        return f"In suggestions, the classifier has a weight of {ensemble_weight:.0%} beside the suggester."
    return "Validation shows no gain from adding the classifier to the suggester, which suggests alone."


def _format_evaluation(result: RetrainResult, split_title: str, evaluation: SplitEvaluation) -> list[str]:
    scripted_text = f", {evaluation.scripted:,} by a script" if evaluation.scripted else ""
    heading = f"{split_title} ({evaluation.labelled:,} of {evaluation.photos:,} labelled{scripted_text})"
    if not evaluation.classifier:
        return [
            f"{heading}: no score yet. Label some in the Decide tab, or with `foodcurate next --held-out`."
        ]
    models = (
        (f"model {result.model}", evaluation.classifier),
        (f"model {result.previous_model}", evaluation.previous),
        ("suggester", evaluation.suggester),
    )
    return [f"{heading}, choosing among the classes:"] + [
        f"  {name}: {format_accuracy(metrics)}, macro recall {metrics.macro_recall:.1%}"
        for name, metrics in models
        if metrics
    ]
