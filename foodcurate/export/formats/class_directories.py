"""The formats with a directory for each class: OUT/{train,val,test}/CLASS/photo.jpg."""

from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from foodcurate.core.splits import TEST, TRAIN, VAL
from foodcurate.export.dataset import ExportDataset, ExportFormat, ExportRow
from foodcurate.export.directory_names import encode_directory_name
from foodcurate.export.photos import write_photo_files

CLASS_MAP_NAME = "classes.txt"
INDEX_ALIGNMENT_REASON = "so that label indices agree"


def list_named_directories(dataset: ExportDataset) -> list[str]:
    """Return the directory name of each label index of `dataset`, which is the encoded class name."""
    return list(map(encode_directory_name, dataset.class_names))


def list_numbered_directories(dataset: ExportDataset) -> list[str]:
    """Return the directory name of each label index of `dataset`, with that index as its prefix."""
    digit_count = len(str(len(dataset.class_names) - 1))
    return [f"{index:0{digit_count}}_{name}" for index, name in enumerate(list_named_directories(dataset))]


def write_named_directories(dataset: ExportDataset, output_directory: Path) -> list[ExportRow]:
    """Write SPLIT/CLASS under `output_directory` for every split and exported class, and return the rows."""
    for split in dataset.photos_by_split:
        for label in dataset.exported_classes:
            (output_directory / split / dataset.class_directories[label]).mkdir(parents=True)
    return _write_class_directories(dataset, output_directory, list_named_directories(dataset))


def write_numbered_directories(dataset: ExportDataset, output_directory: Path) -> list[ExportRow]:
    """Write SPLIT/INDEX_CLASS under `output_directory`, and return the rows.

    Each split has a directory for every index up to its highest, so a directory's position is its index.
    """
    directory_names = list_numbered_directories(dataset)
    for split, photos in dataset.photos_by_split.items():
        last_index = max(dataset.label_indices[photo.label] for photo in photos)
        for directory_name in directory_names[: last_index + 1]:
            (output_directory / split / directory_name).mkdir(parents=True)
    return _write_class_directories(dataset, output_directory, directory_names)


def _write_class_directories(
    dataset: ExportDataset, output_directory: Path, directory_names: list[str]
) -> list[ExportRow]:
    (output_directory / CLASS_MAP_NAME).write_bytes("".join(f"{name}\n" for name in directory_names).encode())
    return write_photo_files(
        dataset,
        output_directory,
        lambda photo: f"{photo.split}/{dataset.class_directories[photo.label or '']}",
        keep_leaf_name=True,
    )


def number_class_directories(dataset: ExportDataset) -> ExportDataset:
    """Return `dataset` with its label index before the directory name of each class."""
    if dataset.version.is_format_1:
        dataset = _align_label_indices(dataset)
    directory_names = dict(zip(dataset.class_names, list_numbered_directories(dataset), strict=True))
    return replace(
        dataset,
        class_directories={
            name: directory
            for name, directory in directory_names.items()
            if name in dataset.class_directories
        },
    )


def _align_label_indices(dataset: ExportDataset) -> ExportDataset:
    """Return `dataset` renumbered so that the classes missing from a split are last, and need no directory.

    Only a format 1 version, whose indices are not permanent, is renumbered, as format 1 did.
    This requires each split's classes to be a subset of the previous split's, in the order train, val, test
    or train, test, val. The order that retains more photos is used, and the other photos are omitted.
    """

    def find_leading_splits(split_order: tuple[str, ...]) -> dict[str, list[str]]:
        """Return, for each class, the splits in `split_order` before the first one that lacks it."""
        splits = [split for split in split_order if split in dataset.photos_by_split]
        return {label: take_splits_with_label(splits, label) for label in dataset.class_directories}

    def take_splits_with_label(splits: list[str], label: str) -> list[str]:
        return list(takewhile(lambda split: dataset.photo_counts[split, label], splits))

    def count_photos(splits_by_label: dict[str, list[str]]) -> int:
        return sum(
            dataset.photo_counts[split, label]
            for label, splits in splits_by_label.items()
            for split in splits
        )

    retained_splits = max(
        map(find_leading_splits, [(TRAIN, TEST, VAL), (TRAIN, VAL, TEST)]), key=count_photos
    )
    labels = sorted(
        filter(retained_splits.get, retained_splits), key=lambda label: -len(retained_splits[label])
    )
    photos = [photo for photo in dataset.photos if photo.split in retained_splits[photo.label or ""]]
    omitted_counts = dict(dataset.omitted_counts)
    if omitted_count := len(dataset.photos) - len(photos):
        omitted_counts[INDEX_ALIGNMENT_REASON] = omitted_count
    return replace(dataset, photos=photos, class_names=labels, omitted_counts=omitted_counts)


_USAGE_MARKDOWN = f"""\
A class's label index is its line in `{CLASS_MAP_NAME}`, from 0, and not its position among the folders.
Give timm `--class-map {CLASS_MAP_NAME}`. `datasets.load_dataset` reads the indices from this card.
For torchvision:

```python
from pathlib import Path

from torchvision.datasets import ImageFolder


class IndexedImageFolder(ImageFolder):
    def find_classes(self, directory):
        names = (Path(directory).parent / "{CLASS_MAP_NAME}").read_text("utf-8").splitlines()
        return names, {{name: index for index, name in enumerate(names)}}


train = IndexedImageFolder("train", allow_empty=True)
```"""

NAMED_FORMAT = ExportFormat(
    write_named_directories,
    _USAGE_MARKDOWN,
    hub_file_glob="{split}/**/*.jpg",
    list_class_directories=list_named_directories,
)
NUMBERED_FORMAT = ExportFormat(
    write_numbered_directories,
    _USAGE_MARKDOWN,
    hub_file_glob="{split}/**/*.jpg",
    list_class_directories=list_numbered_directories,
    prepare_dataset=number_class_directories,
)
