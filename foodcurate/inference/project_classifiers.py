"""Loads a project's classifiers: the suggester's, a trained model's, or the one that `predict` uses."""

import hashlib
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from foodcurate.core.classes import ClassList
from foodcurate.core.errors import DiskError, FoodcurateError
from foodcurate.core.files import write_atomic
from foodcurate.core.version import __version__
from foodcurate.curation.junk_prompts import build_junk_prompts
from foodcurate.inference.classifier import Classifier
from foodcurate.storage import class_registry, models
from foodcurate.storage.cache_keys import compute_suggestion_cache_key
from foodcurate.storage.vectors import VectorFile
from foodcurate.storage.workspace import Workspace

if TYPE_CHECKING:
    from foodcurate.inference.embedding_dataset import EmbeddingDataset
    from foodcurate.inference.suggester import Suggester

CLASSIFIER_FILE = "classifier.npz"


def load_classifier(workspace: Workspace, model_number: int | None = None) -> Classifier:
    """Return the classifier of `model_number`, or else the one that `predict` uses, over today's classes."""
    if model_number is None and (model := models.load_current_model(workspace)) and model.predicts:
        model_number = model.number
    if model_number is None:
        return load_suggester_classifier(workspace)
    if classifier := load_saved_model_classifier(workspace, model_number):
        return classifier
    from foodcurate.inference.model_classifier import fit_model_classifier

    classifier = fit_model_classifier(workspace, model_number)
    _save_classifier(workspace.get_model_directory(model_number) / CLASSIFIER_FILE, classifier)
    return _apply_current_settings(workspace, classifier)


def load_saved_model_classifier(workspace: Workspace, model_number: int) -> Classifier | None:
    """Return the classifier of `model_number` over today's classes, or None if it has yet to be fitted."""
    classifier = _read_classifier(workspace.get_model_directory(model_number) / CLASSIFIER_FILE)
    return classifier and _apply_current_settings(workspace, classifier)


def load_suggester_classifier(workspace: Workspace) -> Classifier:
    """Return the suggester's classifier. It is refitted only if a label, a photo or a setting has changed."""
    return _read_classifier(_get_suggester_path(workspace)) or refit_suggester_classifier(workspace)[0]


def refit_suggester_classifier(workspace: Workspace) -> tuple[Classifier, EmbeddingDataset, Suggester]:
    """Fit and save the suggester's classifier on the current labels, and return it with its inputs."""
    from foodcurate.inference.embedding_dataset import load_embedding_dataset

    path = _get_suggester_path(workspace)  # Before the labels are read, so that a new one makes it stale.
    dataset = load_embedding_dataset(workspace)
    suggester = dataset.fit_suggester()
    classifier = build_suggester_classifier(workspace, dataset, suggester)
    with suppress(OSError):
        for stale_path in path.parent.glob(f"*.{CLASSIFIER_FILE}"):
            stale_path.unlink()
    _save_classifier(path, classifier)
    return classifier, dataset, suggester


def build_suggester_classifier(
    workspace: Workspace, dataset: EmbeddingDataset, suggester: Suggester
) -> Classifier:
    """Return `suggester`, fitted on `dataset`, as a classifier with the settings of `workspace`."""
    settings = workspace.load_config().curate
    return Classifier(
        encoder_kind="embedder",
        embedder=settings.embedder,
        model_number=None,
        class_ids=list(_load_class_ids(workspace, dataset.classes).values()),
        class_names=list(dataset.classes.names),
        training_label_count=len(dataset.targets),
        kept_junk_reasons=list(settings.keep),
        head=suggester.head,
        detector=suggester.detector,
        junk_prompts=build_junk_prompts(settings.embedder, dataset.classes),
    )


def validate_is_ready(classifier: Classifier) -> None:
    """Raise `FoodcurateError` if `classifier` is a suggester with neither class names nor labels to go on."""
    if classifier.model_number is None and not classifier.is_ready:
        raise FoodcurateError(
            "This embedder cannot read class names. Label two classes in `foodcurate ui` first."
        )


def _apply_current_settings(workspace: Workspace, classifier: Classifier) -> Classifier:
    config = workspace.load_config()
    with workspace.read() as catalog:
        current_names = class_registry.load_current_names(catalog)
    classifier = classifier.map_classes(current_names, _load_class_ids(workspace, config.class_list))
    return replace(classifier, kept_junk_reasons=list(config.curate.keep))


def _load_class_ids(workspace: Workspace, classes: ClassList) -> dict[str, int]:
    """Return the id of each of `classes`, in order. It is -1 if a read-only catalog lacks the class."""
    with workspace.read() as catalog:
        class_ids = class_registry.load_class_ids(catalog)
    return {name: class_ids.get(name, -1) for name in classes.names}


def _get_suggester_path(workspace: Workspace) -> Path:
    """Return a path named after the fit's inputs. `forget` deletes its directory."""
    config = workspace.load_config()
    with workspace.read() as catalog:
        inputs = compute_suggestion_cache_key(catalog, config), config.curate.keep, __version__
    digest = hashlib.sha256(repr(inputs).encode()).hexdigest()[:16]
    return VectorFile(workspace, config.curate.embedder).derived_directory / f"{digest}.{CLASSIFIER_FILE}"


def _read_classifier(path: Path) -> Classifier | None:
    """Return the classifier at `path`, or None if it is missing or damaged, since it can be fitted again."""
    with suppress(FileNotFoundError, BadZipFile, EOFError, KeyError, ValueError):
        return Classifier.deserialise(path.read_bytes())
    return None


def _save_classifier(path: Path, classifier: Classifier) -> None:
    with suppress(DiskError, FileNotFoundError):  # A read-only project still predicts.
        write_atomic(path, classifier.serialise(), durable=False)
