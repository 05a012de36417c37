"""Migration of a format 1 catalog that is killed, read-only, or in a backup."""

import shutil
import signal
import subprocess
import sys
import tarfile
from pathlib import Path

import duckdb
import pytest

from foodcurate import Project
from foodcurate.core.errors import DiskError
from foodcurate.storage import integrity, migration
from tests.storage.support import load_column
from tests.workflows.recovery.support import make_read_only

pytestmark = pytest.mark.slow


@pytest.fixture
def project_directory(tmp_path):
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "project"


def list_copy_rows(project_directory):
    return Project(shutil.copytree(project_directory, project_directory.with_name("copy"))).list()


def test_migration_killed_before_rename_leaves_catalog_unchanged(project_directory):
    expected_rows = list_copy_rows(project_directory)
    expected_bytes = (project_directory / "catalog.duckdb").read_bytes()
    script = """
import os, signal, sys
from foodcurate import Project
from foodcurate.storage import migration
migration.move_with_retry = lambda *_: os.kill(os.getpid(), signal.SIGKILL)
Project(sys.argv[1]).list()
"""
    assert subprocess.run([sys.executable, "-c", script, project_directory]).returncode == -signal.SIGKILL
    assert (project_directory / "catalog.duckdb").read_bytes() == expected_bytes

    assert Project(project_directory).list() == expected_rows
    assert not migration.get_replacement_path(project_directory / "catalog.duckdb").exists()


def test_format_1_project_when_read_only_is_read_and_backed_up(project_directory, tmp_path):
    expected_rows = list_copy_rows(project_directory)
    with make_read_only(project_directory):
        project = Project(project_directory)
        assert project.list() == expected_rows
        assert project.status().labelled == Project(tmp_path / "copy").status().labelled > 0
        assert Project(project.backup(tmp_path / "backup").path).list() == expected_rows
        with pytest.raises(DiskError):
            project.label({expected_rows[0]["id"]: "junk"})


def test_migration_keeps_withdrawals_and_commits_in_write_ahead_log(project_directory):
    with duckdb.connect(project_directory / "catalog.duckdb") as connection:
        connection.execute("""
            PRAGMA disable_checkpoint_on_shutdown;
            UPDATE photos SET junk_reason = 'withdrawn', junk_sure = true, restored = serial = 1
            WHERE serial < 2
        """)
    assert (project_directory / "catalog.duckdb.wal").exists()
    workspace = Project(project_directory).workspace
    with make_read_only(project_directory):
        assert load_column(workspace, "reason")[:2] == ["withdrawn", None]
    assert load_column(workspace, "(reason, junk_reason)")[:2] == [("withdrawn", None), (None, None)]


def test_count_missing_records_backup_in_format_1_is_compared(project_directory, tmp_path):
    backup_path = shutil.copyfile(project_directory / "catalog.duckdb", tmp_path / "backup.duckdb")
    workspace = Project(project_directory).workspace
    with workspace.write() as catalog:
        assert integrity.count_missing_records(backup_path, catalog) == {}
    with workspace.write() as catalog:
        catalog.execute("DELETE FROM models")
        assert integrity.count_missing_records(backup_path, catalog) == {"models": 1}
