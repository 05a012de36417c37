"""The `Project` methods that exchange tables, arrays and datasets with the caller's own code."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from foodcurate.api.base import ProjectBase
from foodcurate.core.photo_filter import PhotoFilter, list_values

if TYPE_CHECKING:
    import numpy as np
    import pyarrow
    from numpy.typing import ArrayLike, NDArray

    from foodcurate.workflows.torch_dataset import PhotoDataset


class ArraysMixin(ProjectBase):
    """Tables, arrays and PyTorch datasets."""

    def to_arrow(self, *, held_out_suggestions: bool = False, **filters: Any) -> pyarrow.Table:
        """Return a PyArrow table with a row for each photo that matches `filters`, in the order of `list`.

        It has the fields of `list`, the file's `path`, the first origin's `page`, `author`, `licence` and
        `caption`, and your own columns. `held_out_suggestions` and `filters` are as for `list`. With a
        filter, new photos are curated first, so that the arrays have the same rows.
        """
        from foodcurate.workflows.arrays import load_photo_table

        photo_filter = PhotoFilter.from_keywords(filters)
        return load_photo_table(self.workspace, photo_filter, held_out_suggestions=held_out_suggestions)

    def get_embeddings(self, *, held_out_suggestions: bool = False, **filters: Any) -> NDArray[np.floating]:
        """Return a float32 unit vector for each row of `to_arrow`.

        `held_out_suggestions` and `filters` are as there. The vector of an unreadable photo is zero.
        """
        from foodcurate.workflows.arrays import load_embeddings

        photo_filter = PhotoFilter.from_keywords(filters)
        return load_embeddings(self.workspace, photo_filter, held_out_suggestions=held_out_suggestions)

    def get_probabilities(
        self, *, held_out_suggestions: bool = False, **filters: Any
    ) -> NDArray[np.floating]:
        """Return the float32 probabilities behind the suggestion of each row of `to_arrow`.

        The columns are `classes`, and then `other_food`. The row of an unlabelled validation or test photo
        is NaN unless `held_out_suggestions` is set. The model has learnt from the training photos' labels.
        `filters` are as for `list`.
        """
        from foodcurate.workflows.arrays import compute_probabilities

        photo_filter = PhotoFilter.from_keywords(filters)
        return compute_probabilities(self.workspace, photo_filter, held_out_suggestions=held_out_suggestions)

    def to_torch_dataset(
        self, split: str, transform: Callable[[Any], Any] | None = None, **filters: Any
    ) -> PhotoDataset:
        """Return a PyTorch dataset of (PIL image, index into `classes`) for the labelled photos of `split`.

        `transform` is applied to each image. Duplicates, junk, other food and machine labels are left out,
        unless `filters` has `state` or `label_kinds`. The dataset's `table` has its rows of `to_arrow`.
        """
        from foodcurate.workflows.torch_dataset import build_torch_dataset

        return build_torch_dataset(
            self.workspace, PhotoFilter.from_keywords(filters | {"split": split}), transform
        )

    def import_embeddings(self, vectors: ArrayLike, ids: Any) -> int:
        """Store row i of `vectors` as the embedding of the photo `ids[i]`, and return how many were new.

        The project's embedder must be "external/NAME". `ids` is a list or a column, in any order, and must
        include every photo that has no embedding yet.
        """
        from foodcurate.workflows.external_embeddings import import_embeddings

        return import_embeddings(self.workspace, vectors, list(map(str, list_values(ids))))
