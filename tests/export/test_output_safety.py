"""An export's effect on its output directory: edits, permissions, concurrent writers and kills."""

import shutil
import stat

import pytest

from foodcurate import FoodcurateError
from foodcurate.core.files import get_temporary_directories, replace_directory_atomically
from foodcurate.export.staging import remove_abandoned_staging, stage_export
from tests.export.support import export_without_curation, read_directory_contents

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("format_name", "pattern"),
    [
        ("folders", "train/*/*.jpg"),
        ("folders", "contact_sheet.jpg"),
        ("csv", "export.json"),
        ("imagefolder", "train/metadata.parquet"),
        ("webdataset", "train/*.tar"),
    ],
)
def test_export_over_edit_of_same_size_raises_and_keeps_edit(
    small_project, output_directory, format_name, pattern
):
    export_without_curation(small_project, output_directory, format_name)
    path = next(output_directory.glob(pattern))
    data = path.read_bytes()
    path.write_bytes(data.replace(b"dosa", b"poha") if path.suffix == ".json" else data[:-1] + b"?")
    expected_files = read_directory_contents(output_directory)
    with pytest.raises(FoodcurateError, match="changed since"):
        export_without_curation(small_project, output_directory, format_name)
    assert read_directory_contents(output_directory) == expected_files


@pytest.mark.parametrize(
    "relative_path", ["accounts.json", "Photos/a", "logs/a", ".locks/a", "comparison", "catalog.duckdb.wal"]
)
def test_export_to_project_file_raises(small_project, relative_path):
    with pytest.raises(FoodcurateError, match="project's own"):
        small_project.export(small_project.root / relative_path)


def test_export_to_files_of_other_project_raises(small_project, empty_project):
    with pytest.raises(FoodcurateError, match="project's own"):
        small_project.export(empty_project.root / "exports" / "0001")


@pytest.mark.parametrize("mode", [0o700, 0o2750])
def test_replace_directory_keeps_mode_during_and_after_write(output_directory, mode):
    output_directory.mkdir()
    output_directory.chmod(mode)
    with replace_directory_atomically(output_directory) as staging_directory:
        assert stat.S_IMODE(staging_directory.stat().st_mode) == mode
    assert stat.S_IMODE(output_directory.stat().st_mode) == mode


@pytest.mark.parametrize("directory_exists", [False, True])
def test_stage_export_two_projects_at_once_keeps_first_to_finish(
    small_project, empty_project, output_directory, directory_exists
):
    if directory_exists:
        output_directory.mkdir()

    def write_both():
        with stage_export(small_project.workspace, output_directory) as slow_directory:
            (slow_directory / "slow").touch()
            with stage_export(empty_project.workspace, output_directory) as fast_directory:
                (fast_directory / "fast").touch()

    with pytest.raises(FoodcurateError, match="at the same time"):
        write_both()
    assert [path.name for path in output_directory.iterdir()] == ["fast"]
    assert list(output_directory.parent.glob(".*")) == []


def test_remove_abandoned_staging_after_kill_during_swap_restores_export(small_project, output_directory):
    workspace = small_project.workspace
    export_without_curation(small_project, output_directory)
    expected_files = read_directory_contents(output_directory)
    interrupted_export = stage_export(workspace, output_directory)
    staging_directory = interrupted_export.__enter__()  # A killed process never exits the block.
    shutil.copytree(output_directory, staging_directory, dirs_exist_ok=True)
    output_directory.rename(staging_directory.with_suffix(".foodcurate-old"))
    assert len(remove_abandoned_staging(workspace, dry_run=True)) == 2
    assert len(remove_abandoned_staging(workspace)) == 2
    assert list(output_directory.parent.glob(".*")) == []
    assert read_directory_contents(output_directory) == expected_files


def test_remove_abandoned_staging_finds_directories_left_by_format_1(small_project, output_directory):
    export_without_curation(small_project, output_directory)
    directories = (output_directory, small_project.workspace.get_export_directory(7))
    expected_paths = sorted(get_temporary_directories(path, path.name)[0] for path in directories)
    for path in expected_paths:
        path.mkdir()
    assert remove_abandoned_staging(small_project.workspace) == expected_paths
    assert not any(path.exists() for path in expected_paths)
