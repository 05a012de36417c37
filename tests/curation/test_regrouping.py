import pytest

from foodcurate.curation.regrouping import regroup_photos
from foodcurate.storage import curation, models, photos, splits
from foodcurate.storage.photo_inserts import NewPhoto, Origin, insert_photos
from foodcurate.workflows.summaries.splits import format_split_changes
from tests.properties.support import make_blob

pytestmark = pytest.mark.slow

FULL_MATCH_REGION = {"box": [0, 0, 1, 1], "cropped": False, "overlaid": False, "sharper_by": 1}


@pytest.fixture
def workspace(empty_project):
    return empty_project.workspace


def add_photo(workspace, index, split, *, is_given=False, location=None, page=None, links=None):
    """Insert the photo `index`, with `links` from earlier indices to link kinds, and regroup."""
    photo = NewPhoto(make_blob(index), Origin("import", location or str(index), page), split, is_given)
    link_rows = [
        {"first": first, "second": index, "kind": kind, "details": [FULL_MATCH_REGION] * 2}
        for first, kind in (links or {}).items()
    ]
    with workspace.write() as catalog:
        insert_photos(catalog, [photo], workspace.load_config().splits)
        curation.save_detections(catalog, [{"serial": index}], link_rows)
        photo_count = photos.load_totals(catalog).photos
    regroup_photos(workspace, photo_count, [], complete=True)


def record_export(workspace):
    with workspace.write() as catalog:
        splits.record_exported_splits(
            catalog, dict(catalog.execute("SELECT id, split FROM photos").fetchall())
        )


def load_outcome(workspace):
    """Return each photo's split and exclusion reason, and the counts of split changes."""
    with workspace.read() as catalog:
        rows = catalog.execute("SELECT split, reason FROM current_photos ORDER BY serial").fetchall()
        return rows, splits.count_split_changes(catalog)


def test_regroup_photos_link_between_exported_splits_excludes_test_photo(workspace):
    add_photo(workspace, 0, "train")
    add_photo(workspace, 1, "test")
    record_export(workspace)
    add_photo(workspace, 2, "val", links={0: "shot", 1: "shot"})
    add_photo(workspace, 3, "train", links={1: "copy"})

    rows, split_changes = load_outcome(workspace)
    assert rows[:3] == [("train", None), ("test", "copy"), ("train", None)]
    assert rows[3][1] == "leak"
    assert split_changes == {"left_out_leak": 2, "moved_linked": 1}
    assert format_split_changes(split_changes)[1].startswith("  2 photos left out as leaks")


def test_regroup_photos_exported_photos_are_copies_keeps_training_one(workspace):
    add_photo(workspace, 0, "train")
    add_photo(workspace, 1, "test")
    record_export(workspace)
    add_photo(workspace, 1, "test", links={0: "copy"})
    assert load_outcome(workspace) == ([("train", None), ("test", "copy")], {"left_out_leak": 1})


def test_regroup_photos_collage_of_two_exported_splits_excludes_only_collage(workspace):
    add_photo(workspace, 0, "train")
    add_photo(workspace, 1, "test")
    record_export(workspace)
    add_photo(workspace, 2, "train")
    links = [
        {
            "first": part,
            "second": 2,
            "kind": "copy",
            "details": [FULL_MATCH_REGION, FULL_MATCH_REGION | {"box": box}],
        }
        for part, box in enumerate([[0, 0, 0.5, 1], [0.5, 0, 1, 1]])
    ]
    with workspace.write() as catalog:
        curation.save_detections(catalog, [], links)
    for _ in range(2):
        regroup_photos(workspace, 3, [], complete=True)
        assert load_outcome(workspace)[0] == [("train", None), ("test", None), ("train", "leak")]


def test_regroup_photos_one_exported_member_moves_the_others(workspace):
    add_photo(workspace, 0, "train")
    record_export(workspace)
    add_photo(workspace, 1, "test")
    add_photo(workspace, 2, "test", links={0: "shot", 1: "shot"})
    assert load_outcome(workspace) == ([("train", None)] * 3, {"moved_linked": 2})


@pytest.mark.parametrize(
    ("is_given", "expected_change"), [(False, "moved_linked"), (True, "moved_from_given")]
)
def test_regroup_photos_given_test_photo_stays_in_test(workspace, is_given, expected_change):
    add_photo(workspace, 0, "train", is_given=is_given, page="https://a.example/dosa")
    add_photo(workspace, 1, "test", is_given=True, page="https://a.example/dosa")
    add_photo(workspace, 0, "train", is_given=is_given, page="https://a.example/dosa")
    assert load_outcome(workspace) == ([("test", None)] * 2, {expected_change: 1})


def test_regroup_photos_given_test_photo_linked_to_trained_is_excluded_until_given_train(workspace):
    add_photo(workspace, 0, "train")
    with workspace.write() as catalog:
        models.mark_trained(catalog, [0])
    add_photo(workspace, 1, "test", is_given=True, links={0: "shot"})
    assert load_outcome(workspace) == ([("train", None), ("test", "leak")], {"left_out_leak": 1})
    add_photo(workspace, 1, "train", is_given=True)
    assert load_outcome(workspace) == ([("train", None)] * 2, {"moved_to_given": 1})


def test_regroup_photos_same_group_key_shares_split(workspace):
    add_photo(workspace, 0, "train")
    add_photo(workspace, 1, "val")
    with workspace.write() as catalog:
        catalog.execute("UPDATE origins SET group_key = 'restaurant 7'")
    add_photo(workspace, 2, "train")
    assert load_outcome(workspace)[0] == [("val", None), ("val", None), ("train", None)]


def test_insert_photos_given_split_again_moves_only_unexported_photos(workspace):
    add_photo(workspace, 0, "train")
    record_export(workspace)
    add_photo(workspace, 1, "train")
    for index in (0, 1):
        add_photo(workspace, index, "test", is_given=True)
    assert load_outcome(workspace) == (
        [("train", None), ("test", None)],
        {"moved_to_given": 1, "not_moved_fixed": 1},
    )


@pytest.mark.parametrize("given_splits", [("train", "test"), ("test", "train")])
def test_insert_photos_same_file_in_two_splits_is_test(workspace, given_splits):
    for split in given_splits:
        add_photo(workspace, 0, split, is_given=True, location=f"{split}/0.jpg")
    assert load_outcome(workspace) == ([("test", None)], {"moved_given_twice": 1})


def test_record_exported_splits_photo_moved_since_snapshot_moves_back_once(workspace):
    add_photo(workspace, 0, "train")
    with workspace.write() as catalog:
        for split in ("test", "val"):
            splits.record_exported_splits(catalog, {make_blob(0).id: split})
    assert load_outcome(workspace)[0] == [("test", None)]
