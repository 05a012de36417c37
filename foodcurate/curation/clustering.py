"""Spherical k-means with about sqrt(n) clusters, updated incrementally in large projects."""

import io
from pathlib import Path

import faiss
import numpy as np

from foodcurate.core.arrays import FloatArray
from foodcurate.core.files import write_atomic
from foodcurate.models.neighbours import VectorRows, find_nearest_neighbours, to_float32
from foodcurate.storage import curation, pipeline_state
from foodcurate.storage.pipeline_state import ClusteringCheckpoint
from foodcurate.storage.vectors import RowSubset, VectorFile

SAMPLES_PER_CLUSTER, MAX_SAMPLE_SIZE = 64, 32_768
INCREMENTAL_THRESHOLD = 5_000  # Up to this many photos, k-means is fast enough to rerun every time.
REFIT_GROWTH_FACTOR = 1.25  # A larger project is clustered again once it has grown by this factor.
NEW_PHOTOS_PER_CENTROID = 20
MIN_NEW_CLUSTER_SIZE = 10
MAX_DISTANCE_RATIO = 0.75  # Well below 1, since any centroid is nearer to the photos that it was fitted on.


def update_clusters(embedding_file: VectorFile, photo_count: int) -> None:
    """Assign a cluster to each active photo among the first `photo_count`."""
    workspace, embedder_key = embedding_file.workspace, embedding_file.directory.name
    centroids_path = embedding_file.derived_directory / "centres.npy"
    with workspace.read() as catalog:
        photo_indices, cluster_ids = curation.load_active_clusters(catalog, photo_count)
        checkpoint = pipeline_state.CLUSTERING_CHECKPOINT.load(catalog)
    embeddings, centroids = embedding_file.read_vectors(), None
    if (
        checkpoint
        and checkpoint.embedder_key == embedder_key
        and INCREMENTAL_THRESHOLD < photo_count <= REFIT_GROWTH_FACTOR * checkpoint.photo_count
    ):
        centroids = _load_centroids(centroids_path)
    if centroids is None or not len(centroids):
        with workspace.write() as catalog:
            # The stored cluster ids will not match the new centroids.
            pipeline_state.CLUSTERING_CHECKPOINT.save(catalog, None)
        centroids = fit_centroids(RowSubset(embeddings, photo_indices), round(len(photo_indices) ** 0.5))
        checkpoint = ClusteringCheckpoint(embedder_key, photo_count)
    else:
        photo_indices = photo_indices[cluster_ids < 0]
        novel_centroids = fit_novel_centroids(RowSubset(embeddings, photo_indices), centroids)
        centroids = np.vstack([centroids, novel_centroids])
    cluster_ids = find_nearest_neighbours(RowSubset(embeddings, photo_indices), centroids, 1)[1][:, 0]
    np.save(buffer := io.BytesIO(), centroids)
    write_atomic(centroids_path, buffer.getvalue())
    with workspace.write() as catalog:
        curation.save_clusters(catalog, photo_indices, cluster_ids, photo_count)
        pipeline_state.CLUSTERING_CHECKPOINT.save(catalog, checkpoint)


def fit_centroids(embeddings: VectorRows, cluster_count: int) -> FloatArray:
    """Return `cluster_count` spherical k-means centroids, fitted on a sample of `embeddings`."""
    sample_size = min(MAX_SAMPLE_SIZE, max(cluster_count, 1) * SAMPLES_PER_CLUSTER)
    sample_indices = np.sort(np.random.default_rng(0).permutation(len(embeddings))[:sample_size])
    sample = to_float32(embeddings[sample_indices])
    if cluster_count < 2:
        return sample[:1]
    kmeans = faiss.Kmeans(
        sample.shape[1], cluster_count, niter=20, spherical=True, seed=0, min_points_per_centroid=1
    )
    kmeans.train(sample)
    return np.asarray(kmeans.centroids)


def fit_novel_centroids(new_embeddings: VectorRows, centroids: FloatArray) -> FloatArray:
    """Return centroids for groups of `new_embeddings` that are far from all existing `centroids`.

    Without them, the photos of a new dish would be absorbed by existing clusters.
    """
    cluster_count = min(round(len(new_embeddings) ** 0.5), len(new_embeddings) // NEW_PHOTOS_PER_CENTROID)
    if cluster_count < 2:
        return centroids[:0]
    proposals = fit_centroids(new_embeddings, cluster_count)
    proposal_similarities, assignments = find_nearest_neighbours(new_embeddings, proposals, 1)
    existing_similarities, _ = find_nearest_neighbours(new_embeddings, centroids, 1)
    sizes, proposal_distances, existing_distances = (
        np.bincount(assignments[:, 0], weights, cluster_count)
        for weights in (None, 1 - proposal_similarities[:, 0], 1 - existing_similarities[:, 0])
    )
    is_novel = proposal_distances < MAX_DISTANCE_RATIO * existing_distances
    return np.asarray(proposals[(sizes >= MIN_NEW_CLUSTER_SIZE) & is_novel])


def _load_centroids(path: Path) -> FloatArray | None:
    try:
        return np.asarray(np.load(path))
    except FileNotFoundError, EOFError, ValueError:
        return None
