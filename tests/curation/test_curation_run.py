"""A whole curation run: very small projects, caching, and resuming."""

import shutil

import pytest

from foodcurate.curation import detection
from foodcurate.workflows.curation import run_curation
from tests.curation.support import import_and_curate
from tests.support import SMALL_EMBEDDER, edit_config, generate_textured_image

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("photo_count", [0, 1, 2])
def test_curate_minimal_project_maps_and_clusters_every_photo(empty_project, tmp_path, photo_count):
    if photo_count:
        images = {f"photo{seed}": generate_textured_image(seed) for seed in range(photo_count)}
        import_and_curate(empty_project, tmp_path / "input", **images)
    assert empty_project.curate().active == len(empty_project.map()) == photo_count
    assert sum(len(cluster.photos) for cluster in empty_project.clusters()) == photo_count


def test_curate_changed_embedder_keeps_labels_and_cached_embeddings(curated_project):
    curated_project.label({curated_project.list()[0]["id"]: "donut"})
    assert curated_project.curate().embedded == 0
    edit_config(curated_project, "google/siglip2-base-patch16-224", SMALL_EMBEDDER)
    assert (curated_project.curate().embedded, curated_project.list()[0]["label"]) == (42, "donut")
    edit_config(curated_project, SMALL_EMBEDDER, "google/siglip2-base-patch16-224")
    assert curated_project.curate().embedded == 0
    assert curated_project.list(held_out_suggestions=True)[1]["suggestion"] == "donut"


def test_curate_in_batches_with_interruption_matches_single_run(
    empty_project, labelled_project, photo_directory, monkeypatch
):
    empty_project.import_photos(photo_directory, labels_from_folders=True)
    assert run_curation(empty_project.workspace, max_new_photos=10) == 10
    assert empty_project.status().uncurated == 32
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(detection, "compare_images", lambda *_: 1 / 0)
        empty_project.curate()
    assert empty_project.curate().embedded == 0
    ignored_fields = {"confidence": None, "added_at": None}
    expected_rows = [row | ignored_fields for row in labelled_project.list()]
    assert [row | ignored_fields for row in empty_project.list()] == expected_rows


def test_curate_deleted_embeddings_and_thumbnails_are_rebuilt(labelled_project):
    for directory_name in ("embeddings", "thumbnails"):
        shutil.rmtree(labelled_project.root / directory_name)
    labelled_project.label({labelled_project.list()[0]["id"]: "donut"})
    labelled_project.curate()
    rows = labelled_project.list()
    assert [row["suggestion"] for row in rows] == [row["label"] for row in rows]
