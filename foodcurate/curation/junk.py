"""Junk detection from image quality measures and zero-shot prompt similarities."""

from dataclasses import dataclass

import numpy as np

from foodcurate.core.classes import ClassList
from foodcurate.core.config import DEFAULT_EMBEDDER
from foodcurate.curation.image_quality import count_seams, measure_contrast, measure_sharpness
from foodcurate.curation.junk_prompts import (
    MIN_CONTRAST,
    NOT_FOOD_REASONS,
    SMALL_IMAGE_SIZE,
    THRESHOLDS,
    build_junk_prompts,
    compute_not_food_scores,
)
from foodcurate.curation.layout_descriptor import Array

MIN_IMAGE_SIZE = 40
SEAM_WEIGHT = 0.03
TYPICAL_FOOD_SIMILARITY, MAX_MIXED_DISH_ADJUSTMENT = 0.12, 0.03


@dataclass(frozen=True)
class JunkDetection:
    """Why a photo is junk. Unless `is_confident`, it stays active and an annotator decides."""

    reason: str
    is_confident: bool


class JunkDetector:
    """Scores photos for each junk reason. The prompt thresholds are calibrated for `DEFAULT_EMBEDDER`."""

    def __init__(self, embedder_name: str, classes: ClassList) -> None:
        self._is_calibrated = embedder_name == DEFAULT_EMBEDDER
        self._prompts = build_junk_prompts(embedder_name, classes)

    def detect_junk(self, greyscale: Array, shorter_edge: int, embedding: Array) -> JunkDetection | None:
        """Return why the photo is junk, or None. `shorter_edge` is that of the original, in pixels."""
        if shorter_edge < MIN_IMAGE_SIZE:
            return JunkDetection("too small", is_confident=True)
        if measure_contrast(greyscale) < MIN_CONTRAST:
            return JunkDetection("blank", is_confident=True)
        detections = [
            JunkDetection(reason, self._is_confident(reason, score))
            for reason, score in self.compute_scores(greyscale, shorter_edge, embedding).items()
            if score > THRESHOLDS[reason].suspected
        ]
        return max(detections, key=lambda detection: detection.is_confident, default=None)

    def compute_scores(self, greyscale: Array, shorter_edge: int, embedding: Array) -> dict[str, float]:
        """Return a score for each applicable reason in `THRESHOLDS`, in order of precedence."""
        scores: dict[str, float] = {}
        if shorter_edge >= SMALL_IMAGE_SIZE:
            scores["badly blurred"] = -measure_sharpness(greyscale)
        if not self._prompts:
            return scores
        batch = self._prompts.compute_similarities(
            embedding[None].astype(np.float32), np.array([shorter_edge])
        )
        scores |= zip(NOT_FOOD_REASONS, compute_not_food_scores(batch)[0].tolist(), strict=True)
        similarities = {category: float(values[0]) for category, values in batch.items()}
        food_similarity, photo_similarity = similarities["food"], similarities["photo"]
        scores["drawing"] = similarities["drawing"] - photo_similarity
        # A collage of several dishes matches no single dish name, and is the most harmful to a dataset.
        food_deficit = TYPICAL_FOOD_SIMILARITY - food_similarity
        mixed_dish_score = min(max(food_deficit, -MAX_MIXED_DISH_ADJUSTMENT), MAX_MIXED_DISH_ADJUSTMENT)
        seam_score = SEAM_WEIGHT * min(2, count_seams(greyscale))
        scores["collage"] = similarities["collage"] - photo_similarity + seam_score + mixed_dish_score
        return scores

    def _is_confident(self, reason: str, score: float) -> bool:
        return score > THRESHOLDS[reason].confident and (self._is_calibrated or reason == "badly blurred")
