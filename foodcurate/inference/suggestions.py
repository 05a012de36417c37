"""Refits the suggester, and stores the most probable labels of a project's photos."""

from collections.abc import Iterator

import numpy as np

from foodcurate.core.arrays import IndexArray, get_top_k_indices
from foodcurate.core.config import Config
from foodcurate.inference.classifier import Classifier
from foodcurate.inference.embedding_dataset import EmbeddingDataset, load_embedding_dataset
from foodcurate.inference.model_selection import reassess_current_model
from foodcurate.inference.project_classifiers import load_suggester_classifier, refit_suggester_classifier
from foodcurate.inference.relabel_candidates import update_relabel_candidates
from foodcurate.inference.scoring import PhotoScorer
from foodcurate.inference.unknown_names import update_unknown_names
from foodcurate.storage import derived_state, photos, pipeline_state, suggestions
from foodcurate.storage.cache_keys import compute_model_fingerprint, compute_suggestion_cache_key
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.pipeline_state import PhotoTotals, ScoringCheckpoint
from foodcurate.storage.vectors import RowSubset
from foodcurate.storage.workspace import Workspace

TOP_K = 5
INCREMENTAL_THRESHOLD = 20_000  # Up to this many photos, it is fast enough to rescore all of them every time.
# Unlabelled photos change the fit little, so they cause a full rescore only after growth by this factor.
RESCORE_GROWTH_FACTOR = 1.25
# Short transactions let annotators' writes run between them.
PHOTOS_PER_COMMIT, MAX_PROBABILITIES_PER_COMMIT = 50_000, 20_000_000


def refresh_suggestions(workspace: Workspace) -> None:
    """Store a suggestion for every curated photo, unless no input has changed since the last call."""
    with workspace.acquire_lock("refit", quiet=True):
        config = workspace.load_config()
        with workspace.read() as catalog:
            cache_key, totals = compute_suggestion_cache_key(catalog, config), photos.load_totals(catalog)
            if cache_key == pipeline_state.SUGGESTION_CACHE_KEY.load(catalog) or not totals.curated:
                return
            stale_indices, checkpoint = _find_stale_photos(catalog, config, totals)
        update_relabel_candidates(workspace)
        suggester, dataset, fitted_suggester = refit_suggester_classifier(workspace)
        update_unknown_names(workspace, dataset, fitted_suggester)
        reassess_current_model(workspace, suggester, cached_only=True)
        if suggester.is_ready:
            for table in _build_suggestion_tables(workspace, dataset, suggester, stale_indices):
                with workspace.write() as catalog:
                    suggestions.replace_suggestions(catalog, table)
                    derived_state.invalidate_suggestions(catalog)  # Until the last batch, two fits are mixed.
        with workspace.write() as catalog:
            if not suggester.is_ready:
                suggestions.clear_suggestions(catalog)
            if len(dataset.embeddings) == totals.curated == photos.load_totals(catalog).curated:
                derived_state.record_suggestions(catalog, cache_key, checkpoint)
            else:
                derived_state.invalidate_suggestions(catalog)


def update_suggestions(workspace: Workspace, photo_indices: IndexArray) -> None:
    """Store new suggestions for `photo_indices`, which the promoted model has just scored, with no refit."""
    with workspace.acquire_lock("refit", quiet=True):
        suggester, dataset = load_suggester_classifier(workspace), load_embedding_dataset(workspace)
        if not suggester.is_ready or suggester.class_names != dataset.classes.names:
            return
        reassess_current_model(workspace, suggester, cached_only=True)
        for table in _build_suggestion_tables(workspace, dataset, suggester, photo_indices):
            with workspace.write() as catalog:
                suggestions.replace_suggestions(catalog, table)


def _find_stale_photos(
    catalog: Catalog, config: Config, totals: PhotoTotals
) -> tuple[IndexArray, ScoringCheckpoint]:
    """Return the indices of the photos to score, and the checkpoint to record once they are scored."""
    fingerprint = compute_model_fingerprint(catalog, config)
    checkpoint = pipeline_state.SCORING_CHECKPOINT.load(catalog)
    if (
        checkpoint
        and checkpoint.model_fingerprint == fingerprint
        and INCREMENTAL_THRESHOLD < totals.curated <= RESCORE_GROWTH_FACTOR * checkpoint.pool_size
    ):
        changed_indices = photos.find_changed_photos(catalog, checkpoint.totals)
        return changed_indices, ScoringCheckpoint(fingerprint, checkpoint.pool_size, totals)
    return np.arange(totals.curated), ScoringCheckpoint(fingerprint, totals.curated, totals)


def _build_suggestion_tables(
    workspace: Workspace, dataset: EmbeddingDataset, suggester: Classifier, photo_indices: IndexArray
) -> Iterator[object]:
    """Yield the suggestions of `photo_indices`, as an Arrow table for each transaction."""
    scorer, labels = PhotoScorer(workspace, dataset, suggester.head), dataset.labels
    photo_indices = photo_indices[photo_indices < len(dataset.embeddings)]
    batch_size = min(PHOTOS_PER_COMMIT, MAX_PROBABILITIES_PER_COMMIT // len(labels))
    for start in range(0, len(photo_indices), batch_size):
        batch = photo_indices[start : start + batch_size]
        probabilities = scorer.predict_probabilities(batch)
        is_out_of_distribution = suggester.detector.compute_log_odds(RowSubset(dataset.embeddings, batch)) > 0
        top_labels = get_top_k_indices(probabilities, TOP_K)
        yield suggestions.build_suggestion_table(
            batch, labels, top_labels, probabilities.max(axis=1), is_out_of_distribution
        )
