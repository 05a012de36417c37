"""`foodcurate clusters`: names each cluster, and discovers dishes that the class list lacks."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from foodcurate.core.arrays import FloatArray, IndexArray, l2_normalise
from foodcurate.core.classes import OTHER_FOOD, ClassList
from foodcurate.curation.exploration.active_photos import load_active_photos
from foodcurate.curation.exploration.cluster_naming import count_ngrams, infer_cluster_name
from foodcurate.models import vocabulary
from foodcurate.models.embedders import has_text_encoder
from foodcurate.models.neighbours import to_float32
from foodcurate.models.text_prototypes import build_text_prototypes, embed_names
from foodcurate.storage import photos
from foodcurate.storage.workspace import Workspace

MIN_NEW_CLASS_SIZE = 5  # Photos.
MIN_LABEL_COUNT = 3
MAX_TITLES_PER_CLUSTER = 100
NEW_CLASS_MARGIN = 0.012  # Cosine similarity by which a distractor must exceed every class.


@dataclass(frozen=True)
class Cluster:
    """One or more k-means clusters that have the same name."""

    name: str | None
    new: bool  # It matches no class, and is proposed as a new one.
    named_by: str | None  # "labels", "suggestions", "titles" or "vocabulary".
    numbers: list[int]  # The values of `cluster` in `foodcurate list`.
    photos: list[str]  # Photo ids, nearest to the centroid first.


class _ClusterIdentity(NamedTuple):
    name: str | None
    is_new_class: bool
    named_by: str | None


def list_clusters(workspace: Workspace) -> list[Cluster]:
    """Return the named clusters: proposed new classes first, then by decreasing size."""
    config, active_photos = workspace.load_config(), load_active_photos(workspace)
    table, embeddings = active_photos.table, active_photos.embeddings
    rows_by_cluster = _group_rows_by_cluster(table["cluster"].to_numpy())
    title_names = _infer_names_from_titles(workspace, embeddings.row_indices, rows_by_cluster)
    distractors = _DistractorIndex(config.curate.embedder, config.class_list)
    labels, suggestions = (table[column].combine_chunks() for column in ("label", "suggestion"))
    embedding_sums = {
        cluster_id: to_float32(embeddings[rows]).sum(axis=0) for cluster_id, rows in rows_by_cluster.items()
    }

    identities: dict[int, _ClusterIdentity] = {}
    ids_by_name: dict[str | int, list[int]] = defaultdict(list)  # An unnamed cluster is keyed by its id.
    for cluster_id, rows in rows_by_cluster.items():
        identities[cluster_id] = _identify_cluster(
            _count_values(labels.take(rows).drop_null()),
            _count_values(suggestions.take(rows)),
            title_names[cluster_id],
            *distractors.find_nearest(l2_normalise(embedding_sums[cluster_id])),
            config.class_list,
        )
        ids_by_name[identities[cluster_id].name or cluster_id].append(cluster_id)

    clusters, all_photo_ids = [], table["id"].to_numpy()
    for cluster_ids in ids_by_name.values():
        centroid = np.sum([embedding_sums[cluster_id] for cluster_id in cluster_ids], axis=0)
        row_groups = [rows_by_cluster[cluster_id] for cluster_id in cluster_ids]
        similarities = np.concatenate([to_float32(embeddings[rows]) @ centroid for rows in row_groups])
        photo_ids = all_photo_ids[np.concatenate(row_groups)[np.argsort(-similarities, kind="stable")]]
        name, is_new_class, named_by = identities[cluster_ids[0]]
        is_proposed = is_new_class and len(photo_ids) >= MIN_NEW_CLASS_SIZE
        clusters.append(Cluster(name, is_proposed, named_by, cluster_ids, photo_ids.tolist()))
    return sorted(clusters, key=lambda cluster: (not cluster.new, -len(cluster.photos)))


def _group_rows_by_cluster(cluster_ids: IndexArray) -> dict[int, IndexArray]:
    order = np.argsort(cluster_ids, kind="stable")
    unique_ids, starts = np.unique(cluster_ids[order], return_index=True)
    return dict(zip(unique_ids.tolist(), np.split(order, starts)[1:], strict=True))


def _infer_names_from_titles(
    workspace: Workspace, photo_indices: IndexArray, rows_by_cluster: dict[int, IndexArray]
) -> dict[int, str | None]:
    """Name each cluster from its page titles, or from an evenly spaced sample if it is large."""
    samples = {
        cluster_id: photo_indices[rows[:: -(-len(rows) // MAX_TITLES_PER_CLUSTER)]].tolist()
        for cluster_id, rows in rows_by_cluster.items()
    }
    with workspace.read() as catalog:
        captions = dict(photos.load_captions(catalog, chain(*samples.values())))
    titles_by_cluster = {
        cluster_id: list(filter(None, map(captions.get, sample))) for cluster_id, sample in samples.items()
    }
    corpus = list(chain(*titles_by_cluster.values()))
    corpus_counts = count_ngrams(corpus)
    return {
        cluster_id: infer_cluster_name(titles, corpus_counts, len(corpus))
        for cluster_id, titles in titles_by_cluster.items()
    }


def _count_values(arrow_array: Any) -> Counter[Any]:
    return Counter({row["values"]: row["counts"] for row in arrow_array.value_counts().to_pylist()})


def _identify_cluster(
    raw_label_counts: Counter[str],
    suggestion_counts: Counter[str | None],
    title_name: str | None,
    distractor_name: str | None,
    distractor_margin: float,
    classes: ClassList,
) -> _ClusterIdentity:
    """Name a cluster from its labels, else its titles, its suggestions or the nearest distractor."""
    label_counts: Counter[str] = Counter()
    for raw_label, count in raw_label_counts.items():
        label_counts[classes.find_label(raw_label) or OTHER_FOOD] += count
    top_suggestion = suggestion_counts.most_common(1)[0][0]
    title_classes = classes.find_mentioned_classes(title_name or "")
    if label_counts.total() >= MIN_LABEL_COUNT:
        if (top_label := label_counts.most_common(1)[0][0]) != OTHER_FOOD:
            return _ClusterIdentity(top_label, False, "labels")
    elif len(title_classes) == 1:
        return _ClusterIdentity(title_classes.pop(), False, "titles")
    elif top_suggestion in classes.names and distractor_margin < (0 if title_name else NEW_CLASS_MARGIN):
        return _ClusterIdentity(top_suggestion, False, "suggestions")
    if title_name and not title_classes:
        return _ClusterIdentity(title_name, True, "titles")
    is_new_class = bool(distractor_name or label_counts)
    return _ClusterIdentity(distractor_name, is_new_class, distractor_name and "vocabulary")


class _DistractorIndex:
    """Text embeddings of the vocabulary's dishes whose names mention no class."""

    def __init__(self, embedder_name: str, classes: ClassList) -> None:
        self._names: list[str] = []
        if has_text_encoder(embedder_name):
            dish_names = vocabulary.load_dish_names()
            self._names = [name for name in dish_names if not classes.find_mentioned_classes(name)]
            self._embeddings = embed_names(embedder_name, self._names)
            self._class_prototypes = build_text_prototypes(embedder_name, classes).texts

    def find_nearest(self, centroid: FloatArray) -> tuple[str | None, float]:
        """Return the distractor nearest to `centroid`, and its similarity margin over the nearest class."""
        if not self._names:
            return None, -1
        similarities = self._embeddings @ centroid
        margin = similarities.max() - (self._class_prototypes @ centroid).max()
        return self._names[similarities.argmax()], float(margin)
