"""Updates duplicate groups from the stored links, and moves linked photos to one split to prevent leakage."""

from collections.abc import Sequence

import numpy as np

from foodcurate.core.arrays import IndexArray
from foodcurate.curation import groups
from foodcurate.curation.split_resolution import resolve_splits
from foodcurate.storage import curation, derived_state, overrides, photos, pipeline_state
from foodcurate.storage.catalog import Catalog
from foodcurate.storage.pipeline_state import PhotoTotals
from foodcurate.storage.workspace import Workspace


def regroup_photos(
    workspace: Workspace, photo_count: int, allowed_junk_reasons: Sequence[str], *, complete: bool
) -> None:
    """Update splits and canonical photos, and record the first `photo_count` photos as curated.

    `complete` also finalises their splits. This is one transaction, so that a concurrent retrain cannot
    read a photo whose split is about to change.
    """
    with workspace.write() as catalog:
        grouped_totals = None
        if pipeline_state.KEPT_JUNK_REASONS.load(catalog) == list(allowed_junk_reasons):
            grouped_totals = pipeline_state.GROUPED_TOTALS.load(catalog)
        pipeline_state.KEPT_JUNK_REASONS.save(catalog, list(allowed_junk_reasons))
        _resolve_split_leaks(catalog, photo_count)
        changed_indices = photos.find_changed_photos(catalog, grouped_totals or PhotoTotals(0, 0, 0))
        _update_canonical_photos(catalog, changed_indices)
        pipeline_state.CURATED_COUNT.save(catalog, photo_count)
        derived_state.record_grouping(catalog, photos.load_totals(catalog))
        if complete:
            pipeline_state.FINALISED_COUNT.save(catalog, photo_count)


def regroup_overridden_photos(catalog: Catalog, photo_indices: Sequence[int]) -> None:
    """Update the groups of `photo_indices`. Clusters and suggestions are updated by the next curation run."""
    if photo_indices:
        _resolve_split_leaks(catalog, photos.load_totals(catalog).curated)
        member_indices = overrides.expand_to_duplicate_groups(catalog, photo_indices)
        _update_canonical_photos(catalog, np.array(member_indices, np.intp))
        derived_state.record_override(catalog)


def _resolve_split_leaks(catalog: Catalog, photo_count: int) -> None:
    """Resolve the splits below `photo_count`, and update the groups of the photos whose `is_leak` changed."""
    if changed_indices := resolve_splits(catalog, photo_count):
        _update_canonical_photos(catalog, np.array(changed_indices, np.intp))
        derived_state.invalidate_suggestions(catalog)


def _update_canonical_photos(catalog: Catalog, changed_indices: IndexArray) -> None:
    """Choose canonical photos again, only in the duplicate groups that contain `changed_indices`."""
    duplicate_pairs = curation.load_duplicate_pairs(catalog)
    member_indices = np.unique(groups.select_reachable_edges(duplicate_pairs, changed_indices))
    canonical_photos = groups.choose_canonical_photos(
        curation.load_links(catalog, member_indices), curation.load_group_members(catalog, member_indices)
    )
    curation.save_canonical_photos(catalog, canonical_photos, np.union1d(changed_indices, member_indices))
