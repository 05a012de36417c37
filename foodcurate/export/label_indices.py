"""The label index of each class in an export."""

from collections.abc import Collection, Iterable

from foodcurate.export.dataset import ExportedPhoto
from foodcurate.export.directory_names import encode_directory_name
from foodcurate.export.versions import VersionHeader
from foodcurate.storage import class_registry, export_indices
from foodcurate.storage.catalog import Catalog


def plan_label_indices(
    catalog: Catalog, labels: Collection[str], leaf_names: Collection[str]
) -> tuple[list[int], list[str]]:
    """Return the class id and name at each label index, once all `labels` have one. Nothing is stored.

    The name is a placeholder if the class is no longer one of `leaf_names`.
    """
    ids_by_name = class_registry.load_class_ids(catalog)
    names_by_id = {ids_by_name[name]: name for name in leaf_names}
    indexed_ids = [record.id for record in export_indices.load_indexed_classes(catalog)]
    class_ids = list(dict.fromkeys([*indexed_ids, *(ids_by_name[label] for label in sort_labels(labels))]))
    return class_ids, [
        names_by_id.get(class_id) or _format_placeholder(index, leaf_names)
        for index, class_id in enumerate(class_ids)
    ]


def list_class_names(header: VersionHeader, photos: Iterable[ExportedPhoto]) -> list[str]:
    """Return the class name at each label index of `header`. Format 1 numbered the labels of `photos`."""
    if header.class_names is None:
        return sort_labels({photo.label for photo in photos if photo.label})
    return header.class_names


def sort_labels(labels: Iterable[str]) -> list[str]:
    """Return `labels` in the order in which torchvision and Ultralytics sort their directories."""
    return sorted(labels, key=encode_directory_name)


def _format_placeholder(index: int, class_names: Collection[str]) -> str:
    placeholder = f"(unused {index})"
    while placeholder in class_names:
        placeholder += "_"
    return placeholder
