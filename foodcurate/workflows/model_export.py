"""`foodcurate export-model`: writes a classifier as one ONNX file, with its model card."""

import time
from dataclasses import dataclass
from pathlib import Path

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import write_atomic
from foodcurate.core.splits import TEST
from foodcurate.export.model.card import CARD_MARKER, ModelCard, write_model_card
from foodcurate.export.model.encoders import load_encoder_graph
from foodcurate.export.model.graph import build_model
from foodcurate.export.output_paths import validate_output_path
from foodcurate.export.versions import list_version_numbers, load_version
from foodcurate.inference.classifier import Classifier
from foodcurate.inference.project_classifiers import load_classifier, validate_is_ready
from foodcurate.storage import models
from foodcurate.storage.pipeline_state import ModelProvenance
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.evaluation.frozen import compute_frozen_benchmark
from foodcurate.workflows.evaluation.held_out import HeldOutSplit
from foodcurate.workflows.prediction import load_best_classifier
from foodcurate.workflows.retraining.provenance import build_provenance

SUGGESTER_SEED = 0  # Its fit always uses this one.


@dataclass(frozen=True)
class ModelExportResult:
    """An exported model. The field names are keys of `--json`."""

    path: str
    card: str
    model: str  # "suggester", or "model N".
    labels: list[str]
    size_bytes: int
    dataset_version: int | None  # None if it learnt from no label, or its version was not recorded.


def validate_model_path(workspace: Workspace, output_path: Path) -> None:
    """Raise unless a model may be written to the user's `output_path`, and its card beside it."""
    if output_path.suffix.lower() != ".onnx" or output_path.is_dir():
        raise FoodcurateError(f"{output_path} must be a file whose name ends in .onnx, such as model.onnx.")
    validate_output_path(workspace, output_path)
    card_path = output_path.with_suffix(".md")
    if card_path.exists() and not (card_path.is_file() and CARD_MARKER.encode() in card_path.read_bytes()):
        raise FoodcurateError(f"The model's card would replace {card_path}. Move it, or name another file.")


def export_model(
    workspace: Workspace, output_path: Path, *, model_number: int | None = None
) -> ModelExportResult:
    """Write `model_number`, or else the model that `predict` uses, to `output_path`, with its card."""
    classifier = (
        load_best_classifier(workspace) if model_number is None else load_classifier(workspace, model_number)
    )
    validate_is_ready(classifier)
    number = classifier.model_number
    encoder = load_encoder_graph(
        classifier, None if number is None else workspace.get_model_directory(number)
    )
    base_model, provenance = _load_origin(workspace, classifier)
    version_number = provenance.dataset_version if provenance else None
    is_stored = version_number in list_version_numbers(workspace)
    test_split = HeldOutSplit(workspace, TEST)
    scores = test_split.score_classifier(classifier)
    card = ModelCard(
        classifier,
        base_model,
        encoder.licence,
        provenance,
        load_version(workspace, version_number, quiet=True) if version_number and is_stored else None,
        scores.compute_metrics(),
        test_split.scripted_count,
        compute_frozen_benchmark(workspace, scores),
    )
    metadata = {
        "model": classifier.name,
        "base_model": base_model,
        **(vars(provenance) if provenance else {}),
    }
    model_bytes = build_model(
        classifier, encoder, {key: str(value) for key, value in metadata.items()}
    ).SerializeToString()
    card_path = output_path.with_suffix(".md")
    write_atomic(output_path, model_bytes)
    write_model_card(card, card_path, output_path.name)
    return ModelExportResult(
        str(output_path), str(card_path), classifier.name, classifier.labels, len(model_bytes), version_number
    )


def _load_origin(workspace: Workspace, classifier: Classifier) -> tuple[str, ModelProvenance | None]:
    """Return the name of the pretrained network behind `classifier`, and what it was trained on."""
    if classifier.model_number is None:
        has_labels = bool(classifier.training_label_count)
        return classifier.embedder, build_provenance(
            workspace, time.time(), SUGGESTER_SEED
        ) if has_labels else None
    with workspace.read() as catalog:
        report = models.load_model_report(catalog, classifier.model_number) or {}
        provenance = models.load_provenance(catalog, classifier.model_number)
    is_tower = classifier.encoder_kind == "tower"
    return classifier.embedder if is_tower else report.get("backbone", "an unknown network"), provenance
