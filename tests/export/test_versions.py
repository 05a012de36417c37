"""Dataset versions: numbering, numbered exports, diffs and erasure."""

import shutil
from pathlib import Path

import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.export.diff import PhotoChange
from foodcurate.export.exporter import export_current_version
from tests.export.support import CLASSES, index_export_rows, index_photo_ids, read_directory_contents
from tests.support import edit_config, generate_textured_image, run_cli

pytestmark = pytest.mark.slow


def test_version_number_increases_only_when_dataset_changes(mixed_project, tmp_path, output_directory):
    first_result = export_current_version(mixed_project.workspace)
    assert (first_result.version, export_current_version(mixed_project.workspace)) == (1, first_result)
    moved_project = Project(shutil.copytree(mixed_project.root, tmp_path / "moved"))
    assert moved_project.export(output_directory).version == 1
    assert read_directory_contents(output_directory) == read_directory_contents(Path(first_result.path))
    assert mixed_project.export(tmp_path / "csv", format="csv", licences="open").version == 1
    mixed_project.label({index_photo_ids(mixed_project)["unlabelled"]: CLASSES[0]})
    assert mixed_project.export(output_directory).version == 2
    assert export_current_version(mixed_project.workspace).version == 2


def test_numbered_export_hard_links_unchanged_files_but_not_originals(mixed_project):
    originals = read_directory_contents(mixed_project.root / "photos")
    first_directory = Path(export_current_version(mixed_project.workspace).path)
    first_rows = index_export_rows(first_directory)
    (corrupted_path := first_directory / first_rows["nc"]["file_name"]).chmod(0o644)
    corrupted_path.write_bytes(bytes(corrupted_path.stat().st_size))
    (deleted_path := first_directory / first_rows["rare"]["file_name"]).chmod(0o644)
    deleted_path.unlink()
    mixed_project.label({index_photo_ids(mixed_project)["large"]: CLASSES[1]}, verdict=True)
    second_directory = Path(export_current_version(mixed_project.workspace).path)
    link_counts = {
        stem: (second_directory / row["file_name"]).stat().st_nlink
        for stem, row in index_export_rows(second_directory).items()
    }
    assert link_counts == dict.fromkeys(link_counts, 2) | {"nc": 1, "rare": 1}
    photo_paths = list(second_directory.glob("*/*/*.jpg"))
    assert not any(path.stat().st_mode & 0o222 for path in photo_paths)
    assert {path.read_bytes() for path in photo_paths} <= set(originals.values())
    assert read_directory_contents(mixed_project.root / "photos") == originals
    assert {path.stat().st_nlink for path in mixed_project.root.glob("photos/*/*")} == {1}


def test_diff_after_edits_lists_added_relabelled_removed_and_replaced(mixed_project, tmp_path):
    photo_ids = index_photo_ids(mixed_project)
    mixed_project.export(tmp_path / "old", label_kinds="person,scripted")
    with pytest.raises(FoodcurateError, match="not yet two versions"):
        mixed_project.diff()
    mixed_project.label(
        {photo_ids["unlabelled"]: CLASSES[0], photo_ids["nc"]: CLASSES[2], photo_ids["7"]: "junk"},
        verdict=True,
    )
    generate_textured_image(2).save(tmp_path / "duplicate.png")  # An import supersedes a crawled duplicate.
    mixed_project.import_photos(tmp_path / "duplicate.png")
    edit_config(mixed_project, '"a test." = {}', 'renamed = { aliases = ["a test."] }')
    mixed_project.export(tmp_path / "new", format="parquet", label_kinds="person,scripted")
    duplicate_id = index_photo_ids(mixed_project)["duplicate"]
    for diff in (
        mixed_project.diff(),
        mixed_project.diff(1),
        mixed_project.diff("0001", 2),
        mixed_project.diff(tmp_path / "old", tmp_path / "new"),
    ):
        assert diff.added == [PhotoChange(photo_ids["unlabelled"], None, CLASSES[0])]
        assert diff.relabelled == [PhotoChange(photo_ids["nc"], CLASSES[1], CLASSES[2])]
        assert diff.removed == [PhotoChange(photo_ids["7"], CLASSES[0], None)]
        assert [(change.old, change.new) for change in diff.replaced] == [
            (photo_ids["scripted"], duplicate_id)
        ]
        assert list(diff.classes[CLASSES[0]].values()) == [3, 1, 0, 0, 1, 3]
    summary = run_cli("-p", mixed_project.root, "diff").stdout
    assert "version 1 to version 2: 1 added, 1 relabelled, 1 removed" in summary
    with pytest.raises(FoodcurateError, match="not an export"):
        mixed_project.diff(tmp_path)


def test_forget_exported_photo_lists_exports_and_erases_it_from_versions(
    mixed_project, tmp_path, output_directory
):
    photo_ids = index_photo_ids(mixed_project)
    numbered_directory = Path(export_current_version(mixed_project.workspace).path)
    mixed_project.export(tmp_path / "shards", format="webdataset")
    mixed_project.export(tmp_path / "filtered", licences="CC0")
    shutil.rmtree(mixed_project.export(tmp_path / "deleted").path)
    assert mixed_project.forget(photo_ids["unlabelled"], dry_run=True).exports == []
    expected_stems = set(index_export_rows(numbered_directory)) - {"nc"}
    result = mixed_project.forget(photo_ids["nc"])
    assert (result.exports, result.versions) == ([str(tmp_path / "shards")], [1])
    mixed_project.export(output_directory, version=1)
    assert (
        set(index_export_rows(numbered_directory))
        == set(index_export_rows(output_directory))
        == expected_stems
    )
    assert b"cook.example/large" in (output_directory / "nutrition.json").read_bytes()
    mixed_project.forget(domains="cook.example")
    mixed_project.export(output_directory, version=1)
    assert not any(b"cook.example" in data for data in read_directory_contents(output_directory).values())
