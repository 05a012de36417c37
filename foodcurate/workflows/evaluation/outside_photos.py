"""The implementation of `foodcurate evaluate`: scores labelled photos that do not join the project."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from foodcurate.core.breakdown import assign_groups, compute_accuracy_by_group
from foodcurate.core.choices import Split, UnknownLabels, validate_choice
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.metrics import compute_accuracy
from foodcurate.inference.classifier import SUGGESTER_NAME, Classifier
from foodcurate.inference.project_classifiers import (
    load_classifier,
    load_suggester_classifier,
    validate_is_ready,
)
from foodcurate.ingestion.dataset_detection import (
    assign_directory_labels,
    list_root_names,
    open_records,
    resolve_import_path,
)
from foodcurate.storage.workspace import Workspace
from foodcurate.training.predictions import ModelComparison, ScoredPhotos
from foodcurate.workflows.evaluation.baseline_file import BaselinePredictions, read_baseline_file
from foodcurate.workflows.evaluation.file_scoring import ScoredFiles, score_files
from foodcurate.workflows.evaluation.labelled_files import FileSelection, read_column, select_labelled_files
from foodcurate.workflows.evaluation.report import resolve_report_path, write_evaluation_report
from foodcurate.workflows.evaluation.results import EvaluatedPhoto, EvaluationResult
from foodcurate.workflows.prediction import load_best_classifier

MAX_REPORTED_FAILURES = 10


def evaluate_model(
    workspace: Workspace,
    path: Path,
    *,
    model: int | str | None = None,
    baseline: int | str | Path | None = None,
    label_file: Path | None = None,
    split: Split | None = None,
    column_names: Sequence[str] = (),
    unknown_classes: UnknownLabels = "skip",
    report_path: Path | None = None,
) -> EvaluationResult:
    """Score `model` on the photos in `path` and write the report. See `Project.evaluate_model`."""
    validate_choice("unknown_classes", unknown_classes, UnknownLabels)
    validate_choice("split", split or "test", Split)
    if model is not None and not _is_model_name(model):
        raise FoodcurateError(f"model must be a model's number or {SUGGESTER_NAME!r}, got {model!r}.")
    baseline_path = None if baseline is None or _is_model_name(baseline) else Path(str(baseline)).expanduser()
    if baseline_path and not baseline_path.is_file():
        raise FoodcurateError(
            f"baseline must be a model's number, {SUGGESTER_NAME!r} or a file of predictions. "
            f"There is no file {baseline_path}."
        )
    if (resolved_path := resolve_import_path(path)) == workspace.project_directory:
        raise FoodcurateError(
            f"{resolved_path} is the project itself. `foodcurate status` gives its test accuracy."
        )
    classes, root_names = workspace.load_config().class_list, list_root_names(path)
    report_path = resolve_report_path(report_path, root_names[0])
    with open_records(path, classes, label_file=label_file and resolve_import_path(label_file)) as records:
        selection = select_labelled_files(
            assign_directory_labels(records, path, classes), classes, split, unknown_classes
        )
        for column_name in column_names:
            read_column(selection.files, column_name)  # An unknown name fails before any photo is scored.
        baseline_predictions = None
        if baseline_path:
            entries = [record.entry for record in records]
            baseline_predictions = read_baseline_file(baseline_path, entries, classes, root_names)
        model_names = [model] if baseline is None or baseline_path else [model, baseline]
        scored_files = score_files(workspace, _load_classifiers(workspace, model_names), selection.files)
        if not scored_files.files:
            failures = list(scored_files.failed.items())[:MAX_REPORTED_FAILURES]
            causes = "".join(f"\n  {location}: {cause}" for location, cause in failures)
            raise FoodcurateError(f"Found no usable photo in {resolved_path}.{causes}")
        result = _build_result(
            scored_files, selection, baseline_predictions, column_names, resolved_path, report_path
        )
        write_evaluation_report(result, root_names[0], [file.record.entry for file in scored_files.files])
    return result


def _is_model_name(reference: int | str | Path) -> bool:
    return not isinstance(reference, Path) and (str(reference).isdecimal() or reference == SUGGESTER_NAME)


def _load_classifiers(workspace: Workspace, names: Sequence[int | str | Path | None]) -> list[Classifier]:
    """Return the classifier of each of `names`. None is the one that `predict` uses."""
    best_classifier = load_best_classifier(workspace)  # It also curates the photos that have new labels.
    classifiers = []
    for name in names:
        if name is None:
            classifiers.append(best_classifier)
        elif name == SUGGESTER_NAME:
            classifiers.append(load_suggester_classifier(workspace))
        else:
            classifiers.append(load_classifier(workspace, int(str(name))))
        validate_is_ready(classifiers[-1])
    return classifiers


def _build_result(
    scored_files: ScoredFiles,
    selection: FileSelection,
    baseline_predictions: BaselinePredictions | None,
    column_names: Sequence[str],
    path: Path,
    report_path: Path,
) -> EvaluationResult:
    scores, *baseline_scores = scored_files.scores
    comparison, baseline_issues = None, dict[str, int]()
    if baseline_scores:
        comparison = scores.compare_with_model(baseline_scores[0])
    elif baseline_predictions:
        comparison, baseline_issues = _compare_with_file(scores, scored_files, baseline_predictions)
    predictions = [
        EvaluatedPhoto(
            **vars(prediction),
            copy_of=match.photo_id if match and match.kind == "copy" else None,
            same_scene_as=match.photo_id if match and match.kind == "shot" else None,
        )
        for prediction, match in zip(scores.predictions, scored_files.matches, strict=True)
    ]
    metrics = scores.compute_metrics()
    assert metrics
    return EvaluationResult(
        **vars(metrics),
        model=scores.model,
        path=str(path),
        report=str(report_path),
        rejected=metrics.count_rejections(),
        without_rejections=compute_accuracy(scores.restrict_to_classes().is_correct),
        scripted=sum(file.is_scripted for file in scored_files.files),
        training_copies=sum(bool(prediction.copy_of) for prediction in predictions),
        training_scenes=sum(bool(prediction.same_scene_as) for prediction in predictions),
        without_copies=compute_accuracy(scores.is_correct[[not match for match in scored_files.matches]]),
        columns={
            name: compute_accuracy_by_group(
                scores.is_correct, assign_groups(read_column(scored_files.files, name))
            )
            for name in column_names
        },
        left_out=dict(selection.left_out)
        | ({"unreadable": len(scored_files.failed)} if scored_files.failed else {}),
        unknown_labels=dict(selection.unknown_labels),
        failed=scored_files.failed,
        comparison=comparison,
        baseline_issues=baseline_issues,
        mistakes=scores.find_misclassifications(),
        predictions=predictions,
    )


def _compare_with_file(
    scores: ScoredPhotos, scored_files: ScoredFiles, baseline: BaselinePredictions
) -> tuple[ModelComparison, dict[str, int]]:
    """Return the comparison on the photos that `baseline` has, and the counts of its gaps and faults."""
    labels = [baseline.labels_by_entry.get(file.record.entry) for file in scored_files.files]
    shared_scores = scores.select_rows(np.array([label is not None for label in labels]))
    issue_counts = {
        "photos without a prediction": labels.count(None),
        "rows that name no photo here": baseline.unmatched_count,
        "predictions that name no class": sum(label in baseline.unknown_names for label in labels),
    }
    return (
        shared_scores.compare_with_labels(baseline.name, list(filter(None, labels))),
        {issue: count for issue, count in issue_counts.items() if count},
    )
