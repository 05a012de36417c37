"""The inputs of one training run, with no reference to a project."""

from dataclasses import dataclass
from pathlib import Path

from foodcurate.core.arrays import FloatArray


@dataclass(frozen=True)
class TowerHead:
    """The fixed head with which the image tower of `embedder` is fine-tuned. It takes unit vectors.

    The first components are the job's classes, and have no bias. Any others together are other food.
    """

    embedder: str
    weights: FloatArray  # (embedding_dim, component_count)
    bias: FloatArray


@dataclass(frozen=True)
class TrainingJob:
    """Fine-tune the timm model `backbone` to predict `classes`, for at most `epochs`.

    With a `head`, `backbone` is the embedder's tower. Without one it is a student, which gets a new head.
    """

    backbone: str
    classes: list[str]
    epochs: int
    train_paths: list[Path]  # Each is named by its photo's id.
    targets: FloatArray  # For each of `train_paths`: the classes' probabilities, then any for other food.
    teacher_embeddings: FloatArray  # A distillation target for each of `train_paths`. Zeros add no gradient.
    val_paths: list[Path]
    val_targets: list[int]
    head: TowerHead | None = None
    token_directory: Path | None = None  # If set, a SigLIP tower trains only its last layers, from tokens.
