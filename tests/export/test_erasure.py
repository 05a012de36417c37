"""Rewriting a project's own exports without erased photos."""

from pathlib import Path

import pytest

from foodcurate.export.erasure import erase_photos_from_exports
from foodcurate.export.exporter import export_current_version
from foodcurate.export.versions import erase_photos_from_versions
from foodcurate.storage.photo_inserts import Origin
from tests.export.support import (
    PHOTO_FORMATS,
    add_labelled_photos,
    export_without_curation,
    read_directory_contents,
    read_export_rows,
)

pytestmark = pytest.mark.slow


def test_erase_photos_from_exports_rewrites_only_own_unedited_exports(small_project, output_directory):
    workspace, origin = small_project.workspace, Origin("urls", "https://erased.example/1.jpg")
    (photo_id,) = add_labelled_photos(small_project, [("dosa", "train")], origin=origin)
    own_directories = {"folders": Path(export_current_version(workspace).path)}
    for format_name in set(PHOTO_FORMATS) - own_directories.keys():
        own_directories[format_name] = small_project.root / format_name
        export_without_curation(small_project, own_directories[format_name], format_name)
    for directory in (output_directory, edited_directory := small_project.root / "edited"):
        export_without_curation(small_project, directory)
    (edited_directory / "notes.txt").touch()
    export_without_curation(small_project, emptied_directory := small_project.root / "urls", sources=["urls"])
    previous_sheet = (own_directories["folders"] / "contact_sheet.jpg").read_bytes()

    erase_photos_from_versions(workspace, [photo_id])
    changed_directories = erase_photos_from_exports(workspace, [photo_id])

    assert changed_directories == sorted([*own_directories.values(), emptied_directory])
    assert not emptied_directory.exists()
    assert [len(read_export_rows(path)) for path in (output_directory, edited_directory)] == [5, 5]
    for directory in own_directories.values():
        files = read_directory_contents(directory)
        assert sorted(row["label_index"] for row in read_export_rows(directory)) == [0, 1, 2, 2]
        assert not any(photo_id[:20] in str(path) for path in files)
        assert not any(b"erased.example" in data or photo_id[:20].encode() in data for data in files.values())
        assert files[Path("contact_sheet.jpg")] != previous_sheet
    export_without_curation(small_project, own_directories["csv"])  # It is still replaceable.
