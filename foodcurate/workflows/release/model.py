"""The model of a release."""

from dataclasses import dataclass
from pathlib import Path

from foodcurate.core.metrics import ClassificationMetrics, FrozenBenchmark
from foodcurate.storage import forgotten, source_checks
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.evaluation.held_out import evaluate_current_model
from foodcurate.workflows.forget.dependent_artifacts import find_dependent_models
from foodcurate.workflows.model_export import export_model
from foodcurate.workflows.prediction import load_best_classifier


@dataclass(frozen=True)
class ReleasedModel:
    """The model that a release holds. The field names are keys of `--json`."""

    name: str
    dataset_version: int | None  # That it was trained on, if this was recorded.
    test: ClassificationMetrics | None
    frozen: FrozenBenchmark | None  # None until a release has frozen a test set.
    has_withdrawn_photos: bool  # It was trained on photos that have since been erased or have opted out.


def export_release_model(workspace: Workspace, output_path: Path) -> ReleasedModel:
    """Write the model that `predict` uses to `output_path`, and return it with its test figures."""
    # The lock keeps a retrain from promoting another model between the export and the evaluation.
    with workspace.acquire_lock("retrain"):
        exported_model = export_model(workspace, output_path)
        figures = evaluate_current_model(workspace)
        model_number = load_best_classifier(workspace).model_number
    with workspace.read() as catalog:
        withdrawn_ids = forgotten.load_forgotten_ids(catalog) | source_checks.load_opted_out_ids(catalog)
    return ReleasedModel(
        figures.model,
        exported_model.dataset_version,
        figures.test,
        figures.frozen,
        has_withdrawn_photos=model_number is not None
        and workspace.get_model_directory(model_number) in find_dependent_models(workspace, withdrawn_ids),
    )
