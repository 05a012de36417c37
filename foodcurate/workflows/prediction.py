"""Classifies images with the project's best model, and looks up their nutrition."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from foodcurate.core.arrays import FloatArray
from foodcurate.core.classes import JUNK, OTHER_FOOD
from foodcurate.core.errors import BadPhotoError, FoodcurateError
from foodcurate.core.image_inputs import ImageInput
from foodcurate.core.images import IMAGE_SUFFIXES
from foodcurate.core.progress import create_progress_bar
from foodcurate.inference.classifier import Classifier
from foodcurate.inference.model_selection import reassess_current_model
from foodcurate.inference.model_vectors import load_encoder
from foodcurate.inference.predictor import predict_images
from foodcurate.inference.project_classifiers import (
    load_classifier,
    load_suggester_classifier,
    validate_is_ready,
)
from foodcurate.nutrition.lookup import NutritionLookup
from foodcurate.nutrition.servings import Portion
from foodcurate.storage import labels, models, photos
from foodcurate.storage.vectors import VectorFile
from foodcurate.storage.workspace import Workspace

MAX_COLLECTED_CONFIDENCE = 0.9
TOP_K = 5
DISH_VERDICT = "dish"
VERDICT_BY_REJECTION_LABEL = {OTHER_FOOD: OTHER_FOOD, JUNK: "not_food"}
NOTE_BY_REJECTION_LABEL = {
    JUNK: "This does not look like food.",
    OTHER_FOOD: "This is none of the project's dishes.",
}


def predict_photos(
    workspace: Workspace,
    inputs: Sequence[ImageInput | str],
    *,
    portions: Sequence[str | float] = (),
    classifier_only: bool = False,
    collect: bool = False,
) -> list[dict[str, Any]]:
    """Return a prediction row for each image in `inputs`, with the nutrition of its entry in `portions`.

    `portions` has no entry, one for all images or one per image. An unreadable one has its cause in `error`.
    With `classifier_only`, the promoted model names the class. With `collect`, uncertain photos are added.
    """
    sources = [source for value in inputs for source in _expand_input(value)]
    parsed_portions = _parse_portions(portions, len(sources))
    nutrition_lookup = NutritionLookup(workspace)
    classifier = naming_classifier = load_best_classifier(workspace)
    if classifier_only:
        if not (model := models.load_current_model(workspace)):
            raise FoodcurateError("This project has no classifier yet. Run `foodcurate retrain`.")
        naming_classifier = load_classifier(workspace, model.number)
        classifier = classifier if classifier.is_ready else naming_classifier
    validate_is_ready(classifier)
    results = naming_results = run_classifier(workspace, classifier, sources)
    if naming_classifier.name != classifier.name:
        naming_results = run_classifier(workspace, naming_classifier, sources)
    rows: list[dict[str, Any]] = []
    uncertain_indices = []
    for source, portion, result, naming_result in zip(
        sources, parsed_portions, results, naming_results, strict=True
    ):
        row: dict[str, Any] = {"path": str(source) if isinstance(source, Path) else None}
        row |= {
            "label": None,
            "confidence": None,
            "top": [],
            "nutrition": None,
            "verdict": None,
            "note": None,
        }
        row |= {"model": naming_classifier.name, "error": None, "collected": False}
        if isinstance(result, BadPhotoError) or isinstance(naming_result, BadPhotoError):
            row["error"] = str(result if isinstance(result, BadPhotoError) else naming_result)
        else:
            label = classifier.labels[result.argmax()]
            row |= _build_label_fields(label, naming_result, naming_classifier, classifier_only)
            if label != JUNK and result.max() < MAX_COLLECTED_CONFIDENCE:
                uncertain_indices.append(len(rows))
        if row["verdict"] == DISH_VERDICT:
            class_nutrition = nutrition_lookup.get_class_nutrition(row["label"])
            row["nutrition"] = class_nutrition.get_nutrients(portion)
            row["note"] = None if row["nutrition"] else class_nutrition.describe_missing_data(portion)
        rows.append(row)
    if collect and uncertain_indices:
        from foodcurate.ingestion.collection import collect_photos

        outcomes = collect_photos(workspace, [sources[index] for index in uncertain_indices])
        for index, is_new in zip(uncertain_indices, outcomes, strict=True):
            rows[index]["collected"] = is_new
    return rows


def load_best_classifier(workspace: Workspace) -> Classifier:
    """Return the classifier that `predict` uses, after accounting for any label that is new to it."""
    with workspace.read() as catalog:
        last_annotated_index = labels.find_last_annotated_photo(catalog)
        curated_count = photos.load_totals(catalog).curated
    embedded_count = VectorFile(workspace, workspace.load_config().curate.embedder).read_shape()[0]
    # Only an uncurated photo with a label is worth the delay: a running crawl keeps adding unlabelled ones.
    if last_annotated_index >= min(curated_count, embedded_count):
        from foodcurate.workflows.curation import run_curation

        run_curation(workspace)
    suggester = load_suggester_classifier(workspace)
    model = reassess_current_model(workspace, suggester)
    return load_classifier(workspace, model.number) if model and model.predicts else suggester


def run_classifier(
    workspace: Workspace, classifier: Classifier, sources: Sequence[ImageInput]
) -> list[FloatArray | BadPhotoError]:
    """Return the probabilities over `classifier.labels` of each of `sources`, or its decoding error."""
    results = predict_images(classifier, load_encoder(workspace, classifier), sources)
    return list(create_progress_bar("Predicting", len(sources), iterable=results))


def _expand_input(value: ImageInput | str) -> Sequence[ImageInput]:
    """Return the image files of a path, or else `value` alone."""
    if not isinstance(value, str | os.PathLike):
        return [value]
    from foodcurate.ingestion.entries import iterate_visible_files

    path = Path(value).expanduser()
    if not path.exists():
        raise FoodcurateError(f"{path} does not exist. Give image files, or directories that contain some.")
    if not path.is_dir():
        return [path]
    image_paths = [file for file in iterate_visible_files(path) if file.suffix.lower() in IMAGE_SUFFIXES]
    if not image_paths:
        raise FoodcurateError(f"{path} holds no photo.")
    return image_paths


def _parse_portions(raw_portions: Sequence[str | float], photo_count: int) -> list[Portion]:
    portions = [Portion.parse(raw_portion) for raw_portion in raw_portions] or [Portion()]
    if len(portions) not in (1, photo_count):
        raise FoodcurateError(
            f"The portions ({len(portions)}) and the photos ({photo_count}) differ in number. "
            "Give one portion for all, or one for each photo in order."
        )
    return portions * photo_count if len(portions) == 1 else portions


def _build_label_fields(
    label: str, probabilities: FloatArray, classifier: Classifier, classifier_only: bool
) -> dict[str, Any]:
    """Return a row's `verdict` and `note` for `label`, and its `label`, `confidence` and `top`.

    `top` lists only classes. With `classifier_only`, their probabilities are renormalised, and the row's
    label is the top class whatever the verdict.
    """
    class_count = len(classifier.class_names)
    class_probabilities = probabilities[:class_count].astype(float)
    known_classes = classifier.known_labels[classifier.known_labels < class_count]
    if classifier_only and class_probabilities.any():
        class_probabilities /= class_probabilities.sum()
    top_classes = [
        {"label": classifier.class_names[index], "confidence": round(float(class_probabilities[index]), 4)}
        for index in known_classes[np.argsort(-class_probabilities[known_classes], kind="stable")][:TOP_K]
    ]
    verdict_label = label if top_classes or label == JUNK else OTHER_FOOD
    verdict = VERDICT_BY_REJECTION_LABEL.get(verdict_label, DISH_VERDICT)
    answer = {"label": verdict_label, "confidence": round(float(probabilities[class_count:].sum()), 4)}
    if top_classes and (classifier_only or verdict == DISH_VERDICT):
        answer = top_classes[0]
    return answer | {
        "top": top_classes,
        "verdict": verdict,
        "note": NOTE_BY_REJECTION_LABEL.get(verdict_label),
    }
