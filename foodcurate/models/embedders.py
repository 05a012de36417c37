"""The registry of embedder families, and loading an embedder by name."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pkgutil import resolve_name
from typing import Protocol

import numpy as np

from foodcurate.core.arrays import FloatArray
from foodcurate.core.files import write_atomic
from foodcurate.core.parallel import map_in_threads
from foodcurate.core.progress import create_progress_bar
from foodcurate.models.encoder import Encoder
from foodcurate.models.hub import TIMM_PREFIX, get_cache_directory

TEXT_CACHE_NAME = "onnx-1 texts"  # Renumber it when a text encoder's output changes.


class Embedder(Encoder, Protocol):
    """An encoder whose vectors have unit length."""

    @property
    def weight_bytes(self) -> int:
        """The size of the weights, in the form in which they run."""


type TextEncoder = Callable[[str], FloatArray]  # From a text to a unit vector in the embedder's space.


@dataclass(frozen=True)
class EmbedderFamily:
    """Functions of a model name, given as "module:name" so that their libraries load only on use."""

    embedder_loader: str  # Returns an `Embedder`.
    text_encoder_loader: str | None = None  # Returns a `TextEncoder`.


# By the prefix of `curate.embedder`. The longest prefix that matches is used.
EMBEDDER_FAMILIES = {
    "": EmbedderFamily(
        "foodcurate.models.siglip_onnx:load_siglip_embedder",
        "foodcurate.models.siglip_onnx:load_siglip_text_encoder",
    ),
    TIMM_PREFIX: EmbedderFamily("foodcurate.models.timm_encoder:load_timm_embedder"),
    "external/": EmbedderFamily("foodcurate.models.external:load_external_embedder"),
}


def has_text_encoder(model_name: str) -> bool:
    """Return whether the embedder `model_name` also embeds text, and so can use class names."""
    return _find_family(model_name).text_encoder_loader is not None


@lru_cache(maxsize=1)
def load_embedder(model_name: str) -> Embedder:
    """Return the image embedder `model_name`, in its fastest form for this machine."""
    embedder: Embedder = resolve_name(_find_family(model_name).embedder_loader)(model_name)
    return embedder


def measure_embedder_bytes(model_name: str) -> int:
    """Return the size of the weights of the image embedder `model_name`, as it runs on this machine."""
    return load_embedder(model_name).weight_bytes


@lru_cache(maxsize=1)
def load_text_encoder(model_name: str) -> TextEncoder:
    """Return the text encoder of `model_name`, which must have one."""
    loader = _find_family(model_name).text_encoder_loader
    assert loader
    text_encoder: TextEncoder = resolve_name(loader)(model_name)
    return text_encoder


def embed_texts(model_name: str, texts: Sequence[str]) -> FloatArray:
    """Return a unit vector for each of `texts`. They are cached on disk, so the text encoder seldom loads."""
    cache_directory = get_cache_directory(model_name) / TEXT_CACHE_NAME
    paths = {
        text: cache_directory / f"{hashlib.sha256(text.encode()).hexdigest()[:32]}.npy" for text in texts
    }
    if uncached_texts := [text for text, path in paths.items() if not path.exists()]:
        vectors = map_in_threads(load_text_encoder(model_name), uncached_texts)
        vectors = create_progress_bar(
            "Reading dish names", len(uncached_texts), unit="phrase", iterable=vectors
        )
        for text, vector in zip(uncached_texts, vectors, strict=True):
            np.save(buffer := io.BytesIO(), vector)
            write_atomic(paths[text], buffer.getvalue())
    return np.stack([np.load(paths[text]) for text in texts])


def get_embedder_prefix(model_name: str) -> str:
    """Return the key in `EMBEDDER_FAMILIES` of the family of `model_name`."""
    return max(filter(model_name.startswith, EMBEDDER_FAMILIES), key=len)


def _find_family(model_name: str) -> EmbedderFamily:
    return EMBEDDER_FAMILIES[get_embedder_prefix(model_name)]
