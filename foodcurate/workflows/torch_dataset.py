"""A project's labelled photos as a PyTorch dataset, with no export."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image
from torch.utils.data import Dataset

from foodcurate.core.errors import BadPhotoError, FoodcurateError
from foodcurate.core.images import decode_image
from foodcurate.core.photo_filter import PhotoFilter
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.arrays import load_photo_table

type Transform = Callable[[Image.Image], Any]


class PhotoDataset(Dataset[tuple[Any, int]]):
    """Pairs of an upright RGB image and an index into `classes`, for the rows of the Arrow table `table`.

    It holds no connection to the project, so the workers of a `DataLoader` can use it. `targets` has every
    label index.
    """

    def __init__(self, table: Any, classes: list[str], transform: Transform | None) -> None:
        self.table, self.classes, self.transform = table, classes, transform
        self.class_to_idx = {name: index for index, name in enumerate(classes)}  # As in torchvision.
        self.targets = np.array([self.class_to_idx[label] for label in table["label"].to_pylist()], np.int64)

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, index: int) -> tuple[Any, int]:
        path = Path(self.table["path"][int(index)].as_py())
        try:
            image = decode_image(path).image
        except BadPhotoError as error:
            raise FoodcurateError(f"Cannot read {path}: {error}. Run `foodcurate check`.") from error
        return self.transform(image) if self.transform else image, int(self.targets[index])


def build_torch_dataset(
    workspace: Workspace, photo_filter: PhotoFilter, transform: Transform | None
) -> PhotoDataset:
    """Return the photos that match `photo_filter` and are labelled with a class.

    As in an export, the default is the active photos with a person's label.
    """
    import pyarrow.compute

    classes = workspace.load_config().class_list.names
    photo_filter = replace(
        photo_filter, state=photo_filter.state or "active", label_kinds=photo_filter.label_kinds or "person"
    )
    table = load_photo_table(workspace, photo_filter, held_out_suggestions=False)
    table = table.filter(pyarrow.compute.field("label").isin(classes))
    if not table.num_rows:
        raise FoodcurateError(
            f"No photo that is labelled with a class matches {photo_filter.to_keywords()}. "
            'Label some, or pass label_kinds="person,machine" for scripted and accepted labels.'
        )
    return PhotoDataset(table, classes, transform)
