"""Embeds photos with Ray Data. Workers read the photos, and only the driver writes vectors."""

import logging
import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import batched
from typing import Any

import numpy as np
import ray.data
from ray.data.block import BlockAccessor
from ray.exceptions import RayError

from foodcurate.core.arrays import FloatArray
from foodcurate.core.errors import FoodcurateError
from foodcurate.models.encoder import Encoder
from foodcurate.models.vector_cache import encode_stored_photos
from foodcurate.storage.workspace import Workspace
from foodcurate.workflows.ray_cluster.connection import MAX_RETRIES, allocate_workers, translate_worker_error

BLOCKS_PER_WORKER = 8  # Enough to balance the load between workers of different speeds.
MAX_BLOCK_SIZE = 2_048  # Photos.


def encode_on_cluster(
    workspace: Workspace, load_encoder: Callable[[], Encoder], photo_ids: Sequence[str]
) -> Iterator[FloatArray]:
    """Yield the vectors of `photo_ids` in order, from workers that run `encode_stored_photos` on blocks.

    `load_encoder` is called for each block, so it must cache its model.
    """
    allocation = allocate_workers()
    block_size = min(MAX_BLOCK_SIZE, 1 + len(photo_ids) // (BLOCKS_PER_WORKER * allocation.worker_count))
    blocks = [{"ids": " ".join(block_ids)} for block_ids in batched(photo_ids, block_size, strict=False)]

    def encode_block(block: dict[str, Any]) -> dict[str, Any]:
        try:
            vectors = np.stack(list(encode_stored_photos(workspace, load_encoder, block["ids"].split())))
        except Exception as error:  # Returned, since Ray Data would wrap the message in its own advice.
            message = str(translate_worker_error("Embedding", error))
            return {"vectors": b"", "photo_count": 0, "error": message}
        return {"vectors": vectors.astype(np.float16).tobytes(), "photo_count": len(vectors), "error": ""}

    _configure_data_context(ray.data.DataContext.get_current())
    # Tasks are rescheduled when their node dies, whereas an actor pool would wait for that node.
    with warnings.catch_warnings(action="ignore"):  # max_retries is deprecated, but has no successor yet.
        encoded_blocks = ray.data.from_items(blocks, override_num_blocks=len(blocks)).map(
            encode_block,
            num_cpus=allocation.cpus_per_worker,
            num_gpus=allocation.gpus_per_worker,
            max_retries=MAX_RETRIES,
            max_calls=0,
        )
    try:
        for block in _iterate_rows(encoded_blocks):
            if block["error"]:
                raise FoodcurateError(block["error"])
            yield from np.frombuffer(block["vectors"], np.float16).reshape(block["photo_count"], -1)
    except RayError as error:
        raise translate_worker_error("Embedding", error) from error


def _iterate_rows(dataset: ray.data.Dataset) -> Iterator[Any]:
    """Replaces `iter_rows`, whose unjoined prefetch threads crash the process after `ray.shutdown`."""
    for bundle in dataset.iter_internal_ref_bundles():
        for block in ray.get(list(bundle.block_refs)):
            yield from BlockAccessor.for_block(block).iter_rows(public_row_format=True)


def _configure_data_context(context: ray.data.DataContext) -> None:
    context.execution_options.preserve_order = True  # A vector file is appended to in photo order.
    context.issue_detectors_config.detectors = []  # They need the dashboard.
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
