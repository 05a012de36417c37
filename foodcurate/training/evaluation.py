"""The stored figures of a trained model on a held-out split, and a network's outputs for stored photos."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from foodcurate.core.arrays import FloatArray
from foodcurate.core.errors import BadPhotoError
from foodcurate.core.metrics import Accuracy, ClassificationMetrics, FrozenBenchmark, PairedDifference
from foodcurate.core.progress import create_progress_bar
from foodcurate.models.encoder import Encoder, encode_files
from foodcurate.storage.workspace import Workspace


@dataclass(frozen=True)
class SplitEvaluation:
    """Three models' metrics on one held-out split, when they choose among the classes and reject no photo.

    A figure is None if no photo of a class is labelled there.
    """

    labelled: int
    photos: int
    scripted: int  # Of the scored labels, those that a program made.
    classifier: ClassificationMetrics | None
    previous: ClassificationMetrics | None  # The model that was promoted before, on the same photos.
    suggester: ClassificationMetrics | None
    baseline: str  # The name of the model that `predict` used before.
    difference: PairedDifference | None  # Of `classifier` from `baseline`.
    columns: dict[str, dict[str, Accuracy]]  # Of `classifier`, by the user's column and then by its value.
    # These two are for the model that `predict` uses from now on, and count a rejection as an error.
    predictor: Accuracy | None
    frozen: FrozenBenchmark | None  # None for validation, and before any release.


def predict_scores(
    workspace: Workspace, model: Encoder, photo_ids: Sequence[str], description: str
) -> FloatArray:
    """Return the outputs of `model` for the originals of `photo_ids`. `description` names the task."""
    outputs = np.empty((len(photo_ids), model.output_dim), np.float32)
    results = encode_files(model, map(workspace.get_original_path, photo_ids))
    for index, result in enumerate(create_progress_bar(description, len(photo_ids), iterable=results)):
        if isinstance(result, BadPhotoError):
            raise workspace.build_corrupt_photo_error(photo_ids[index], result)
        outputs[index] = result
    return outputs
