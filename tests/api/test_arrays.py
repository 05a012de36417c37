"""Tables, arrays and datasets out of a project, and images and vectors into it."""

import pickle

import numpy as np
import polars
import pytest
from PIL import Image
from torch.utils.data import DataLoader

from foodcurate import FoodcurateError, Project
from tests.conftest import DISHES
from tests.support import edit_config, get_true_label, write_photos

pytestmark = pytest.mark.slow


def test_arrays_follow_table_rows_and_hide_held_out_suggestions(curated_project):
    project = curated_project
    labelled_row = project.list(split="held out")[0]
    project.label({labelled_row["id"]: get_true_label(labelled_row)})
    table, embeddings, probabilities = (
        project.to_arrow(),
        project.get_embeddings(),
        project.get_probabilities(),
    )
    frame, labels = table.to_pandas(), np.array([*project.classes, "other_food"])
    assert polars.from_arrow(table)["id"].to_list() == [row["id"] for row in project.list()]
    assert embeddings.dtype == probabilities.dtype == np.float32
    assert np.linalg.norm(embeddings, axis=1) == pytest.approx(1, abs=0.01)

    is_hidden = ((frame["split"] != "train") & frame["label"].isna()).to_numpy()
    assert is_hidden.any()
    assert np.isnan(probabilities[is_hidden]).all()
    assert list(labels[probabilities[~is_hidden].argmax(axis=1)]) == list(frame["suggestion"][~is_hidden])
    assert probabilities[~is_hidden].max(axis=1) == pytest.approx(frame["confidence"][~is_hidden], abs=0.001)
    assert project.get_probabilities(held_out_suggestions=True).sum(axis=1) == pytest.approx(1, abs=0.001)

    is_training = (frame["split"] == "train").to_numpy()
    assert np.array_equal(project.get_embeddings(split="train"), embeddings[is_training])
    assert np.allclose(project.get_probabilities(split="train"), probabilities[is_training], atol=1e-4)
    assert project.get_embeddings(where="width>100000").shape == (0, embeddings.shape[1])


@pytest.mark.filterwarnings("ignore:This process .* is multi-threaded")  # Spawning imports PyTorch again.
def test_torch_dataset_workers_load_only_active_human_labels(labelled_project):
    project = labelled_project
    rows = project.list(split="train", state="active")
    project.label({rows[0]["id"]: "other_food"}, verdict=True)
    dataset = project.to_torch_dataset("train")
    assert dataset.table["id"].to_pylist() == [row["id"] for row in rows[1:]]
    image, label_index = pickle.loads(pickle.dumps(dataset))[-1]
    assert (image.mode, DISHES[label_index]) == ("RGB", rows[-1]["label"])

    dataset = project.to_torch_dataset("test", lambda image: np.array(image.resize((8, 8))))
    loader = DataLoader(dataset, batch_size=2, num_workers=2, multiprocessing_context="fork")
    assert [int(index) for _, indices in loader for index in indices] == list(dataset.targets)
    with pytest.raises(FoodcurateError, match="label_kinds"):
        project.to_torch_dataset("train", label_kinds="machine")


def test_search_image_or_array_finds_its_photo(labelled_project):
    row = labelled_project.to_arrow(state="active").to_pylist()[5]
    with Image.open(row["path"]) as image:
        for query in (image, np.asarray(image)):
            assert labelled_project.search(like=query, n=1)[0]["id"] == row["id"]
        with pytest.raises(FoodcurateError, match="as `like`"):
            labelled_project.search(image)


def test_import_embeddings_external_embedder_validates_and_suggests(tmp_path):
    project = Project.init(tmp_path / "project", DISHES, embedder="external/one-hot")
    edit_config(project, "keep = []", 'keep = ["drawing"]')
    project.import_photos(write_photos(tmp_path / "photos", DISHES, range(4)), split="train")
    rows, photo_ids = project.list(), project.to_arrow(split="train")["id"].to_pylist()
    vectors = np.random.default_rng(0).normal(0, 0.15, (len(rows), 32))
    vectors[np.arange(len(rows)), [DISHES.index(get_true_label(row)) for row in rows]] += 3
    with pytest.raises(FoodcurateError, match="import_embeddings"):
        project.curate()
    for bad_vectors, bad_ids, expected_message in (
        (vectors.T, photo_ids, r"shape \(32, 12\)"),
        (vectors[1:], photo_ids[1:], "lacks 1 of"),
        (vectors, [photo_ids[1], *photo_ids[1:]], "more than once"),
        (vectors, ["a.jpg", *photo_ids[1:]], "'a.jpg'"),
        (vectors * np.nan, photo_ids, "NaN"),
    ):
        with pytest.raises(FoodcurateError, match=expected_message):
            project.import_embeddings(bad_vectors, bad_ids)

    assert project.import_embeddings(vectors[::-1], photo_ids[::-1]) == len(rows)
    assert project.import_embeddings(vectors, project.to_arrow()["id"]) == 0
    with pytest.raises(FoodcurateError, match="same order"):
        project.import_embeddings(vectors, photo_ids[::-1])
    unit_vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    assert project.get_embeddings() == pytest.approx(unit_vectors, abs=0.001)
    project.curate()
    project.label({row["id"]: get_true_label(row) for row in rows[::2]})
    assert [row["suggestion"] for row in project.list()] == list(map(get_true_label, rows))
