"""The suggester on synthetic embeddings."""

import numpy as np
import pytest

from foodcurate.inference.suggester import Suggester
from foodcurate.models.text_prototypes import TextPrototypes
from tests.inference.support import CENTROIDS, sample_embeddings

EMPTY_CLUSTER = 7


def predict_cluster_labels(prototype_clusters, labels_by_cluster, distractor_clusters=(6,)):
    """Return the set of labels predicted in each of the clusters 0 to 3.

    `prototype_clusters` has, for each class, the cluster or clusters that its text prototype matches.
    """
    class_prototypes = np.array([CENTROIDS[np.atleast_1d(ids)].sum(axis=0) for ids in prototype_clusters])
    prototypes = TextPrototypes(
        0.1 * class_prototypes, 0.1 * CENTROIDS[5], 0.1 * CENTROIDS[list(distractor_clusters)]
    )
    cluster_ids = np.tile(np.arange(4), 40)
    labelled_indices = np.flatnonzero(np.isin(cluster_ids[:48], list(labels_by_cluster)))
    targets = np.array([labels_by_cluster[cluster] for cluster in cluster_ids[labelled_indices]], np.intp)
    label_count, embeddings = len(prototype_clusters) + 1, sample_embeddings(cluster_ids)
    suggester = Suggester(label_count, prototypes, embeddings, labelled_indices, targets, np.arange(48, 160))
    predictions = suggester.predict_log_probabilities(sample_embeddings(cluster_ids, seed=1)).argmax(axis=1)
    return [set(predictions[cluster_ids == cluster]) for cluster in range(4)]


def test_suggester_swapped_prototypes_are_corrected_without_affecting_unlabelled_classes():
    assert predict_cluster_labels([1, 0, 2, 3], {0: 0, 1: 1}) == [{0}, {1}, {2}, {3}]


def test_suggester_uninformative_prototype_learns_class_from_examples():
    assert predict_cluster_labels([0, 1, [2, 3], EMPTY_CLUSTER], {}) == [{0}, {1}, {2}, {2}]
    assert predict_cluster_labels([0, 1, [2, 3], EMPTY_CLUSTER], {3: 3}) == [{0}, {1}, {2}, {3}]


def test_suggester_distractor_is_other_food_until_labelled_as_class():
    assert predict_cluster_labels([0, 1, 2, EMPTY_CLUSTER], {}, distractor_clusters=[3])[3] == {4}
    assert predict_cluster_labels([0, 1, 2, EMPTY_CLUSTER], {3: 3}, distractor_clusters=[3])[3] == {3}


def test_suggester_other_food_labels_are_learned():
    assert predict_cluster_labels([0, 1, [2, 3]], {2: 2, 3: 3}) == [{0}, {1}, {2}, {3}]


def fit_on_clusters(prototypes, cluster_ids, labelled_count=0, label_count=5):
    labelled, unlabelled = np.split(np.arange(len(cluster_ids)), [labelled_count])
    embeddings = sample_embeddings(cluster_ids)
    return Suggester(label_count, prototypes, embeddings, labelled, cluster_ids[labelled], unlabelled)


def predict_clusters(suggester):
    embeddings = sample_embeddings(np.repeat(np.arange(4), 20), seed=1)
    return [set(row) for row in suggester.predict_log_probabilities(embeddings).argmax(axis=1).reshape(4, -1)]


def build_prototypes(names, alternatives=()):
    """Return prototypes in which each text is a cluster index, or None for a code that resembles any food."""
    generic_food = 0.05 * CENTROIDS.sum(axis=0)

    def embed(cluster):
        return generic_food if cluster is None else generic_food + 0.1 * CENTROIDS[cluster]

    alternatives = [(class_index, embed(cluster)) for class_index, cluster in alternatives]
    return TextPrototypes(np.array(list(map(embed, names))), generic_food, embed(6)[None], alternatives)


@pytest.mark.parametrize("prototypes", [None, build_prototypes([None] * 4)])
@pytest.mark.parametrize("photo_count", [4, 160])
def test_suggester_no_usable_names_learns_from_one_label_per_class(prototypes, photo_count):
    suggester = fit_on_clusters(prototypes, np.arange(photo_count) % 4, labelled_count=4)
    assert predict_clusters(suggester) == [{0}, {1}, {2}, {3}]


def test_suggester_no_text_encoder_masks_labels_without_examples():
    assert set.union(*predict_clusters(fit_on_clusters(None, np.arange(160) % 4, labelled_count=2))) == {0, 1}


def test_suggester_rare_class_is_not_absorbed_by_common_classes():
    cluster_ids = np.array([0, 1, 2, 3, 3, *np.arange(300) % 3])
    suggester = fit_on_clusters(build_prototypes([0, 1, 2, 3]), cluster_ids, labelled_count=3)
    assert predict_clusters(suggester) == [{0}, {1}, {2}, {3}]


@pytest.mark.parametrize("photo_count", [0, 160])
def test_suggester_alias_of_code_predicts_as_alias_alone(photo_count):
    prototypes = build_prototypes([None] * 4, enumerate(range(4)))
    assert predict_clusters(fit_on_clusters(prototypes, np.arange(photo_count) % 4)) == [{0}, {1}, {2}, {3}]


def test_suggester_alias_of_another_look_adds_to_its_class():
    suggester = fit_on_clusters(build_prototypes([0, 1, 2], [(0, 3)]), np.arange(160) % 4, label_count=4)
    assert predict_clusters(suggester) == [{0}, {1}, {2}, {0}]


@pytest.mark.parametrize(
    ("names", "alternatives", "photo_count", "labelled_count", "expected"),
    [
        ([0, None, 2, None], [(3, 3)], 160, 0, [1]),
        ([0, None, 2, None], [], 0, 0, []),
        ([1, 0, 2, 3], [], 160, 0, []),
        ([1, 0, 2, 3], [], 160, 8, [0, 1]),
    ],
)
def test_find_unknown_names_lists_uninformative_or_contradicted_names(
    names, alternatives, photo_count, labelled_count, expected
):
    suggester = fit_on_clusters(
        build_prototypes(names, alternatives), np.arange(photo_count) % 4, labelled_count
    )
    assert suggester.find_unknown_names().tolist() == expected
