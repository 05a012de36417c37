"""The registry of dataset readers. To add one, write a module here and list its function in `READERS`."""

from collections.abc import Callable, Iterator

from foodcurate.ingestion.file_index import FileIndex
from foodcurate.ingestion.readers import food_101, foodcurate_export, hugging_face
from foodcurate.ingestion.records import DetectedDataset

type DatasetReader = Callable[[FileIndex], Iterator[DetectedDataset]]

# Exports come first, so that the later readers can be kept out of their directories.
READERS: list[DatasetReader] = [
    foodcurate_export.detect_exports,
    food_101.detect_datasets,
    hugging_face.detect_image_folders,
    hugging_face.detect_parquet_shards,
]
