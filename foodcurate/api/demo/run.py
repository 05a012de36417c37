"""`foodcurate demo`: crawl, curate, label by script and retrain, in a new project."""

from collections import Counter
from itertools import count, zip_longest
from pathlib import Path
from typing import TYPE_CHECKING

from foodcurate.api.demo.site import Recipe, serve_recipes
from foodcurate.api.demo.synthetic_images import DISHES, draw_dish
from foodcurate.core.classes import RESERVED_LABELS, normalise_name
from foodcurate.core.config import ClassEntry, Config, CurateSettings, TrainSettings
from foodcurate.core.errors import BadPhotoError, FoodcurateError
from foodcurate.core.images import IMAGE_SUFFIXES, decode_image, encode_jpeg, read_image_bytes
from foodcurate.core.presets import load_presets
from foodcurate.core.progress import log_message
from foodcurate.core.splits import TRAIN
from foodcurate.ingestion.directory_layout import infer_label
from foodcurate.ingestion.entries import iterate_visible_files
from foodcurate.storage import photos
from foodcurate.storage.workspace import Workspace
from foodcurate.training.readiness import MIN_LABELS_PER_CLASS, find_trainable_classes
from foodcurate.workflows.summaries.crawling import format_crawl_summary
from foodcurate.workflows.summaries.curation import format_curation_summary
from foodcurate.workflows.summaries.training import format_retrain_summary

if TYPE_CHECKING:
    from foodcurate.api.project import Project

IMAGES_PER_CLASS = 60
DUPLICATES_PER_CLASS = 2
MAX_USER_PHOTOS = 400
LABELLED_FRACTION = 0.35  # Of each class's training photos. The others are left to label in the UI.
EPOCH_COUNT = 2
SYNTHETIC_NOTICE = "These pictures are drawn by foodcurate's own code. They are not photos of real food."
DEFAULT_TITLE = "Recipe"


def run_demo(project_type: type[Project], project_directory: Path, photo_directory: Path | None) -> Project:
    """Run the pipeline on `photo_directory`, or on synthetic images if it is None, and return the project."""
    if photo_directory:
        recipes, class_names = _load_user_recipes(photo_directory)
        description = f"A demo of foodcurate, on the photos in {photo_directory.name}."
    else:
        recipes, class_names, description = _generate_synthetic_recipes(), list(DISHES), SYNTHETIC_NOTICE
    config = Config(
        description=description,
        classes=dict.fromkeys(class_names, ClassEntry()) or load_presets()["food-101"].classes,
        curate=CurateSettings(keep=[] if photo_directory else ["drawing"]),
        train=TrainSettings(epochs=EPOCH_COUNT),
    )
    workspace = Workspace.create(_find_unused_directory(project_directory), config)
    project = project_type(workspace.project_directory)
    log_message(f"The demo project is {project.root}. {config.description}")

    log_message("\n1/4 Crawling a recipe site that is served on this machine")
    attribution = {} if photo_directory else {"author": "foodcurate demo", "licence": "CC0-1.0"}
    with serve_recipes(recipes, notice=config.description, **attribution) as url:
        log_message(format_crawl_summary(project.crawl("recipes", urls=[url], delay=0)))
    log_message("\n2/4 Curating")
    log_message(format_curation_summary(project.curate()))
    log_message("\n3/4 Labelling some by script, in place of an annotator")
    labels = _choose_scripted_labels(workspace, from_titles=bool(class_names))
    label_count = project.label(labels, annotator="demo script", scripted=True)
    log_message(f"Recorded {label_count} labels as scripted.")
    log_message("\n4/4 Retraining and exporting")
    splits = {row["id"]: row["split"] for row in project.list()}
    training_counts = Counter(label for photo_id, label in labels.items() if splits[photo_id] == TRAIN)
    if find_trainable_classes(training_counts):
        log_message(format_retrain_summary(project.retrain()))
    else:
        log_message(
            f"Skipped: training needs two dishes with {MIN_LABELS_PER_CLASS} photos each, "
            "besides those held out."
        )
    return project


def _find_unused_directory(directory: Path) -> Path:
    """Return the first empty one of `directory`, `directory`-2... An earlier demo may hold user labels."""
    directory = directory.expanduser().resolve()
    paths = (
        directory.with_name(f"{directory.name}-{number}") if number > 1 else directory for number in count(1)
    )
    return next(path for path in paths if not path.exists() or (path.is_dir() and not any(path.iterdir())))


def _generate_synthetic_recipes() -> list[Recipe]:
    recipes = []
    for dish in DISHES:
        title = normalise_name(dish).capitalize()
        images = [draw_dish(dish, seed) for seed in range(IMAGES_PER_CLASS)]
        images += [image.resize((224, 224)) for image in images[:DUPLICATES_PER_CLASS]]
        recipes += [Recipe(title, encode_jpeg(image, quality=90)) for image in images]
    return recipes


def _load_user_recipes(photo_directory: Path) -> tuple[list[Recipe], list[str]]:
    """Return recipes titled by subdirectory, and those titles as class names if there are two or more."""
    photo_directory = photo_directory.expanduser()
    if not photo_directory.is_dir():
        raise FoodcurateError(f"{photo_directory} is not a folder. Name one that holds photos.")
    titled_paths = _interleave_photos_by_class(photo_directory)
    if len(titled_paths) > MAX_USER_PHOTOS:
        log_message(
            f"The demo takes {MAX_USER_PHOTOS} of {len(titled_paths):,} photos; "
            "`foodcurate import` takes all."
        )
    recipes = []
    for title, path in titled_paths[:MAX_USER_PHOTOS]:
        try:
            decode_image(data := read_image_bytes(path), min_size=1)
            recipes.append(Recipe(title, data))
        except BadPhotoError as error:
            log_message(f"Skipped {path}: {error}.")
    if not recipes:
        raise FoodcurateError(f"Found no usable photo in {photo_directory}.")
    reserved_names = {
        normalise_name(name) for label, aliases in RESERVED_LABELS.items() for name in (label, *aliases)
    }
    titles = {recipe.title for recipe in recipes if normalise_name(recipe.title) not in reserved_names}
    class_names = sorted(titles - {DEFAULT_TITLE})
    return recipes, class_names if len(class_names) > 1 else []


def _interleave_photos_by_class(photo_directory: Path) -> list[tuple[str, Path]]:
    """Return (title, path) pairs in round-robin order of class. A class is titled by its first spelling."""
    photos_by_class: dict[str, list[tuple[str, Path]]] = {}
    for path in iterate_visible_files(photo_directory):
        if path.suffix.lower() in IMAGE_SUFFIXES:
            title = infer_label(path.relative_to(photo_directory).parts[:-1]) or DEFAULT_TITLE
            class_photos = photos_by_class.setdefault(normalise_name(title), [])
            class_photos.append((class_photos[0][0] if class_photos else title, path))
    return [pair for pairs in zip_longest(*photos_by_class.values()) for pair in pairs if pair]


def _choose_scripted_labels(workspace: Workspace, *, from_titles: bool) -> dict[str, str]:
    """Return labels by photo id: the page titles if `from_titles`, else suggestions for training photos."""
    classes = workspace.load_config().class_list
    with workspace.read() as catalog:
        photo_indices = range(photos.load_totals(catalog).photos)
        rows = photos.load_listing_rows(catalog, photo_indices)
        titles = dict(photos.load_captions(catalog, photo_indices))
    labels: dict[str, str] = {}
    training_ids_by_label: dict[str, list[str]] = {}
    for photo_index, row in sorted(enumerate(rows), key=lambda item: item[1]["id"]):
        label = classes.find_label(titles.get(photo_index, "")) if from_titles else row["suggestion"]
        if row["state"] != "active" or label not in classes.names:
            continue
        if row["split"] == TRAIN:
            training_ids_by_label.setdefault(label, []).append(row["id"])
        elif from_titles:
            labels[row["id"]] = label
    for label, photo_ids in training_ids_by_label.items():
        label_count = max(MIN_LABELS_PER_CLASS, round(LABELLED_FRACTION * len(photo_ids)))
        labels |= dict.fromkeys(photo_ids[:label_count], label)
    return labels
