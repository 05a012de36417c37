"""Deletes the older models and exports of periodic retraining, so that it does not fill the disk."""

import shutil
from collections.abc import Callable
from typing import TYPE_CHECKING

from foodcurate.export.export_registry import is_unmodified_export
from foodcurate.storage import models, pipeline_state
from foodcurate.storage.workspace import Workspace

if TYPE_CHECKING:
    from foodcurate.workflows.retraining.results import RetrainResult

KEPT_PROMOTION_COUNT = 3  # The current model, and two to roll back to.
KEPT_EXPORT_COUNT = 3
# The weights go first, since their absence marks a model as deleted. Reports and photo ids are small.
WEIGHT_FILE_GLOBS = ("*.safetensors", "*.onnx", "*.npz", "*.pt")


def retrain_with_retention(workspace: Workspace, run_retrain: Callable[[], RetrainResult]) -> RetrainResult:
    """Return the result of `run_retrain`, after deleting what earlier calls made that is no longer needed.

    A model or export that the user made by hand is never deleted.
    """
    with workspace.read() as catalog:
        first_new_model = models.resolve_model_number(catalog, fingerprint="")
    last_export_number = workspace.find_last_export_number()
    result = run_retrain()
    with workspace.acquire_lock("retrain"):
        _delete_old_models(workspace, result.model, is_new=result.model >= first_new_model)
        new_exports = [result.export.version] if result.export else []
        delete_old_exports(workspace, [number for number in new_exports if number > last_export_number])
    return result


def _delete_old_models(workspace: Workspace, latest_number: int, *, is_new: bool) -> None:
    promoted_numbers = [model.number for model in models.load_usable_models(workspace)]
    kept_numbers = {latest_number, *promoted_numbers[-KEPT_PROMOTION_COUNT:]}
    with workspace.read() as catalog:
        numbers = {*pipeline_state.PERIODIC_MODELS.load(catalog), *([latest_number] if is_new else [])}
    for number in numbers - kept_numbers:
        for pattern in WEIGHT_FILE_GLOBS:
            for path in workspace.get_model_directory(number).glob(pattern):
                path.unlink()
    with workspace.write() as catalog:
        pipeline_state.PERIODIC_MODELS.save(catalog, sorted(numbers & kept_numbers))


def delete_old_exports(workspace: Workspace, new_numbers: list[int]) -> None:
    """Add `new_numbers` to the periodic exports, and delete the oldest of those.

    An export that the user has changed is kept. `export --version` writes any deleted one again.
    """
    with workspace.acquire_lock("export"):
        with workspace.read() as catalog:
            numbers = sorted({*pipeline_state.PERIODIC_EXPORTS.load(catalog), *new_numbers})
        for number in numbers[:-KEPT_EXPORT_COUNT]:
            directory = workspace.get_export_directory(number)
            if directory.exists() and is_unmodified_export(workspace, directory):
                shutil.rmtree(directory)
        with workspace.write() as catalog:
            pipeline_state.PERIODIC_EXPORTS.save(catalog, numbers[-KEPT_EXPORT_COUNT:])
