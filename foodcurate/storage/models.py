"""The reports of trained models, and the history of their promotions."""

import json
import re
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from foodcurate.core.errors import FoodcurateError
from foodcurate.storage import class_registry, pipeline_state
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.pipeline_state import ModelProvenance, ModelVersion
from foodcurate.storage.vectors import VectorFile, list_vector_files
from foodcurate.storage.workspace import Workspace

VECTOR_LOCK_NAME = "model vectors"
_VECTOR_FILE_NAME = re.compile(r"model (\d+)( vectors)?")  # Without the suffix, format 1's log probabilities.


def load_promotions(catalog: Catalog) -> list[ModelVersion]:
    """Return the models that have been promoted, with the current one last and current class names."""
    return [resolve_class_names(catalog, model) for model in pipeline_state.PROMOTED_MODELS.load(catalog)]


def resolve_class_names(catalog: Catalog, model: ModelVersion) -> ModelVersion:
    """Return `model` with the current name of the class of each output."""
    fingerprint = _find_fingerprint(catalog, model.number)
    return replace(model, classes=load_output_names(catalog, fingerprint) or model.classes)


def load_output_names(catalog: Catalog, fingerprint: str) -> list[str] | None:
    """Return the current class name of each output of the job `fingerprint`, or None for an unknown job.

    The name is empty if the class was removed.
    """
    class_ids = catalog.fetch_value("SELECT class_ids FROM model_classes WHERE fingerprint = ?", fingerprint)
    if class_ids is None:
        return None
    current_names = class_registry.load_current_names(catalog)
    return [current_names.get(class_id, "") for class_id in class_ids]


def save_output_classes(catalog: Catalog, fingerprint: str, class_ids: Sequence[int]) -> None:
    """Record the class of each output of the job `fingerprint`."""
    catalog.execute("DELETE FROM model_classes WHERE fingerprint = ?", fingerprint)
    catalog.execute("INSERT INTO model_classes VALUES (?, ?::JSON)", fingerprint, json.dumps(class_ids))


def save_promotions(catalog: Catalog, promotions: Sequence[ModelVersion]) -> None:
    """Replace the promotion history with `promotions`."""
    pipeline_state.PROMOTED_MODELS.save(catalog, list(promotions))


def promote_model(catalog: Catalog, model: ModelVersion) -> None:
    """Make `model` the current one, removing any earlier promotion of its number."""
    other_models = [promoted for promoted in load_promotions(catalog) if promoted.number != model.number]
    save_promotions(catalog, [*other_models, model])


def load_usable_models(workspace: Workspace) -> list[ModelVersion]:
    """Return the promoted models whose weights have not been deleted, with the current one last."""
    with workspace.read() as catalog:
        promotions = load_promotions(catalog)
    return [model for model in promotions if has_weights(workspace, model.number)]


def has_weights(workspace: Workspace, model_number: int) -> bool:
    """Return whether the weights of `model_number` exist."""
    return any(workspace.get_model_directory(model_number).glob("*.safetensors"))


def load_model_outputs(workspace: Workspace, model_number: int) -> tuple[list[int], list[str]]:
    """Return the class id and the current name of each output of `model_number`, which must exist."""
    with workspace.read() as catalog:
        fingerprint = _find_fingerprint(catalog, model_number)
        class_ids = catalog.fetch_value(
            "SELECT class_ids FROM model_classes WHERE fingerprint = ?", fingerprint
        )
        names = load_output_names(catalog, fingerprint)
    if names is None:
        raise FoodcurateError(
            f"There is no model {model_number} in {workspace.get_model_directory(model_number).parent}."
        )
    if not has_weights(workspace, model_number):
        raise FoodcurateError(
            f"There is no model {model_number} any more: its weights were deleted. "
            "Periodic retraining keeps only its last few models."
        )
    return list(class_ids), names


def load_provenance(catalog: Catalog, model_number: int) -> ModelProvenance | None:
    """Return what `model_number` was trained on, or None if that was not recorded."""
    return pipeline_state.get_provenance_entry(_find_fingerprint(catalog, model_number)).load(catalog)


def get_vector_file(workspace: Workspace, model_number: int) -> VectorFile:
    """Return the sparse file of the vectors that `model_number` gives the project's photos."""
    return VectorFile(workspace, f"model {model_number} vectors")


def delete_model_vectors(workspace: Workspace, model_number: int) -> None:
    """Delete the stored vectors of `model_number`."""
    with workspace.acquire_lock(VECTOR_LOCK_NAME, quiet=True):
        shutil.rmtree(get_vector_file(workspace, model_number).directory, ignore_errors=True)


def delete_other_model_vectors(workspace: Workspace, kept_number: int) -> None:
    """Delete the stored outputs of all models but the vectors of `kept_number`. They can be recomputed."""
    kept_name = get_vector_file(workspace, kept_number).model_name
    with workspace.acquire_lock(VECTOR_LOCK_NAME, quiet=True):
        for vector_file in list_vector_files(workspace):
            if _VECTOR_FILE_NAME.fullmatch(vector_file.model_name) and vector_file.model_name != kept_name:
                shutil.rmtree(vector_file.directory, ignore_errors=True)


def load_shorter_edges(catalog: Catalog, photo_indices: Iterable[int]) -> Any:
    """Return an array of the shorter edge of each of `photo_indices`, in pixels."""
    catalog.stage_photo_indices(photo_indices)
    query = "SELECT least(width, height) FROM staged JOIN photos USING (serial) ORDER BY staged.rowid"
    return catalog.fetch_arrays(query)[0]


def load_current_model(workspace: Workspace) -> ModelVersion | None:
    """Return the most recently promoted model that still has its weights, or None."""
    return next(reversed(load_usable_models(workspace)), None)


def resolve_model_number(catalog: Catalog, fingerprint: str) -> int:
    """Return the number of the model with this training `fingerprint`, or else the next unused number."""
    existing_number = catalog.fetch_value("SELECT number FROM models WHERE fingerprint = ?", fingerprint)
    return int(existing_number or catalog.fetch_value("SELECT coalesce(max(number), 0) + 1 FROM models"))


def save_model_report(catalog: Catalog, model_number: int, fingerprint: str, report: dict[str, Any]) -> None:
    """Insert or replace the `fingerprint` and `report` of `model_number`."""
    catalog.execute("DELETE FROM models WHERE number = ?", model_number)
    catalog.execute(
        "INSERT INTO models (number, fingerprint, report) VALUES (?, ?, ?)",
        model_number,
        fingerprint,
        json.dumps(report),
    )


def load_model_report(catalog: Catalog, model_number: int) -> dict[str, Any] | None:
    """Return the report of `model_number`, or None if there is no such model."""
    json_text = catalog.fetch_value("SELECT report FROM models WHERE number = ?", model_number)
    return json.loads(json_text) if json_text else None


def mark_trained(catalog: Catalog, photo_indices: Sequence[int]) -> set[int]:
    """Fix permanently in the training split the `photo_indices` that are still in it, and return those."""
    catalog.stage_photo_indices(photo_indices)
    query = """
        UPDATE photos SET trained = true WHERE split = 'train' AND serial IN (SELECT serial FROM staged)
        RETURNING serial
    """
    return set(catalog.fetch_column(query))


def _find_fingerprint(catalog: Catalog, model_number: int) -> str:
    """Return the training fingerprint of `model_number`, or an empty string if there is no such model."""
    return catalog.fetch_value("SELECT fingerprint FROM models WHERE number = ?", model_number) or ""
