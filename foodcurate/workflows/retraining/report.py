"""Evaluates a trained model on the held-out splits, and writes the result as one self-contained HTML file."""

import json
import re
from dataclasses import dataclass

from foodcurate.core.files import write_atomic
from foodcurate.core.metrics import compute_accuracy
from foodcurate.core.reports import render_report
from foodcurate.core.reports.thumbnails import THUMBNAIL_SIZE, encode_image_as_data_url
from foodcurate.core.splits import TEST, VAL
from foodcurate.inference.classifier import Classifier
from foodcurate.inference.project_classifiers import load_classifier, load_suggester_classifier
from foodcurate.storage import blobs, evaluation
from foodcurate.storage.workspace import Workspace
from foodcurate.training.evaluation import SplitEvaluation
from foodcurate.training.predictions import MAX_MISCLASSIFICATIONS, PhotoPrediction
from foodcurate.workflows.evaluation.frozen import compute_frozen_benchmark
from foodcurate.workflows.evaluation.held_out import HeldOutSplit
from foodcurate.workflows.retraining.results import RetrainResult
from foodcurate.workflows.summaries.training import format_change, format_predictor, format_provenance

_COLUMN_SECTION = re.compile(r'<section class="columns">.*?</section>', re.DOTALL)


@dataclass(frozen=True)
class TrainedModelEvaluation:
    """A model's figures on both held-out splits."""

    val: SplitEvaluation
    test: SplitEvaluation
    misclassifications: dict[str, list[PhotoPrediction]]  # By split.


def evaluate_trained_model(
    workspace: Workspace, model_number: int, previous_number: int | None, predictor_name: str
) -> TrainedModelEvaluation:
    """Return the figures of model `model_number`, beside those of `previous_number` and the suggester.

    `predictor_name` names the one that `predict` will use. Call it before that is stored, since the paired
    difference is from the model that `predict` has used so far.
    """
    classifiers: dict[str, Classifier] = {
        "classifier": load_classifier(workspace, model_number),
        "suggester": load_suggester_classifier(workspace),
    }
    if previous_number:
        classifiers["previous"] = load_classifier(workspace, previous_number)
    is_previous_in_use = previous_number and load_classifier(workspace).model_number == previous_number
    evaluations, misclassifications = {}, {}
    for split in (VAL, TEST):
        held_out = HeldOutSplit(workspace, split)
        answers = {role: held_out.score_classifier(classifier) for role, classifier in classifiers.items()}
        predictor_scores = next(scores for scores in answers.values() if scores.model == predictor_name)
        scores = {role: role_answers.restrict_to_classes() for role, role_answers in answers.items()}
        model_scores, baseline = (
            scores["classifier"],
            scores["previous" if is_previous_in_use else "suggester"],
        )
        is_comparable = baseline.photo_ids == model_scores.photo_ids
        evaluations[split] = SplitEvaluation(
            labelled=held_out.labelled_count,
            photos=held_out.photo_count,
            scripted=held_out.scripted_count,
            classifier=model_scores.compute_metrics(),
            previous=scores["previous"].compute_metrics() if previous_number else None,
            suggester=scores["suggester"].compute_metrics(),
            baseline=baseline.model,
            difference=model_scores.compare_with_model(baseline).overall if is_comparable else None,
            predictor=compute_accuracy(predictor_scores.is_correct),
            frozen=compute_frozen_benchmark(workspace, predictor_scores) if split == TEST else None,
            columns=held_out.compute_accuracy_by_column(model_scores),
        )
        misclassifications[split] = model_scores.find_misclassifications()
    return TrainedModelEvaluation(evaluations[VAL], evaluations[TEST], misclassifications)


def write_model_report(
    workspace: Workspace, result: RetrainResult, model_evaluation: TrainedModelEvaluation
) -> None:
    """Write report.html for `result`, with the worst mistakes in `model_evaluation`."""

    def encode_thumbnail_url(photo_id: str) -> str:
        return encode_image_as_data_url(blobs.select_image_file(workspace, photo_id), THUMBNAIL_SIZE)

    render_report(
        workspace.get_model_directory(result.model) / "report.html",
        "model.html",
        result=result,
        headline=format_predictor(result),
        provenance=format_provenance(vars(result)),
        sections=[
            (title, figures, format_change(result, figures), model_evaluation.misclassifications[split])
            for title, split, figures in (("Test", TEST, result.test), ("Validation", VAL, result.val))
        ],
        encode_thumbnail_url=encode_thumbnail_url,
        max_photo_count=MAX_MISCLASSIFICATIONS,
    )


def erase_column_figures(workspace: Workspace) -> None:
    """Remove the figures by column from every model's reports, since the photos' values name them."""
    with workspace.write() as catalog:
        evaluation.erase_column_figures(catalog)
    for path in workspace.project_directory.glob("models/*/report.html"):
        html, section_count = _COLUMN_SECTION.subn("", path.read_text("utf-8"))
        if section_count:
            write_atomic(path, html.encode())
    for path in workspace.project_directory.glob("models/*/report.json"):
        report = json.loads(path.read_bytes())
        if splits := [split for split in (VAL, TEST) if report[split].get("columns")]:
            report |= {split: report[split] | {"columns": {}} for split in splits}
            write_atomic(path, json.dumps(report, indent=2).encode())
