"""Records and invalidates the state that says which groups and suggestions are up to date."""

from foodcurate.storage import pipeline_state
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.pipeline_state import PhotoTotals, ScoringCheckpoint


def record_grouping(catalog: Catalog, totals: PhotoTotals) -> None:
    """Record that duplicate groups cover the photos and origins counted in `totals`."""
    pipeline_state.GROUPED_TOTALS.save(catalog, totals)


def record_curation(catalog: Catalog, cache_key: list[object]) -> None:
    """Record that curation has finished on the inputs that `cache_key` identifies."""
    pipeline_state.CURATION_CACHE_KEY.save(catalog, cache_key)


def record_suggestions(catalog: Catalog, cache_key: str | None, checkpoint: ScoringCheckpoint | None) -> None:
    """Record the `cache_key` of the stored suggestions, and the `checkpoint` for incremental scoring."""
    pipeline_state.SUGGESTION_CACHE_KEY.save(catalog, cache_key)
    pipeline_state.SCORING_CHECKPOINT.save(catalog, checkpoint)


def record_override(catalog: Catalog) -> None:
    """Change the cache keys of curation and suggestions, so that even a run in progress ends stale."""
    pipeline_state.OVERRIDE_COUNT.save(catalog, pipeline_state.OVERRIDE_COUNT.load(catalog) + 1)


def invalidate_suggestions(catalog: Catalog) -> None:
    """Make the next refresh score every photo."""
    record_suggestions(catalog, None, None)


def invalidate_derived_state(catalog: Catalog) -> None:
    """Make the next curation regroup and score every photo, not only the new ones."""
    pipeline_state.CURATION_CACHE_KEY.save(catalog, None)
    pipeline_state.GROUPED_TOTALS.save(catalog, None)
    invalidate_suggestions(catalog)
