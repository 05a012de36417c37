"""Encodes label names as indices of a head's outputs."""

import numpy as np

from foodcurate.core.arrays import IndexArray
from foodcurate.core.classes import OTHER_FOOD, ClassList


def encode_labels(classes: ClassList, raw_names: list[str]) -> IndexArray:
    """Return the index of each of `raw_names` among `classes` and other food, or -1. Aliases are resolved."""
    index_by_label: dict[str | None, int] = {
        label: index for index, label in enumerate([*classes.names, OTHER_FOOD])
    }
    index_by_raw_name = {name: index_by_label.get(classes.find_label(name), -1) for name in set(raw_names)}
    return np.array([index_by_raw_name[name] for name in raw_names], np.intp)
