"""Cluster naming, search and the embedding map."""

import numpy as np
import pytest
from PIL import Image

from foodcurate import FoodcurateError
from foodcurate.curation.exploration import projection
from foodcurate.curation.exploration.cluster_naming import count_ngrams, infer_cluster_name
from tests.support import edit_config, generate_jpeg, get_true_label

pytestmark = pytest.mark.slow


def test_infer_cluster_name_titles_with_site_name_returns_dish_name():
    cluster_titles = [
        "Easy Vada Pav Recipe",
        "How to make vada pav",
        "Mumbai vada pav",
        "Vada Pav (2 ways)",
        "Batata vada",
    ]
    other_titles = ["Dosa", "Idli", "Medu vada", "Poha", "Upma"]
    titles = [f"{title} | Curry Corner" for title in cluster_titles + other_titles]
    assert infer_cluster_name(titles[:5], count_ngrams(titles), 10) == "vada pav"
    assert infer_cluster_name(titles[5:], count_ngrams(titles), 10) is None


def test_clusters_dish_missing_from_classes_is_proposed_by_name(curated_project):
    assert not any(cluster.new for cluster in curated_project.clusters())
    edit_config(curated_project, "\nsushi = ", "\n# ")
    proposal, *class_clusters = curated_project.clusters()
    assert (proposal.name, proposal.new, proposal.named_by) == ("sushi", True, "vocabulary")
    sushi_ids = {row["id"] for row in curated_project.list() if get_true_label(row) == "sushi"}
    assert set(proposal.photos) == sushi_ids
    assert {(cluster.name, cluster.new) for cluster in class_clusters} == {("donut", False), ("pizza", False)}


def test_search_by_text_file_or_id_returns_nearest_photos(curated_project, tmp_path):
    (query_path := tmp_path / "query.jpg").write_bytes(generate_jpeg("donut", 99))
    photo_id = curated_project.list()[-1]["id"]
    assert set(map(get_true_label, curated_project.search("rice rolled in seaweed", n=10))) == {"sushi"}
    assert set(map(get_true_label, curated_project.search(like=query_path, n=10))) == {"donut"}
    assert curated_project.search(like=photo_id[:12], n=1000)[0]["id"] == photo_id
    with pytest.raises(FoodcurateError, match="either"):
        curated_project.search()


def test_map_more_photos_than_landmarks_keeps_classes_adjacent(curated_project, tmp_path, monkeypatch):
    monkeypatch.setattr(projection, "LANDMARK_COUNT", 30)
    true_labels = np.array([get_true_label(row) for row in curated_project.list()])
    points = np.array([(row["x"], row["y"]) for row in curated_project.map(tmp_path / "map.jpg")])
    neighbours = np.argsort(np.linalg.norm(points[:, None] - points, axis=2), axis=1)[:, 1:4]
    assert np.mean(true_labels[neighbours] == true_labels[:, None]) > 0.95
    assert np.asarray(Image.open(tmp_path / "map.jpg")).std() > 10
    with pytest.raises(FoodcurateError, match="new file"):
        curated_project.map(tmp_path / "map.jpg")
