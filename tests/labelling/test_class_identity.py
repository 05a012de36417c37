"""Class identities: labels and export indices through renames, merges, undos and edits by hand."""

import shutil
import tarfile

import duckdb
import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.core.annotations import Annotation
from foodcurate.labelling.annotations import record_annotations
from foodcurate.labelling.class_edits import (
    apply_edit,
    build_add_edit,
    build_merge_edit,
    build_remove_edit,
    build_rename_edit,
    build_update_edit,
    undo_change,
)
from foodcurate.storage import class_registry, export_indices, models
from foodcurate.storage.migration import MIGRATIONS
from foodcurate.storage.photo_inserts import NewPhoto, Origin, insert_photos
from foodcurate.storage.pipeline_state import ModelVersion
from tests.properties.support import make_blob
from tests.support import REPOSITORY, edit_config

BLOBS = [make_blob(photo_index) for photo_index in range(4)]
INITIAL_LABELS = ["a", "b", "c", None]


def label_photo(project, photo_index, label, verdict="is", method="csv"):
    annotation = Annotation(BLOBS[photo_index].id, label, verdict)
    record_annotations(project.workspace, [annotation], method=method, annotator="someone")


def get_labels(project):
    with project.workspace.read() as catalog:
        return catalog.fetch_column("SELECT label FROM current_photos ORDER BY serial")


def assign_indices(project):
    with project.workspace.write() as catalog:
        class_registry.validate_no_missing_classes(catalog)
        class_ids = class_registry.load_class_ids(catalog)
        records = export_indices.assign_export_indices(catalog, [class_ids[name] for name in project.classes])
    return {record.name: record.export_index for record in records if record.is_listed}


@pytest.fixture(scope="module")
def project_directory(tmp_path_factory):
    project = Project.init(tmp_path_factory.mktemp("classes"), ["a", "b", "c", "d"])
    new_photos = [NewPhoto(blob, Origin("import", blob.id)) for blob in BLOBS]
    with project.workspace.write() as catalog:
        insert_photos(catalog, new_photos, project.workspace.load_config().splits)
    for photo_index, label in enumerate(INITIAL_LABELS[:3]):
        label_photo(project, photo_index, label)
    assign_indices(project)
    return project.root


@pytest.fixture
def project(project_directory, tmp_path):
    """The exported classes a to d, and four photos with `INITIAL_LABELS`."""
    return Project(shutil.copytree(project_directory, tmp_path / "project"))


@pytest.mark.slow
def test_export_indices_after_edits_are_never_changed_or_reused(project):
    for edit in (build_rename_edit("c", "0"), build_merge_edit("a", "b"), build_remove_edit("d")):
        apply_edit(project.workspace, edit)
    apply_edit(project.workspace, build_add_edit("a"))
    assert assign_indices(project) == {"b": 1, "0": 2, "a": 4}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edit", "successor"), [(build_rename_edit("a", "x"), "x"), (build_merge_edit("a", "b"), "b")]
)
def test_former_name_resolves_without_steering_until_new_class_takes_it(project, edit, successor):
    apply_edit(project.workspace, edit)
    classes = project.workspace.load_config().class_list
    assert (classes.find_label("A"), classes.aliases[successor]) == (successor, ())
    assert classes.find_mentioned_classes("a recipe") == set()
    apply_edit(project.workspace, build_add_edit("a"))
    label_photo(project, 3, "a")
    assert get_labels(project) == [successor, "b", "c", "a"]


@pytest.mark.slow
def test_undo_change_repeated_restores_file_labels_and_indices(project):
    edit_config(project, "b = {}", "# A note\nb = {}  # Another")
    original_text = project.workspace.config_path.read_text()
    edits = [
        build_rename_edit("b", "x"),
        build_merge_edit("a", "c"),
        build_add_edit("a", parent="x"),
        build_remove_edit("d"),
        build_update_edit("c", description="Text"),
    ]
    changes = [apply_edit(project.workspace, edit) for edit in edits]
    assert [change.unlabelled_count for change in changes] == [0, 0, 1, 0, 0]
    assert get_labels(project) == ["c", None, "c", None]
    with pytest.raises(FoodcurateError, match="changed again"):
        undo_change(project.workspace, changes[0].number)
    descriptions = [undo_change(project.workspace).description for _ in edits]
    assert descriptions[::-1] == [change.description for change in changes]
    assert descriptions[3:] == ["merged 'a' into 'c'", "renamed 'b' to 'x'"]
    assert project.workspace.config_path.read_text() == original_text
    assert get_labels(project) == INITIAL_LABELS
    assert assign_indices(project) == {"a": 0, "b": 1, "c": 2, "d": 3}
    with pytest.raises(FoodcurateError, match="no class change"):
        undo_change(project.workspace)


def test_undo_change_of_merge_restores_negative_annotations(project):
    query = "SELECT label FROM effective_annotations WHERE verdict = 'is_not'"
    label_photo(project, 3, "b", "is_not", "grid")
    apply_edit(project.workspace, build_merge_edit("a", "b"))
    with project.workspace.read() as catalog:
        assert catalog.fetch_column(query) == []
    undo_change(project.workspace)
    with project.workspace.read() as catalog:
        assert catalog.fetch_column(query) == ["b"]


def test_undo_change_of_added_class_with_labels_raises(project):
    apply_edit(project.workspace, build_add_edit("x"))
    label_photo(project, 3, "x")
    with pytest.raises(FoodcurateError, match="'x' has 1 label"):
        undo_change(project.workspace)
    assert "x" in project.classes


def test_remove_class_with_only_superseded_labels_succeeds(project):
    label_photo(project, 0, "b")
    apply_edit(project.workspace, build_remove_edit("a"))
    assert (project.classes, get_labels(project)) == (["b", "c", "d"], ["b", "b", "c", None])


@pytest.mark.slow
@pytest.mark.parametrize(
    "new_entry", ["x = {}", 'x = { aliases = ["b"] }', 'y = {}\nx = { former_names = ["b"] }']
)
def test_rename_by_hand_keeps_labels_and_index(project, new_entry):
    edit_config(project, "b = {}", new_entry)
    assert get_labels(project) == ["a", "x", "c", None]
    assert assign_indices(project)["x"] == 1
    assert project.workspace.load_config().class_list.find_label("b") == "x"
    undo_change(project.workspace)
    assert get_labels(project) == INITIAL_LABELS


def test_replacing_unlabelled_class_by_hand_is_no_rename(project):
    edit_config(project, "d = {}", "x = {}")
    assert assign_indices(project)["x"] == 4
    assert project.workspace.load_config().class_list.find_label("d") is None


def test_ambiguous_edit_by_hand_raises_until_former_name_is_declared(project):
    edit_config(project, "b = {}", "x = {}\ny = {}")
    with pytest.raises(FoodcurateError, match=r"'b' \(1 label\).*former_names = \['b'\]"):
        assign_indices(project)
    edit_config(project, "y = {}", "y = { former_names = ['b'] }")
    assert get_labels(project) == ["a", "y", "c", None]
    assert assign_indices(project) == {"a": 0, "y": 1, "c": 2, "d": 3, "x": 4}


def test_class_edit_with_sub_table_layout_is_undone(project):
    project.workspace.config_path.write_text("[classes.a]\n[classes.b]\ntarget = 3\n[classes.c]\n")
    apply_edit(project.workspace, build_rename_edit("b", "x"))
    assert project.workspace.load_config().targets["x"] == 3
    undo_change(project.workspace)
    assert (sorted(project.classes), get_labels(project)) == (["a", "b", "c"], INITIAL_LABELS)


def test_load_promotions_after_name_is_reused_follows_class_ids(project):
    with project.workspace.write() as catalog:
        models.save_output_classes(catalog, "job", [1, 2, 4])
        models.save_model_report(catalog, 1, "job", {})
        models.promote_model(catalog, ModelVersion(1, ["a", "b", "d"], 1))
    for edit in (build_rename_edit("a", "x"), build_add_edit("a"), build_remove_edit("d")):
        apply_edit(project.workspace, edit)
    with project.workspace.read() as catalog:
        assert models.load_promotions(catalog)[0].classes == ["x", "b", ""]


def test_adopt_format_1_indices_renamed_class_keeps_index(tmp_path):
    with tarfile.open(REPOSITORY / "tests" / "storage" / "format_1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    with Project(tmp_path / "project").workspace.write() as catalog:
        records = export_indices.adopt_format_1_indices(catalog, ["donut", "gone", "pizza"])
        assert [(record.name, record.removed) for record in records] == [
            ("doughnut", False),
            ("gone", True),
            ("pizza", False),
        ]
        assert catalog.fetch_column("SELECT class_ids FROM model_classes") == [[3, 1, 2]]


def test_migration_format_1_aliases_become_renamed_merged_and_missing_classes():
    with duckdb.connect() as connection:
        connection.execute(MIGRATIONS[0][0].read_text())
        connection.execute("""
            INSERT INTO class_lists (version, classes) VALUES
                (1, '{"old": [], "source": [], "target": [], "lost": []}'),
                (2, '{"target": ["source"], "new": ["old"]}');
            INSERT INTO renames VALUES ('old', 'new');
            INSERT INTO label_events (seq, request, photo, verdict, label, annotator, method, class_list)
            SELECT unnest([1, 2, 3]), '', 0, 'is', unnest(['old', 'lost', 'junk']), '', 'csv', 1
        """)
        connection.execute(MIGRATIONS[1][0].read_text())
        assert connection.execute("SELECT id, name, merged_into, missing FROM classes").fetchall() == [
            (1, "target", None, False),
            (2, "new", None, False),
            (3, "source", 1, False),
            (4, "lost", None, True),
        ]
        assert connection.execute("SELECT class_id FROM label_events").fetchall() == [(2,), (4,), (None,)]
