"""Runs, the changes that an import records, and their undo. The photos have no files."""

import json
from pathlib import Path

import pytest

from foodcurate import FoodcurateError
from foodcurate.core.annotations import Annotation
from foodcurate.labelling.annotations import record_annotations
from foodcurate.storage import import_changes
from foodcurate.storage.forgotten import Blocklist
from foodcurate.storage.runs import erase_run_details, record_run
from foodcurate.workflows.imports import UndoImportResult, undo_import
from tests.storage.support import compute_id, import_files, load_column

pytestmark = pytest.mark.slow


@pytest.fixture
def workspace(empty_project):
    return empty_project.workspace


def load_table(workspace, table_name):
    with workspace.read() as catalog:
        return catalog.fetch_rows(f"FROM {table_name} ORDER BY ALL")


def test_undo_import_withdraws_only_its_own_photos_and_keeps_annotations(workspace):
    import_files(workspace, "/first", {"a": "pizza"})
    expected_origins = load_table(workspace, "origins")
    import_files(workspace, "/second", {"a": "sushi", "b": "sushi", "c": "sushi"})
    record_annotations(workspace, [Annotation(compute_id("c"), "donut")], method="single", annotator="ann")

    assert undo_import(workspace) == UndoImportResult(2, "/second", 2, 1, 3, 1, [])
    assert load_column(workspace, "(reason, label)") == [
        (None, "pizza"),
        ("withdrawn", None),
        ("withdrawn", "donut"),
    ]
    assert [row for row in load_table(workspace, "origins") if row["photo"] == 0] == expected_origins


def test_import_after_undo_gives_corrected_label_and_split(workspace):
    import_files(workspace, "/data", {"a": "pizza"}, split="test")
    undo_import(workspace)
    import_files(workspace, "/data", {"a": "sushi"})
    assert load_column(workspace, "(state, label, split)") == [("active", "sushi", "train")]
    assert [row["location"] for row in load_table(workspace, "origins")] == ["/data/sushi/a"]

    assert undo_import(workspace).set_aside == 1


def test_undo_import_of_known_photo_restores_its_split(workspace):
    import_files(workspace, "/data", {"a": "pizza"}, split="train")
    import_files(workspace, "/data", {"a": "pizza"}, split="test")
    assert load_column(workspace, "split") == ["test"]
    undo_import(workspace)
    assert load_column(workspace, "(state, split)") == [("active", "train")]


def test_undo_import_of_repeat_restores_credit_and_skips_import_without_changes(workspace):
    import_files(workspace, "/data", {"a": "pizza"}, author="Ann")
    expected_origins = load_table(workspace, "origins")
    for author in ("Bob", "Cy", "Cy"):
        import_files(workspace, "/data", {"a": "pizza"}, author=author)

    assert [undo_import(workspace, 2).set_aside, undo_import(workspace).run] == [0, 3]
    assert load_table(workspace, "origins") == expected_origins
    assert load_column(workspace, "(reason, label)") == [(None, "pizza")]


def test_undo_import_of_earlier_run_keeps_shared_photo_and_names_later_run(workspace):
    import_files(workspace, "/first", {"a": "pizza", "b": "pizza"})
    import_files(workspace, "/second", {"a": "pizza"})

    assert undo_import(workspace, Path("/first")).overlapping_runs == [2]
    assert load_column(workspace, "reason") == [None, "withdrawn"]
    with pytest.raises(FoodcurateError, match=r"1 is not an import[\s\S]*2  /second"):
        undo_import(workspace, 1)
    undo_import(workspace)
    with pytest.raises(FoodcurateError, match="no recorded import"):
        undo_import(workspace)


def test_undo_outdated_labels_moved_file_is_relabelled_and_undo_reverts_it(workspace):
    import_files(workspace, "/data", {"a": "pizza", "b": "pizza"})
    import_files(workspace, "/data2", {"b": "pizza"})
    import_files(workspace, "/data", {"a": "sushi", "b": "sushi"})
    assert load_column(workspace, "(label, conflict)") == [("sushi", False), (None, True)]
    with workspace.read() as catalog:
        assert import_changes.count_disputed_photos(catalog, 3) == 1

    undo_import(workspace)
    assert load_column(workspace, "(label, reason)") == [("pizza", None), ("pizza", None)]


def test_record_run_unfinished_run_is_resumed_and_summary_has_only_counts(workspace):
    with pytest.raises(KeyboardInterrupt), record_run(workspace, "import", {"path": Path("data")}):
        raise KeyboardInterrupt
    assert [row["status"] for row in load_table(workspace, "runs")] == ["failed"]
    for _ in range(2):
        with record_run(workspace, "import", {"path": Path("data")}) as run:
            run.result = UndoImportResult(1, "/private", 0, 0, 5, 0, [])

    rows = load_table(workspace, "runs")
    assert [(row["id"], row["status"]) for row in rows] == [(1, "finished"), (2, "finished")]
    assert json.loads(rows[0]["summary"])["labels"] == 5
    assert "private" not in rows[0]["summary"]


def test_erase_run_details_leaves_no_path_or_blocked_author(workspace):
    for author in ("Ann", "Bob"):
        import_files(workspace, "/data", {"a": "pizza"}, author=author)
    blocklist = Blocklist()
    blocklist.add_keys("author", ["ann"])
    with workspace.write() as catalog:
        erase_run_details(catalog, blocklist)

    assert "data" not in str(load_table(workspace, "runs"))
    assert undo_import(workspace).path is None
    assert [row["author"] for row in load_table(workspace, "origins")] == [None]
