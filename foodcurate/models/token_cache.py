"""Fills a project's token cache, and runs a fine-tuned tower's last layers from it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np

from foodcurate.core.arrays import FloatArray, l2_normalise
from foodcurate.core.errors import BadPhotoError
from foodcurate.core.parallel import map_in_threads
from foodcurate.core.progress import create_progress_bar
from foodcurate.models.encoder import encode_files
from foodcurate.models.model_files import read_model_config
from foodcurate.models.siglip_onnx import OnnxEncoder, OnnxTrunkEncoder
from foodcurate.models.token_store import TokenStore, list_stored_ids
from foodcurate.models.tower import load_classifier_graph, load_tower_encoder, uses_gpu
from foodcurate.storage.token_files import get_token_directory
from foodcurate.storage.workspace import Workspace


def list_cached_photos(workspace: Workspace) -> set[str]:
    """Return the ids of the photos that have cached tokens from the project's embedder."""
    return list_stored_ids(get_token_directory(workspace, workspace.load_config().curate.embedder))


def cache_tokens(
    embedder_name: str, token_directory: Path, paths: Sequence[Path], reserved_ids: set[str]
) -> None:
    """Store the tokens that are missing for the readable files in `paths`, which are named by photo id.

    Tokens of photos outside `reserved_ids` are deleted if there is no room.
    """
    trunk = OnnxTrunkEncoder(embedder_name)
    store = TokenStore(token_directory, trunk.token_shape)
    store.reserve_slots(reserved_ids)
    missing_paths = [path for path in paths if path.stem not in store]
    results = create_progress_bar(
        "Caching tokens", len(missing_paths), iterable=encode_files(trunk, missing_paths)
    )
    for path, tokens in zip(missing_paths, results, strict=True):
        if not isinstance(tokens, BadPhotoError):
            store.write_tokens(path.stem, tokens)


def encode_with_tower(
    workspace: Workspace, model_directory: Path, photo_ids: Sequence[str], *, store_tokens: bool = False
) -> Iterator[FloatArray | BadPhotoError]:
    """Yield the unit vector that the tower in `model_directory` gives the original of each of `photo_ids`.

    If only its last layers were trained, only they run for a photo with cached tokens. With `store_tokens`,
    the other photos' tokens are cached while there is room.
    """
    config, device_name = read_model_config(model_directory), workspace.load_config().train.device
    if not config.get("frozen_trunk") or uses_gpu(device_name):
        encoder = load_tower_encoder(model_directory, device_name)
        yield from encode_files(encoder, map(workspace.get_original_path, photo_ids))
        return
    from foodcurate.models.siglip_tower_graph import extract_last_layers

    last_layers = OnnxEncoder(extract_last_layers(load_classifier_graph(model_directory)).SerializeToString())
    store = TokenStore(get_token_directory(workspace, config["embedder"]), last_layers.input_shape[1:])
    missing_ids = dict.fromkeys(photo_id for photo_id in photo_ids if photo_id not in store)
    storable_ids = set(islice(missing_ids, max(0, store.count_free_slots()) if store_tokens else 0))
    load_trunk = cache(partial(OnnxTrunkEncoder, config["embedder"]))
    if missing_ids:
        load_trunk()  # Once, before the threads need it.

    def encode_photo(photo_id: str) -> FloatArray | BadPhotoError:
        with suppress(FileNotFoundError):  # A retrain may evict it at any time.
            if photo_id not in missing_ids:
                return run_last_layers(store.read_tokens(photo_id))
        (tokens,) = encode_files(load_trunk(), [workspace.get_original_path(photo_id)])
        if isinstance(tokens, BadPhotoError):
            return tokens
        if photo_id in storable_ids:
            store.write_tokens(photo_id, tokens)
        return run_last_layers(tokens.astype(np.float16))

    def run_last_layers(tokens: FloatArray) -> FloatArray:
        return l2_normalise(last_layers.run_graph(tokens[None].astype(np.float32)))

    yield from map_in_threads(encode_photo, photo_ids)
