"""`foodcurate backup`."""

import os
import shutil
import subprocess
import sys
import threading
from itertools import cycle

import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.storage import blobs
from foodcurate.storage.pipeline_state import StateEntry
from foodcurate.storage.vectors import VectorFile
from foodcurate.workflows.recovery.snapshot import Snapshot
from tests.support import SMALL_EMBEDDER, generate_jpeg, run_cli
from tests.workflows.recovery.support import corrupt_file, list_training_ids, read_durable_state

pytestmark = pytest.mark.slow


@pytest.fixture
def backup_directory(tmp_path):
    return tmp_path / "backup"


def test_backup_when_restored_equals_original_project(labelled_project, backup_directory, tmp_path):
    labelled_project.accounts().add("asha", "a long password")
    token = labelled_project.accounts().log_in("asha", "a long password")
    first_export = labelled_project.export(tmp_path / "first")
    rows, label_log = labelled_project.list(), labelled_project.label_history()
    process = run_cli("-p", labelled_project.root, "backup", backup_directory)
    assert "42 photos (42 new), 42 labels" in process.stdout
    shutil.rmtree(labelled_project.root)

    restored_project = Project(shutil.copytree(backup_directory, tmp_path / "restored"))
    result = restored_project.check()
    assert (result.is_healthy, result.vectors, restored_project.curate().embedded) == (True, 0, 0)
    assert (restored_project.list(), restored_project.label_history()) == (rows, label_log)
    assert restored_project.export(tmp_path / "first", version=1) == first_export
    assert restored_project.forget(rows[0]["id"], dry_run=True).backups == [str(backup_directory)]
    assert restored_project.accounts().log_in("asha", "a long password")
    assert not restored_project.accounts().find_by_token(token)
    assert [(backup_directory / name).stat().st_mode & 0o077 for name in ("", "accounts.json")] == [0, 0]


def test_backup_during_concurrent_writes_is_consistent(labelled_project, backup_directory, tmp_path):
    photo_ids, saved_counts, stop_event = list_training_ids(labelled_project)[:6], [], threading.Event()

    def label_and_import_photos():
        for seed, class_name in enumerate(cycle(labelled_project.classes), 100):
            saved_counts.append(labelled_project.label(dict.fromkeys(photo_ids, class_name)))
            (photo_path := tmp_path / f"{seed}.jpg").write_bytes(generate_jpeg(class_name, seed))
            labelled_project.import_photos(photo_path)
            if stop_event.is_set():
                return

    (writer_thread := threading.Thread(target=label_and_import_photos)).start()
    log_lengths = set()
    try:
        while len(log_lengths) < 3 and writer_thread.is_alive():
            acknowledged_count = 42 + sum(saved_counts)
            labelled_project.backup(backup_directory)
            backup_project = Project(backup_directory)
            label_log = backup_project.label_history()
            assert len(label_log) >= acknowledged_count and len(label_log) % 6 == 0
            assert label_log == labelled_project.label_history()[: len(label_log)]
            assert backup_project.check(dry_run=True).is_healthy
            log_lengths.add(len(label_log))
    finally:
        stop_event.set()
        writer_thread.join()
    assert len(log_lengths) == 3


def test_backup_with_commit_in_write_ahead_log_includes_it(empty_project, backup_directory):
    script = """
import duckdb, os, sys
connection = duckdb.connect(sys.argv[1])
connection.execute("INSERT INTO marks VALUES ('last', 7)")
os._exit(0)
"""
    subprocess.run([sys.executable, "-c", script, empty_project.workspace.catalog_path], check=True)
    assert (empty_project.root / "catalog.duckdb.wal").stat().st_size
    with Project(empty_project.backup(backup_directory).path).workspace.read() as catalog:
        assert StateEntry("last", 0).load(catalog) == 7


def test_backup_when_interrupted_preserves_previous_backup(
    labelled_project, backup_directory, tmp_path, monkeypatch
):
    labelled_project.backup(backup_directory)
    initial_state = read_durable_state(labelled_project)
    (tmp_path / "new.jpg").write_bytes(generate_jpeg("pizza", 77))
    labelled_project.import_photos(tmp_path / "new.jpg")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Snapshot, "commit_files", lambda *_, **__: 1 / 0)
        labelled_project.backup(backup_directory)
    assert read_durable_state(Project(backup_directory)) == initial_state
    assert labelled_project.backup(backup_directory).copied == 0
    assert read_durable_state(Project(backup_directory)) == read_durable_state(labelled_project)


def test_backup_of_corrupt_project_stays_intact_and_repairs_it(empty_project, backup_directory, tmp_path):
    (photo_path := tmp_path / "only.jpg").write_bytes(generate_jpeg("pizza", 77))
    empty_project.import_photos(photo_path)
    empty_project.backup(backup_directory)
    photo_id = blobs.compute_photo_id(photo_path.read_bytes())
    corrupt_file(empty_project.workspace.get_original_path(photo_id))
    photo_path.unlink()
    assert empty_project.backup(backup_directory).missing == []
    assert empty_project.backup(tmp_path / "second").missing == [photo_id]
    assert empty_project.check().put_back == [photo_id]

    with empty_project.workspace.write() as catalog:
        catalog.execute("DELETE FROM origins")
    with pytest.raises(FoodcurateError, match="inconsistent"):
        empty_project.backup(backup_directory)
    assert Project(backup_directory).list()[0]["origins"] == [str(photo_path)]


def test_backup_after_forget_erases_photo_from_backup(labelled_project, backup_directory):
    labelled_project.backup(backup_directory)
    Project(backup_directory).check()  # Creates thumbnails in the backup.
    photo_id = labelled_project.list()[-1]["id"]
    assert labelled_project.forget(photo_id).backups == [str(backup_directory)]
    labelled_project.backup(backup_directory)
    assert not list(backup_directory.rglob(f"{photo_id}*"))
    assert not VectorFile(Project(backup_directory).workspace, SMALL_EMBEDDER).read_vectors()[-1].any()
    assert read_durable_state(Project(backup_directory)) == read_durable_state(labelled_project)
    assert labelled_project.forget(photo_id).backups == []


def test_backup_to_invalid_destination_raises_without_overwriting(
    labelled_project, empty_project, backup_directory, tmp_path
):
    labelled_project.backup(backup_directory)
    Project(backup_directory).label({list_training_ids(labelled_project)[0]: "junk"})
    initial_state = read_durable_state(Project(backup_directory))
    for project, destination, expected_message in [
        (labelled_project, backup_directory, "has labels that this project lacks"),
        (empty_project, backup_directory, "has photos and labels that"),
        (labelled_project, empty_project.root, "neither empty nor a backup"),
        (labelled_project, backup_directory / "BACKUP.txt", "neither empty nor a backup"),
        (labelled_project, tmp_path / "unmounted" / "backup", "no directory"),
        (labelled_project, labelled_project.root / "copy", "overlaps the project"),
    ]:
        with pytest.raises(FoodcurateError, match=expected_message):
            project.backup(destination)
    assert read_durable_state(Project(backup_directory)) == initial_state


def test_backup_with_damaged_files_keeps_earlier_copies(labelled_project, backup_directory, tmp_path):
    project = labelled_project
    (table_path := tmp_path / "foods.csv").write_text("food,serving,calories\npizza,1 slice,285\n")
    project.import_nutrition(table_path)
    project.accounts().add("asha", "a long password")
    project.export(tmp_path / "export")
    assert project.backup(backup_directory).damaged == {}
    patterns = ("*.json", "foodcurate.toml", "exports/.versions/*", "embeddings/*/photos.f16")
    relative_paths = [
        path.relative_to(project.root) for pattern in patterns for path in project.root.glob(pattern)
    ]
    expected = {path: (backup_directory / path).read_bytes() for path in relative_paths}
    project.label({project.list()[0]["id"]: "junk"})
    for path in relative_paths:
        os.truncate(project.root / path, 0 if path.suffix == ".toml" else 20)

    result = project.backup(backup_directory)

    assert (set(result.damaged), len(relative_paths)) == ({path.as_posix() for path in relative_paths}, 7)
    assert {path: (backup_directory / path).read_bytes() for path in relative_paths} == expected
    assert len(Project(backup_directory).label_history()) == 43
