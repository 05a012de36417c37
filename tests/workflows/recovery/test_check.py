"""`foodcurate check`."""

import json
import os
import shutil

import numpy as np
import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.storage import blobs
from foodcurate.storage.vectors import LAYOUT_MODEL_NAME, VectorFile
from foodcurate.workflows.recovery.results import CheckResult
from tests.support import SMALL_EMBEDDER, generate_jpeg, run_cli
from tests.workflows.recovery.support import corrupt_file, list_training_ids, read_durable_state

pytestmark = pytest.mark.slow


def import_and_delete_source(project, source_path):
    """Import and label a photo of which `project` then has the only copy, and return its id."""
    source_path.write_bytes(generate_jpeg("pizza", 77))
    project.import_photos(source_path, split="train")
    photo_id = blobs.compute_photo_id(source_path.read_bytes())
    project.label({photo_id: "pizza"})
    project.curate()
    source_path.unlink()
    return photo_id


def get_photo_state(project, photo_id):
    return next(
        (row["state"], row["reason"], row["label"]) for row in project.list() if row["id"] == photo_id
    )


def test_check_on_healthy_project_changes_nothing(labelled_project):
    catalog_bytes = labelled_project.workspace.catalog_path.read_bytes()
    assert labelled_project.check() == CheckResult(dry_run=False, photos=42, labels=42)
    assert labelled_project.workspace.catalog_path.read_bytes() == catalog_bytes


def test_check_with_corrupt_derived_data_rebuilds_it(labelled_project):
    workspace, initial_rows = labelled_project.workspace, labelled_project.list()
    embedding_file = VectorFile(workspace, SMALL_EMBEDDER)
    embeddings = np.array(embedding_file.read_vectors())
    embedding_dim = embeddings.shape[1]
    workspace.get_thumbnail_path(initial_rows[0]["id"]).unlink()
    workspace.get_thumbnail_path(initial_rows[1]["id"]).write_bytes(b"not an image")
    embedding_file.write_vectors(2, np.stack([np.zeros(embedding_dim), np.full(embedding_dim, np.nan)]))
    os.truncate(embedding_file.path, embeddings[:39].nbytes + 5)
    shutil.rmtree(VectorFile(workspace, LAYOUT_MODEL_NAME).directory)
    for dry_run in (True, False):
        expected = CheckResult(dry_run, 42, 42, thumbnails=2, vectors=5)
        assert labelled_project.check(dry_run=dry_run) == expected
    assert labelled_project.check() == CheckResult(False, 42, 42)
    assert np.allclose(embedding_file.read_vectors(), embeddings, atol=1e-3)
    assert [(row["state"], row["label"]) for row in labelled_project.list()] == [
        (row["state"], row["label"]) for row in initial_rows
    ]


def test_check_with_corrupt_and_deleted_originals_restores_from_import_paths(labelled_project, tmp_path):
    initial_state = read_durable_state(labelled_project)
    deleted_id, corrupt_id, *_ = list_training_ids(labelled_project)
    labelled_project.workspace.get_original_path(deleted_id).unlink()
    corrupt_file(labelled_project.workspace.get_original_path(corrupt_id))
    with pytest.raises(FoodcurateError, match=r"is damaged.*foodcurate check"):
        labelled_project.export(tmp_path / "export")
    assert not labelled_project.check(dry_run=True).is_healthy
    result = labelled_project.check()
    assert (set(result.put_back), result.is_healthy) == ({deleted_id, corrupt_id}, True)
    assert read_durable_state(labelled_project) == initial_state
    assert sum(labelled_project.export(tmp_path / "export").photos.values()) == 42


def test_check_with_unrestorable_photo_excludes_it_until_source_is_given(labelled_project, tmp_path):
    photo_id = import_and_delete_source(labelled_project, tmp_path / "only.jpg")
    with labelled_project.workspace.write() as catalog:  # A user's junk override must not reactivate it.
        catalog.execute("UPDATE photos SET restored = true")
    corrupt_file(labelled_project.workspace.get_original_path(photo_id))
    assert labelled_project.check().lost == {photo_id: [str(tmp_path / "only.jpg")]}
    assert get_photo_state(labelled_project, photo_id) == ("rejected", "unreadable", "pizza")
    assert sum(labelled_project.export(tmp_path / "export").photos.values()) == 42
    process = run_cli("-p", labelled_project.root, "check", expect_success=False)
    assert f"{photo_id[:12]}  {tmp_path}" in process.stdout

    (tmp_path / "camera").mkdir()
    (tmp_path / "camera" / "IMG_1").write_bytes(generate_jpeg("pizza", 77))
    assert labelled_project.check(tmp_path / "camera").put_back == [photo_id]
    assert get_photo_state(labelled_project, photo_id) == ("active", None, "pizza")


def test_check_with_unrecorded_files_moves_them_only_when_jobs_are_idle(labelled_project):
    workspace, data = labelled_project.workspace, generate_jpeg("sushi", 78)
    photo_id = blobs.store_photo(workspace, data).id
    original_path = workspace.get_original_path(photo_id)
    (partial_path := original_path.with_name(".0a.partial")).write_bytes(data[:99])
    (workspace.project_directory / "exports" / ".0001.foodcurate-new" / "train").mkdir(parents=True)
    with workspace.acquire_lock("crawler"), workspace.acquire_lock("export"):
        assert labelled_project.check() == CheckResult(False, 42, 42)
    moved_path = workspace.unrecorded_directory / f"{photo_id}.jpeg"
    assert labelled_project.check() == CheckResult(False, 42, 42, leftovers=2, unrecorded=[str(moved_path)])
    assert moved_path.read_bytes() == data
    removed_paths = (partial_path, original_path, workspace.get_thumbnail_path(photo_id))
    assert not any(path.exists() for path in removed_paths)

    assert labelled_project.import_photos(workspace.unrecorded_directory).photos == 1
    assert labelled_project.check() == CheckResult(False, 43, 42, leftovers=1)
    moved_path.write_bytes(data)
    labelled_project.forget(photo_id)
    assert not moved_path.exists()


def test_check_with_corrupt_record_files_reports_each(labelled_project, tmp_path):
    labelled_project.export(tmp_path / "export")
    record_paths = [
        labelled_project.root / "accounts.json",
        labelled_project.root / "nutrition.json",
        labelled_project.root / "exports/.versions/written.json",
        labelled_project.root / "exports/.versions/0001.jsonl.gz",
    ]
    for path in record_paths:
        path.write_text("{truncat")
    process = run_cli("-p", labelled_project.root, "check", "--json", expect_success=False)
    problems = json.loads(process.stdout)["problems"]
    assert [problem.split(" is damaged")[0] for problem in problems] == list(map(str, record_paths))


def test_check_with_inconsistent_catalog_raises_before_any_repair(labelled_project):
    with labelled_project.workspace.write() as catalog:
        catalog.execute("DELETE FROM photos WHERE serial = 40")
    with pytest.raises(FoodcurateError, match="1 photos out of sequence, 1 origins of no photo, 1 labels of"):
        labelled_project.check()
    assert len(list(labelled_project.root.glob("photos/*/*"))) == 42


@pytest.mark.parametrize("intact_byte_count", [0, 20_000])
def test_check_with_corrupt_catalog_file_recommends_backup(labelled_project, intact_byte_count):
    catalog_path = labelled_project.workspace.catalog_path
    data = catalog_path.read_bytes()
    catalog_path.write_bytes(data[:intact_byte_count].ljust(len(data), b"\0"))
    with pytest.raises(FoodcurateError, match=r"is damaged.*backup"):
        Project(labelled_project.root).check()
