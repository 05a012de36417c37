"""Decides what is trained: the embedder's tower or a student, which layers, and for how many epochs."""

from dataclasses import dataclass
from pathlib import Path

import timm

from foodcurate.core.errors import FoodcurateError
from foodcurate.models.embedders import get_embedder_prefix
from foodcurate.models.hub import TIMM_PREFIX
from foodcurate.models.model_files import read_model_config
from foodcurate.models.siglip_timm import get_timm_directory
from foodcurate.models.token_store import TokenStore
from foodcurate.storage.token_files import get_token_directory
from foodcurate.storage.workspace import Workspace

SMALL_BACKBONE = "mobilenetv3_large_100.ra_in1k"
MAX_LAST_LAYER_EPOCHS = 3  # They gain little from more.
# Each new photo costs one pass through the trunk, so on a CPU unlabelled photos only fill up to this total.
LAST_LAYER_PHOTO_COUNT, MIN_LAST_LAYER_PSEUDO_LABELS = 1_500, 100
# Of the token cache. The rest is left for test photos.
TRAIN_CACHE_FRACTION, VAL_CACHE_FRACTION = 0.8, 0.1


@dataclass(frozen=True)
class TrainingPlan:
    """What to train. The token fields are set if that is only the last layers."""

    backbone: str
    is_tower: bool
    epochs: int
    token_directory: Path | None = None
    token_capacity: int | None = None

    def limit_photo_counts(
        self, labelled_count: int, unlabelled_count: int, val_count: int
    ) -> tuple[int, int, int]:
        """Return how many photos to use at most, of `labelled_count`, `unlabelled_count` and `val_count`."""
        if self.token_capacity is None:
            return labelled_count, unlabelled_count, val_count
        train_capacity = int(TRAIN_CACHE_FRACTION * self.token_capacity)
        labelled_count = min(labelled_count, train_capacity)
        affordable_count = max(LAST_LAYER_PHOTO_COUNT - labelled_count, MIN_LAST_LAYER_PSEUDO_LABELS)
        return (
            labelled_count,
            min(unlabelled_count, affordable_count, train_capacity - labelled_count),
            min(val_count, int(VAL_CACHE_FRACTION * self.token_capacity)),
        )


def plan_training(
    workspace: Workspace, backbone: str | None, epochs: int | None, *, gpu: bool
) -> TrainingPlan:
    """Return the plan for a CUDA `gpu` or another device. `backbone` and `epochs` override the settings."""
    config = workspace.load_config()
    embedder_name, backbone = config.curate.embedder, backbone or config.train.backbone
    if epochs is not None and epochs < 1:
        raise FoodcurateError(f"Cannot train for {epochs} epochs: epochs must be 1 or more.")
    prefix = get_embedder_prefix(embedder_name)
    if backbone == "auto" and prefix == TIMM_PREFIX:
        return TrainingPlan(embedder_name, True, epochs or config.train.epochs)
    if backbone in ("auto", embedder_name) and not prefix:
        if gpu:
            return TrainingPlan(embedder_name, True, epochs or config.train.epochs)
        arguments = read_model_config(get_timm_directory(embedder_name))["model_args"]
        token_shape = (arguments["img_size"] // arguments["patch_size"]) ** 2, arguments["embed_dim"]
        directory = get_token_directory(workspace, embedder_name)
        epochs = epochs or min(config.train.epochs, MAX_LAST_LAYER_EPOCHS)
        return TrainingPlan(
            embedder_name, True, epochs, directory, TokenStore(directory, token_shape).capacity
        )
    backbone = SMALL_BACKBONE if backbone == "auto" else backbone.removeprefix(TIMM_PREFIX)
    # timm's hf-hub: and local-dir: forms are not in its registry.
    if ":" not in backbone and not any(
        backbone in (name, name.split(".")[0]) for name in timm.list_pretrained()
    ):
        raise FoodcurateError(f"timm has no pretrained model named {backbone!r}. Try {SMALL_BACKBONE!r}.")
    return TrainingPlan(backbone, False, epochs or config.train.epochs)
