"""Evaluates a trained model, and decides which model the project uses."""

import json
from dataclasses import asdict, replace

import numpy as np

from foodcurate.core.arrays import IndexArray
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import write_atomic
from foodcurate.core.formatting import format_count
from foodcurate.export.exporter import export_current_version
from foodcurate.inference.classifier import SUGGESTER_NAME, Classifier
from foodcurate.inference.ensemble import MIN_CORRECT_COUNT_GAIN
from foodcurate.inference.model_selection import assess_model, lacks_classes, load_validation_labels
from foodcurate.inference.model_vectors import load_vectors
from foodcurate.inference.pool_scoring import PoolScorer
from foodcurate.inference.project_classifiers import load_classifier, load_suggester_classifier
from foodcurate.inference.suggestions import refresh_suggestions
from foodcurate.storage import models, pipeline_state
from foodcurate.storage.pipeline_state import ModelVersion, RetrainCheckpoint, TrainingRunMetadata
from foodcurate.storage.workspace import Workspace
from foodcurate.training.checkpoint import save_onnx
from foodcurate.workflows.curation import run_curation
from foodcurate.workflows.retraining.report import evaluate_trained_model, write_model_report
from foodcurate.workflows.retraining.results import RetrainResult

POOL_SCORING_SECONDS = 20  # The app and `retrain --watch` score the rest in the background.
PROVENANCE_KEYS = ("dataset_version", "trained_at", "seed", "foodcurate_version")


def evaluate_and_promote_model(
    workspace: Workspace, model_number: int, metadata: TrainingRunMetadata, device_name: str
) -> RetrainResult:
    """Evaluate model `model_number`, and promote it unless it is worse on the validation split.

    Also writes its reports, which record `metadata` and `device_name`, refreshes the suggestions and exports.
    """
    model_directory = workspace.get_model_directory(model_number)
    onnx_error = save_onnx(model_directory)
    with workspace.write() as catalog:
        if models.load_model_report(catalog, model_number) is None:
            # The report is empty until the model is evaluated.
            models.save_model_report(catalog, model_number, metadata.fingerprint, {})
        provenance = models.load_provenance(catalog, model_number)
    candidate = ModelVersion(model_number, models.load_model_outputs(workspace, model_number)[1], 0)
    promoted_models = models.load_usable_models(workspace)
    previous_model = next(
        (model for model in reversed(promoted_models) if model.number != model_number), None
    )
    is_promoted, decision = _decide_promotion(workspace, model_number, promoted_models)
    current_model = assess_model(
        workspace, candidate if is_promoted else promoted_models[-1], load_suggester_classifier(workspace)
    )
    predictor_name = f"model {current_model.number}" if current_model.predicts else SUGGESTER_NAME
    previous_number = previous_model.number if previous_model else None
    evaluation = evaluate_trained_model(workspace, model_number, previous_number, predictor_name)
    result = RetrainResult(
        model=model_number,
        path=str(model_directory),
        backbone=metadata.backbone,
        device=device_name,
        trained_on=metadata.labelled,
        soft_labels=metadata.unlabelled,
        classes=metadata.classes,
        shortfall=metadata.shortfall,
        val=evaluation.val,
        test=evaluation.test,
        previous_model=previous_number,
        promoted=is_promoted,
        current_model=current_model.number,
        weight=current_model.weight,
        onnx_error=onnx_error,
        predictor=predictor_name,
        decision=decision,
        **{key: getattr(provenance, key, None) for key in PROVENANCE_KEYS},
    )
    report = {key: value for key, value in asdict(result).items() if key not in ("path", "export")}
    write_atomic(model_directory / "report.json", json.dumps(report, indent=2).encode())
    write_model_report(workspace, result, evaluation)
    with workspace.write() as catalog:
        models.save_model_report(catalog, model_number, metadata.fingerprint, report)
        models.promote_model(catalog, current_model)
        last_retrain = pipeline_state.LAST_RETRAIN.load(catalog)
        if last_retrain is None or metadata.log_length >= last_retrain.log_length:
            pipeline_state.LAST_RETRAIN.save(catalog, RetrainCheckpoint(metadata.log_length, metadata.time))
    _apply_current_model(workspace, current_model)
    return replace(result, export=export_current_version(workspace))


def roll_back_model(workspace: Workspace, model_number: int | None) -> ModelVersion:
    """Curate, then promote and return model `model_number`, or if None the model that was in use before."""
    run_curation(workspace)
    with workspace.acquire_lock("retrain"):
        promoted_models = models.load_usable_models(workspace)
        replaced_numbers = [model.number for model in promoted_models[-1:]]
        if model_number is not None:
            selected_model = _load_model_version(workspace, model_number)
        elif len(promoted_models) > 1:
            *promoted_models, selected_model, _ = promoted_models
        else:
            raise FoodcurateError("No other model was in use before this one. Name one with `--to N`.")
        selected_model = assess_model(workspace, selected_model, load_suggester_classifier(workspace))
        with workspace.write() as catalog:
            rolled_back_numbers = pipeline_state.ROLLED_BACK_MODELS.load(catalog)
            pipeline_state.ROLLED_BACK_MODELS.save(catalog, [*rolled_back_numbers, *replaced_numbers])
            models.save_promotions(catalog, promoted_models)
            models.promote_model(catalog, selected_model)
        _apply_current_model(workspace, selected_model)
        return selected_model


def _decide_promotion(
    workspace: Workspace, model_number: int, promoted_models: list[ModelVersion]
) -> tuple[bool, str]:
    """Return whether `model_number` replaces the last of `promoted_models`, and a sentence on why."""
    if all(model.number == model_number for model in promoted_models):
        return True, "It is the project's first model."
    if (current_number := promoted_models[-1].number) == model_number:
        return True, "It was promoted before."
    with workspace.read() as catalog:
        # A rerun on the same labels gives the same model, so it must not override the user's rollback.
        if model_number in pipeline_state.ROLLED_BACK_MODELS.load(catalog):
            return False, "It was rolled back, and its training data has not changed."
    candidate, current = load_classifier(workspace, model_number), load_classifier(workspace, current_number)
    is_downgrade = (candidate.encoder_kind, current.encoder_kind) == ("network", "tower")
    if not is_downgrade and lacks_classes(current, candidate):
        return True, f"It knows a class that {current.name} does not."
    photo_indices, true_labels = load_validation_labels(workspace)
    if not len(photo_indices):
        if is_downgrade:
            return False, f"No validation photo has a label to show that it is better than {current.name}."
        return True, "No validation photo has a label, so the model with the latest labels is used."
    (candidate_count, candidate_recall), (current_count, current_recall) = (
        _measure_on_validation(workspace, classifier, photo_indices, true_labels)
        for classifier in (candidate, current)
    )
    prefix = f"On {format_count(len(photo_indices), 'validation photo')}, before rejections,"
    if is_downgrade:
        return candidate_count >= current_count + MIN_CORRECT_COUNT_GAIN, (
            f"{prefix} it gets {candidate_count:,} right, and {current.name} gets {current_count:,}. "
            f"A small network needs {MIN_CORRECT_COUNT_GAIN} more than a fine-tuned tower."
        )
    return candidate_recall >= current_recall, (
        f"{prefix} its macro recall is {candidate_recall:.1%}, "
        f"and that of {current.name} is {current_recall:.1%}."
    )


def _measure_on_validation(
    workspace: Workspace, classifier: Classifier, photo_indices: IndexArray, true_labels: IndexArray
) -> tuple[int, float]:
    """Return how many of `photo_indices` the head of `classifier` gets right, and its macro recall."""
    scores = classifier.head.predict_log_probabilities(load_vectors(workspace, classifier, photo_indices))
    is_correct = scores.argmax(axis=1) == true_labels
    recalls = [is_correct[true_labels == label].mean() for label in np.unique(true_labels)]
    return int(is_correct.sum()), round(float(np.mean(recalls)), 9)  # Rounding keeps a tie exact.


def _apply_current_model(workspace: Workspace, model: ModelVersion) -> None:
    """Delete other models' vectors, and bring the suggestions that matter most up to date with `model`."""
    models.delete_other_model_vectors(workspace, model.number)
    refresh_suggestions(workspace)
    PoolScorer(workspace).score_next_batch(POOL_SCORING_SECONDS)


def _load_model_version(workspace: Workspace, model_number: int) -> ModelVersion:
    model = ModelVersion(model_number, models.load_model_outputs(workspace, model_number)[1], 0)
    with workspace.read() as catalog:
        if not models.load_model_report(catalog, model_number):
            raise FoodcurateError(f"The retrain of model {model_number} did not finish. Run it again.")
    return model
