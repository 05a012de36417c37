"""Incremental curation: embedding, duplicate and junk detection, clustering and suggestions."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from foodcurate.core.display import Displayable
from foodcurate.core.label_check import LabelCheck
from foodcurate.curation.clustering import update_clusters
from foodcurate.curation.detection import detect_duplicates_and_junk
from foodcurate.curation.layout_descriptor import LayoutEncoder
from foodcurate.curation.regrouping import regroup_photos
from foodcurate.export.legacy_versions import adopt_legacy_versions
from foodcurate.inference.relabel_candidates import update_relabel_candidates
from foodcurate.inference.suggestions import refresh_suggestions
from foodcurate.models.embedders import load_embedder
from foodcurate.models.vector_cache import (
    EncodeFunction,
    encode_missing_photos,
    encode_stored_photos,
    reencode_photos,
)
from foodcurate.storage import (
    blobs,
    curation,
    derived_state,
    label_checks,
    labels,
    photos,
    pipeline_state,
    splits,
)
from foodcurate.storage.cache_keys import compute_curation_cache_key, is_curated
from foodcurate.storage.pipeline_state import PhotoTotals
from foodcurate.storage.vectors import LAYOUT_MODEL_NAME, VectorFile
from foodcurate.storage.workspace import Workspace

FIRST_BATCH_SIZE = 256
MAX_BATCH_SIZE = 8_192
MAX_SMALL_BACKLOG = 500  # Photos. About a minute of embedding on two cores.


@dataclass(frozen=True)
class CurationResult(Displayable):
    """How many photos one run embedded, and the project's counts afterwards."""

    embedded: int
    active: int
    duplicates: int
    rejected: dict[str, int]  # Photo counts by reason.
    clusters: int
    disputed_junk: int  # Active photos whose imported label contradicts a junk detection.
    split_changes: dict[str, int]  # Photos that have moved or leak, by reason.
    unknown_names: list[str]  # Classes whose names the embedder does not seem to know.
    label_check: (
        LabelCheck | None
    )  # None unless labels were imported since the last check, or some look wrong.


def curate_project(workspace: Workspace, *, cluster_address: str | None = None) -> CurationResult:
    """Curate every photo and return the counts. The Ray cluster at `cluster_address`, if any, embeds."""
    if cluster_address is None:
        embedded_count = run_curation(workspace)
    else:
        from foodcurate.workflows.ray_cluster.connection import connect_to_cluster
        from foodcurate.workflows.ray_cluster.embedding import encode_on_cluster

        with connect_to_cluster(cluster_address, workspace.project_directory):
            embedded_count = run_curation(workspace, encode=encode_on_cluster)
    label_check = update_label_check(workspace)
    with workspace.read() as catalog:
        return CurationResult(
            embedded_count,
            **curation.load_curation_summary(catalog),
            split_changes=splits.count_split_changes(catalog),
            unknown_names=pipeline_state.UNKNOWN_NAMES.load(catalog),
            label_check=label_check,
        )


def update_label_check(workspace: Workspace) -> LabelCheck | None:
    """Check the training labels if any were imported since the last check, and return how many look wrong."""
    with workspace.read() as catalog:
        if not label_checks.is_check_pending(catalog):
            return label_checks.load_label_check(catalog)
        log_length, totals = labels.get_log_length(catalog), photos.load_totals(catalog)
    if totals.curated < totals.photos:
        return LabelCheck(None)
    from foodcurate.inference.label_issues import find_likely_wrong_labels  # Imports scikit-learn.

    photo_indices = find_likely_wrong_labels(workspace)
    with workspace.write() as catalog:
        label_checks.save_label_check(catalog, log_length, photo_indices or [])
    return None if photo_indices is None else LabelCheck(len(photo_indices))


def curate_small_backlog(workspace: Workspace) -> bool:
    """Run curation if at most `MAX_SMALL_BACKLOG` photos await it, and return whether it ran."""
    with workspace.read() as catalog:
        totals = photos.load_totals(catalog)
    if is_small := totals.photos - _count_curated_photos(workspace, totals) <= MAX_SMALL_BACKLOG:
        run_curation(workspace)
    return is_small


def run_curation(
    workspace: Workspace, max_new_photos: int | None = None, encode: EncodeFunction = encode_stored_photos
) -> int:
    """Rerun each stale step, refresh the suggestions, and return how many photos `encode` embedded.

    Photos beyond `max_new_photos` are left for the next call. Each step records its own progress.
    """
    with workspace.acquire_lock("curation", quiet=max_new_photos is not None):
        adopt_legacy_versions(workspace)  # Exported splits must be fixed before any photo moves.
        config = workspace.load_config()
        embedding_file = VectorFile(workspace, config.curate.embedder)
        layout_file = VectorFile(workspace, LAYOUT_MODEL_NAME)
        load_encoder = partial(load_embedder, config.curate.embedder)
        if repaired_photos := _find_repaired_photos(workspace):
            reencode_photos(embedding_file, load_encoder, repaired_photos)
            reencode_photos(layout_file, LayoutEncoder, repaired_photos)
            with workspace.write() as catalog:
                curation.mark_for_reanalysis(catalog, list(repaired_photos))

        with workspace.read() as catalog:
            cache_key = compute_curation_cache_key(catalog, config)
            is_stale = cache_key != pipeline_state.CURATION_CACHE_KEY.load(catalog)
            totals = photos.load_totals(catalog)
        photo_count = totals.photos
        if max_new_photos is not None:
            photo_count = min(photo_count, embedding_file.read_shape()[0] + max_new_photos)
        is_complete = photo_count == totals.photos
        is_stale |= photo_count < totals.curated  # A photo whose vector was deleted is no longer curated.

        embedded_count = encode_missing_photos(embedding_file, load_encoder, photo_count, "Embedding", encode)
        if is_stale and photo_count:
            encode_missing_photos(layout_file, LayoutEncoder, photo_count, "Indexing layouts")
            detect_duplicates_and_junk(workspace, embedding_file, layout_file, photo_count)
            regroup_photos(workspace, photo_count, config.curate.keep, complete=is_complete)
            update_clusters(embedding_file, photo_count)
            with workspace.write() as catalog:
                if pipeline_state.GROUPED_TOTALS.load(catalog):  # None if invalidated since the regrouping.
                    derived_state.record_curation(catalog, cache_key if is_complete else [photo_count])
    refresh_suggestions(workspace)
    return embedded_count


def curate_first_batch(workspace: Workspace) -> None:
    """Curate up to `FIRST_BATCH_SIZE` photos, so that labelling can start."""
    with workspace.read() as catalog:
        totals = photos.load_totals(catalog)
    if _count_curated_photos(workspace, totals) < FIRST_BATCH_SIZE:
        run_curation(workspace, max_new_photos=FIRST_BATCH_SIZE)
    update_relabel_candidates(workspace)


def curate_in_batches(workspace: Workspace) -> Iterator[None]:
    """Curate the remaining photos, and yield after each batch.

    The batch size doubles up to `MAX_BATCH_SIZE`, so annotators get photos early and regrouping is rare.
    """
    config = workspace.load_config()
    with workspace.read() as catalog:
        is_up_to_date = is_curated(catalog, config)
        totals = photos.load_totals(catalog)
    has_pending_photos = not is_up_to_date or _count_curated_photos(workspace, totals) < totals.photos
    batch_size = FIRST_BATCH_SIZE
    while has_pending_photos:
        has_pending_photos = run_curation(workspace, max_new_photos=batch_size) == batch_size
        yield
        batch_size = min(2 * batch_size, MAX_BATCH_SIZE)


def _count_curated_photos(workspace: Workspace, totals: PhotoTotals) -> int:
    """Return `totals.curated`, or 0 if any curated photo has no stored embedding."""
    embedded_count = VectorFile(workspace, workspace.load_config().curate.embedder).read_shape()[0]
    return totals.curated if embedded_count >= totals.curated else 0


def _find_repaired_photos(workspace: Workspace) -> dict[int, str]:
    """Return the ids, by photo index, of photos that are marked unreadable but whose originals are intact."""
    with workspace.read() as catalog:
        unreadable_photos = curation.find_unreadable_photos(catalog)
    return {
        photo_index: photo_id
        for photo_index, photo_id in unreadable_photos.items()
        if blobs.is_original_intact(workspace, photo_id)
    }
