"""The zero-shot part of junk detection: an embedding's similarities to prompts, and their thresholds."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from foodcurate.core.arrays import MASKED_LOGIT, FloatArray
from foodcurate.core.classes import ClassList
from foodcurate.models import vocabulary
from foodcurate.models.embedders import embed_texts, has_text_encoder
from foodcurate.models.text_prototypes import embed_names

MIN_CONTRAST = 12
# Below this size the embedder under-scores real food, and blur cannot be told from low resolution.
SMALL_IMAGE_SIZE = 128
THUMBNAIL_SIZE, THUMBNAIL_SIMILARITY_OFFSET = 64, 0.055
# A blurred photo, a collage or a drawing is unsuitable for training, but still shows a dish.
NOT_FOOD_REASONS = ("logo or text", "not food")

PROMPTS = {
    "text": (
        "a logo", "a page of text", "a menu", "a table of nutrition facts", "a chart",
        "a screenshot of a website", "a banner with text", "an icon",
    ),
    "drawing": (
        "a drawing", "a cartoon", "clip art", "a vector illustration", "a watercolour painting", "a sketch",
        "a cartoon drawing of food", "a vector illustration of food",
    ),
    "collage": ("a collage of several photos", "a photo collage of food", "a grid of step by step photos"),
    "photo": ("a photo", "a photo of food", "a close-up photograph", "a stock photo"),
}  # fmt: skip


class JunkThresholds(NamedTuple):
    """The scores above which a photo is flagged as suspected junk, and is excluded."""

    suspected: float
    confident: float


THRESHOLDS = {
    "logo or text": JunkThresholds(-0.012, 0.0),
    "not food": JunkThresholds(-0.022, -0.012),
    "drawing": JunkThresholds(0.003, 0.02),
    "collage": JunkThresholds(0.02, 0.06),
    "badly blurred": JunkThresholds(-1.6, -1.35),
}


@dataclass(frozen=True)
class JunkPrompts:
    """The unit text embeddings of each category's prompts, each of shape (prompt_count, embedding_dim)."""

    text: FloatArray
    drawing: FloatArray
    collage: FloatArray
    photo: FloatArray
    food: FloatArray
    non_food: FloatArray

    def compute_similarities(
        self, embeddings: FloatArray, shorter_edges: NDArray[Any]
    ) -> dict[str, FloatArray]:
        """Return, by category, the highest similarity of each of `embeddings` to one of its prompts.

        `shorter_edges` are those of the originals, in pixels.
        """
        similarities = {name: (embeddings @ prompts.T).max(axis=1) for name, prompts in vars(self).items()}
        offsets = np.interp(
            shorter_edges, (THUMBNAIL_SIZE, SMALL_IMAGE_SIZE), (THUMBNAIL_SIMILARITY_OFFSET, 0)
        )
        return similarities | {name: similarities[name] + offsets for name in ("food", "photo")}


def compute_not_food_scores(similarities: dict[str, FloatArray]) -> FloatArray:
    """Return a column of scores for each of `NOT_FOOD_REASONS`. It is `MASKED_LOGIT` if inapplicable."""
    text, non_food, food = similarities["text"], similarities["non_food"], similarities["food"]
    text_scores = np.where(text > non_food, text - (food + similarities["photo"]) / 2, MASKED_LOGIT)
    return np.column_stack([text_scores, np.maximum(text, non_food) - food])


def build_junk_prompts(embedder_name: str, classes: ClassList) -> JunkPrompts | None:
    """Return the prompts in the space of `embedder_name`, or None if it has no text encoder."""
    if not has_text_encoder(embedder_name):
        return None
    non_food_prompts = [f"a photo of {name}." for name in vocabulary.load_non_food_names()]
    return JunkPrompts(
        **{category: embed_texts(embedder_name, prompts) for category, prompts in PROMPTS.items()},
        food=embed_names(embedder_name, [*vocabulary.load_dish_names(), *classes.names]),
        non_food=embed_texts(embedder_name, non_food_prompts),
    )
