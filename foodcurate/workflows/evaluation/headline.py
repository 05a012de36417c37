"""The figures that `status` and the Progress tab lead with. They never run a network."""

from contextlib import suppress
from dataclasses import dataclass

from pydantic import TypeAdapter

from foodcurate.core.errors import DiskError
from foodcurate.core.files import write_atomic
from foodcurate.core.metrics import Accuracy, FrozenBenchmark, compute_accuracy
from foodcurate.core.splits import TEST
from foodcurate.core.version import __version__
from foodcurate.labelling.advice import LabellingAdvice
from foodcurate.storage import models, releases
from foodcurate.storage.cache_keys import compute_suggestion_cache_key
from foodcurate.storage.vectors import VectorFile
from foodcurate.storage.workspace import Workspace

CACHE_FILE = "figures.json"


@dataclass(frozen=True)
class Headline:
    """The test accuracy of `model`, which `predict` uses. The field names are keys of `--json`."""

    model: str
    test: Accuracy | None  # None if no test photo of a class is scored.
    scripted: int  # Test labels that a program made.
    unscored: int  # Labelled test photos that a trained model has not encoded yet.
    frozen: FrozenBenchmark | None


def load_figures(workspace: Workspace, split_counts: object) -> tuple[Headline, LabellingAdvice | None]:
    """Return the headline and the advice. They take several fits, so they are cached.

    `split_counts` are the project's photo counts by split, which are part of the cache key.
    """
    config, current_model = workspace.load_config(), models.load_current_model(workspace)
    with workspace.read() as catalog:
        inputs = compute_suggestion_cache_key(catalog, config), releases.load_releases(catalog)
    cache_key = repr((__version__, inputs, split_counts, config.curate.keep, current_model))
    path = VectorFile(workspace, config.curate.embedder).derived_directory / CACHE_FILE
    adapter = TypeAdapter(tuple[str, Headline, LabellingAdvice | None])
    with suppress(OSError, ValueError):
        stored_key, headline, advice = adapter.validate_json(path.read_bytes())
        if stored_key == cache_key:
            return _compute_headline(workspace) if headline.unscored else headline, advice
    from foodcurate.labelling.learning_curve import LearningCurve

    headline, advice = _compute_headline(workspace), LearningCurve(workspace).compute_advice()
    with suppress(DiskError, OSError):  # A read-only project still has a status.
        write_atomic(path, adapter.dump_json((cache_key, headline, advice)), durable=False)
    return headline, advice


def _compute_headline(workspace: Workspace) -> Headline:
    """Return the test figures of the model that `predict` uses, from the stored vectors."""
    from foodcurate.inference import model_selection, project_classifiers
    from foodcurate.workflows.evaluation.frozen import compute_frozen_benchmark
    from foodcurate.workflows.evaluation.held_out import HeldOutSplit

    classifier = project_classifiers.load_suggester_classifier(workspace)
    model = model_selection.reassess_current_model(workspace, classifier, cached_only=True)
    test_split = HeldOutSplit(workspace, TEST)
    if model and model.predicts:
        if not (saved_classifier := project_classifiers.load_saved_model_classifier(workspace, model.number)):
            return Headline(f"model {model.number}", None, 0, len(test_split.photo_indices), None)
        classifier = saved_classifier
    scores = test_split.score_classifier(classifier, cached_only=True)
    return Headline(
        scores.model,
        compute_accuracy(scores.is_correct),
        test_split.scripted_count,
        len(test_split.photo_indices) - len(scores.photo_ids) if classifier.model_number else 0,
        compute_frozen_benchmark(workspace, scores),
    )
