"""Which directories an export may replace, and what a failed export leaves."""

import pytest

from foodcurate import FoodcurateError
from foodcurate.export import copying
from tests.export.support import read_directory_contents, read_export_rows

pytestmark = pytest.mark.slow


def test_export_to_existing_directory_replaces_only_unmodified_export(mixed_project, output_directory):
    mixed_project.export(output_directory)
    expected_files = read_directory_contents(output_directory)
    mixed_project.export(output_directory)
    assert read_directory_contents(output_directory) == expected_files
    card_path, user_file = output_directory / "README.md", output_directory / "train" / "notes.txt"
    user_file.write_text("notes")
    for path in (output_directory, output_directory / "train", card_path, mixed_project.root):
        with pytest.raises(FoodcurateError, match="did not write"):
            mixed_project.export(path)
    user_file.unlink()
    card_path.write_bytes(card_path.read_bytes().replace(b"Food", b"Good"))
    with pytest.raises(FoodcurateError, match="changed since"):
        mixed_project.export(output_directory)
    for path in (mixed_project.workspace.get_export_directory(1), mixed_project.root / "photos" / "new"):
        with pytest.raises(FoodcurateError, match="project's own"):
            mixed_project.export(path)


def test_export_to_directory_from_other_project_or_user_raises(mixed_project, labelled_project, tmp_path):
    labelled_project.export(other_export := tmp_path / "other")
    with pytest.raises(FoodcurateError, match="another project's export"):
        mixed_project.export(other_export)
    labelled_project.export(other_export.rename(tmp_path / "moved"))
    (empty_subdirectory := tmp_path / "user" / "train").mkdir(parents=True)
    with pytest.raises(FoodcurateError, match="did not write"):
        mixed_project.export(tmp_path / "user")
    version = mixed_project.export(empty_subdirectory).version
    assert mixed_project.export(mixed_project.root / "exports/2a").version == version


@pytest.mark.parametrize("use_processes", [False, True])
def test_export_with_corrupt_original_raises_and_keeps_previous_export(
    mixed_project, tmp_path, monkeypatch, use_processes
):
    parent_directory = tmp_path / "exports"
    mixed_project.export(export_directory := parent_directory / "existing", max_side=300)
    expected_files = read_directory_contents(parent_directory)
    if use_processes:
        monkeypatch.setattr(copying, "MIN_JOBS_FOR_PROCESSES", 1)
        monkeypatch.setattr(copying, "CPU_COUNT", 3)
        mixed_project.export(
            export_directory, max_side=300
        )  # Processes must write the same bytes as threads.
    photo_id = read_export_rows(export_directory)[5]["id"]
    mixed_project.workspace.get_original_path(photo_id).write_bytes(b"damaged")
    for path in (export_directory, parent_directory / "new"):
        with pytest.raises(FoodcurateError, match="is damaged"):
            mixed_project.export(path)
    assert read_directory_contents(parent_directory) == expected_files
