"""Transactions, locking and migrations of the catalog."""

import subprocess
import sys

import duckdb
import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.storage.migration import MIGRATIONS
from foodcurate.storage.pipeline_state import StateEntry

pytestmark = pytest.mark.slow

COUNTER = StateEntry("counter", 0)


def test_transaction_on_exception_rolls_back(empty_project):
    with pytest.raises(KeyError), empty_project.workspace.write() as catalog:
        COUNTER.save(catalog, 1)
        raise KeyError
    with empty_project.workspace.read() as catalog:
        assert COUNTER.load_json(catalog) is None


def test_transaction_concurrent_processes_lose_no_update(empty_project):
    script = """
import sys
from foodcurate import Project
from foodcurate.storage.pipeline_state import StateEntry
workspace, counter = Project(sys.argv[1]).workspace, StateEntry("counter", 0)
for _ in range(25):
    with workspace.write() as catalog:
        counter.save(catalog, counter.load(catalog) + 1)
"""
    writers = [subprocess.Popen([sys.executable, "-c", script, empty_project.root]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    with empty_project.workspace.read() as catalog:
        assert COUNTER.load(catalog) == 75


def test_catalog_older_format_is_migrated_and_newer_rejected(labelled_project, tmp_path, monkeypatch):
    expected_rows = labelled_project.list()
    (migration_path := tmp_path / "next.sql").write_text("ALTER TABLE origins ADD COLUMN extra INTEGER;")
    with monkeypatch.context() as patch:
        patch.setattr("foodcurate.storage.migration.MIGRATIONS", [*MIGRATIONS, [migration_path]])
        assert labelled_project.list() == expected_rows
    with duckdb.connect(labelled_project.workspace.catalog_path) as connection:
        assert connection.execute("SELECT count(*), count(extra) FROM origins").fetchone() == (42, 0)
    with pytest.raises(FoodcurateError, match="Upgrade foodcurate"):
        labelled_project.list()


def test_workspace_missing_catalog_raises_instead_of_creating_one(labelled_project):
    labelled_project.workspace.catalog_path.unlink()
    with pytest.raises(FoodcurateError, match="missing"):
        Project(labelled_project.root)
