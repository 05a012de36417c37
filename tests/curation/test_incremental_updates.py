"""The incremental updates of a large project, exercised on a small one with lowered thresholds."""

import shutil

import pytest

from foodcurate.curation import clustering, groups, overrides
from foodcurate.inference import embedding_dataset, suggestions
from foodcurate.labelling.task_cache import load_task_cache
from foodcurate.models import ann_index
from foodcurate.storage import blobs
from foodcurate.storage import suggestions as suggestion_store
from foodcurate.storage.photo_inserts import NewPhoto, Origin, insert_photos
from foodcurate.workflows import curation, review
from tests.curation.support import EDITS, import_and_curate
from tests.support import generate_jpeg, generate_textured_image, index_rows_by_stem, write_photos

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def low_thresholds(monkeypatch):
    monkeypatch.setattr(ann_index, "MAX_EXACT_SEARCH_ROWS", 20)
    monkeypatch.setattr(ann_index, "MAX_INDEX_DIM", 16)
    monkeypatch.setattr(clustering, "INCREMENTAL_THRESHOLD", 20)
    monkeypatch.setattr(suggestions, "INCREMENTAL_THRESHOLD", 20)
    monkeypatch.setattr(suggestions, "PHOTOS_PER_COMMIT", 16)


def record_calls(monkeypatch, module, function_name):
    """Return a list that receives the positional arguments of each call to the function."""
    calls, function = [], getattr(module, function_name)

    def record_call(*arguments, **options):
        calls.append(arguments)
        return function(*arguments, **options)

    monkeypatch.setattr(module, function_name, record_call)
    return calls


def test_curate_unchanged_labels_clusters_and_scores_only_new_photos(labelled_project, tmp_path, monkeypatch):
    initial_rows = labelled_project.list()
    writes = record_calls(monkeypatch, suggestion_store, "replace_suggestions")
    monkeypatch.setattr(clustering, "fit_centroids", None)
    labelled_project.import_photos(write_photos(tmp_path / "new", ["sushi"], [100, 101]))
    labelled_project.curate()
    rows = labelled_project.list(held_out_suggestions=True)
    assert [table["photo"].to_pylist() for _, table in writes] == [[42, 43]]
    assert rows[:42] == initial_rows
    assert [row["suggestion"] for row in rows[42:]] == ["sushi", "sushi"]
    sushi_clusters = {row["cluster"] for row in initial_rows if row["label"] == "sushi"}
    assert {row["cluster"] for row in rows[42:]} <= sushi_clusters

    writes.clear()
    labelled_project.label({rows[42]["id"]: "sushi"})
    assert [len(table) for _, table in writes] == [16, 16, 12]
    assert [row["suggestion"] for row in labelled_project.list()[:42]] == [
        row["label"] for row in initial_rows
    ]


def test_curate_new_caption_on_existing_photo_rescores_it(labelled_project, monkeypatch):
    workspace = labelled_project.workspace
    writes = record_calls(monkeypatch, suggestion_store, "replace_suggestions")
    blob = blobs.store_photo(workspace, generate_jpeg("pizza", 3))
    origin = Origin("recipes", "https://a.example/1.jpg", caption="Sushi")
    with workspace.write() as catalog:
        insert_photos(catalog, [NewPhoto(blob, origin)], workspace.load_config().splits)
    labelled_project.curate()
    rescored_indices = writes[0][1]["photo"].to_pylist()
    assert [labelled_project.list()[photo_index]["id"] for photo_index in rescored_indices] == [blob.id]


def test_curate_new_duplicate_regroups_only_its_group(labelled_project, tmp_path, monkeypatch):
    first, second = generate_textured_image(1), generate_textured_image(2)
    images = {"first": first, "first_small": first.resize((240, 180)), "crop": EDITS["crop"](second)}
    import_and_curate(labelled_project, tmp_path / "a", **images)
    calls = record_calls(monkeypatch, groups, "choose_canonical_photos")
    rows = import_and_curate(labelled_project, tmp_path / "b", second=second)
    regrouped_ids = [{photo["id"] for photo in photos.values()} for _, photos in calls]
    assert regrouped_ids == [{rows["crop"]["id"], rows["second"]["id"]}]
    assert rows["first_small"]["duplicate_of"] == rows["first"]["id"]
    assert rows["crop"]["duplicate_of"] == rows["second"]["id"]
    assert rows["crop"]["cluster"] is None


def test_forget_indexed_photo_deletes_indexes_and_centroids(labelled_project, tmp_path):
    erased, retained = generate_textured_image(1), generate_textured_image(2)
    rows = import_and_curate(labelled_project, tmp_path / "a", erased=erased, retained=retained)
    assert len(list(labelled_project.root.glob("embeddings/*/derived/*"))) == 6
    labelled_project.forget(rows["erased"]["id"])
    assert list(labelled_project.root.glob("embeddings/*/derived/*")) == []
    new_rows = import_and_curate(labelled_project, tmp_path / "b", duplicate=retained.resize((240, 180)))
    assert new_rows["duplicate"]["duplicate_of"] == rows["retained"]["id"]


def test_restore_and_undo_duplicate_regroup_only_its_group(labelled_project, tmp_path, monkeypatch):
    workspace = labelled_project.workspace
    images = {f"large{seed}": generate_textured_image(seed) for seed in (1, 2)}
    images |= {f"small{seed}": generate_textured_image(seed).resize((240, 180)) for seed in (1, 2)}
    rows = import_and_curate(labelled_project, tmp_path / "a", **images)
    calls = record_calls(monkeypatch, groups, "choose_canonical_photos")
    duplicate_id, canonical_id = rows["small1"]["id"], rows["large1"]["id"]
    previous_state = review.read_exclusion_state(workspace, duplicate_id)
    overrides.restore_photos(workspace, [duplicate_id])
    assert index_rows_by_stem(labelled_project)["small1"]["state"] == "active"
    assert labelled_project.status().next == "foodcurate curate"
    labelled_project.curate()
    assert index_rows_by_stem(labelled_project)["small1"]["cluster"] is not None
    overrides.undo_restore(workspace, duplicate_id, **previous_state)
    assert index_rows_by_stem(labelled_project)["small1"]["duplicate_of"] == canonical_id
    assert {photo["id"] for _, photos in calls for photo in photos.values()} == {duplicate_id, canonical_id}


def test_curate_in_batches_deleted_embeddings_schedules_only_embedded_photos(labelled_project, monkeypatch):
    monkeypatch.setattr(curation, "FIRST_BATCH_SIZE", 8)
    workspace = labelled_project.workspace
    shutil.rmtree(labelled_project.root / "embeddings")
    curation.curate_first_batch(workspace)
    task_cache = load_task_cache(workspace)
    assert (len(task_cache.embeddings), task_cache.uncurated_count) == (8, 34)
    assert {row["cluster"] for row in labelled_project.list()[8:]} == {None}
    assert len(list(curation.curate_in_batches(workspace))) == 3
    task_cache = load_task_cache(workspace)
    assert (len(task_cache.embeddings), task_cache.uncurated_count) == (42, 0)
    assert not list(curation.curate_in_batches(workspace))


def test_curate_first_batch_empty_project_loads_no_embedding_dataset(empty_project, monkeypatch):
    calls = record_calls(monkeypatch, embedding_dataset, "EmbeddingDataset")
    curation.curate_first_batch(empty_project.workspace)
    assert not calls
