"""Archives give what their unpacked directories would, or say what could not be read."""

import io
import stat
import tarfile
import zipfile

import pytest
from typer.testing import CliRunner

from foodcurate import FoodcurateError
from foodcurate.cli.main import app
from foodcurate.core.errors import OutOfMemoryError
from foodcurate.ingestion.entries import open_entries
from foodcurate.storage import blobs
from tests.support import generate_jpeg

MEMBER_BYTES = 2 * tarfile.BLOCKSIZE  # A header and one block of data.


def read_entries(path):
    with open_entries(path) as entries:
        return {"/".join(entry.parts): entry.read_bytes() for entry in entries}


@pytest.mark.parametrize(
    "damage_archive",
    [
        lambda data: data.replace(b"1.jpg", b"9.jpg"),
        lambda data: data[:MEMBER_BYTES] + bytes(MEMBER_BYTES) + data[2 * MEMBER_BYTES :],
        lambda data: data[: MEMBER_BYTES + 100],
        lambda data: data[:MEMBER_BYTES],
    ],
    ids=["checksum", "zeroed", "truncated header", "truncated between members"],
)
def test_open_entries_tar_with_damaged_header_raises(tmp_path, damage_archive):
    with tarfile.open(path := tmp_path / "photos.tar", "w") as archive:
        for index in range(3):
            (info := tarfile.TarInfo(f"{index}.jpg")).size = 1
            archive.addfile(info, io.BytesIO(b"x"))
    assert len(read_entries(path)) == 3
    path.write_bytes(damage_archive(path.read_bytes()))
    with pytest.raises(FoodcurateError, match=r"damaged.*after '0\.jpg'"):
        read_entries(path)


@pytest.mark.parametrize("archive_name", ["set.TAR.GZ", "set.zip"])
def test_open_entries_archive_with_links_equals_directory(tmp_path, archive_name):
    directory = tmp_path / "set"
    for name in ("raw/a.jpg", "project/foodcurate.toml", "project/b.jpg", "pizza/.hidden"):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(name)
    for name, target in {"pizza/a.jpg": "../raw/a.jpg", "sushi": "pizza", "raw/loop": ".."}.items():
        (directory / name).symlink_to(target)
    if archive_name.endswith(".zip"):
        with zipfile.ZipFile(tmp_path / archive_name, "w") as archive:
            for path in directory.rglob("*"):
                if path.is_symlink():
                    info = zipfile.ZipInfo(path.relative_to(directory).as_posix())
                    info.external_attr = stat.S_IFLNK << 16
                    archive.writestr(info, str(path.readlink()))
                else:
                    archive.write(path, path.relative_to(directory))
    else:
        with tarfile.open(tmp_path / archive_name, "w:gz") as archive:
            archive.add(directory, ".")
    expected_entries = dict.fromkeys(("pizza/a.jpg", "raw/a.jpg", "sushi/a.jpg"), b"raw/a.jpg")
    assert read_entries(tmp_path / archive_name) == read_entries(directory) == expected_entries


def test_import_zip_with_legacy_class_names_raises_with_remedy(empty_project, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "legacy.zip", "w") as archive:
        archive.writestr("NAME/1.jpg", generate_jpeg("pizza", 0))
    path.write_bytes(path.read_bytes().replace(b"NAME/", "김치/".encode("cp949")))
    with pytest.raises(FoodcurateError, match=r"not UTF-8.*Unpack the archive"):
        empty_project.import_photos(path, labels_from_folders=True, unknown_classes="add")
    assert empty_project.import_photos(path).legacy_names == 1


@pytest.mark.slow
def test_import_command_with_corrupt_member_stores_others_and_exits_with_1(empty_project, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "photos.zip", "w") as archive:
        archive.writestr("a.jpg", b"original")
        archive.writestr("b.jpg", generate_jpeg("pizza", 0))
    path.write_bytes(path.read_bytes().replace(b"original", b"modified"))
    result = CliRunner().invoke(app, ["-p", str(empty_project.root), "import", str(path)])
    assert (result.exit_code, len(empty_project.list())) == (1, 1)
    assert "a.jpg: it cannot be unpacked" in result.output


def test_import_out_of_memory_reports_file_and_continues(empty_project, tmp_path, monkeypatch):
    (directory := tmp_path / "input").mkdir()
    (directory / "a.jpg").write_bytes(large_photo := generate_jpeg("pizza", 0))
    (directory / "b.jpg").write_bytes(generate_jpeg("pizza", 1))
    store_photo = blobs.store_photo

    def store_unless_large(workspace, data, photo_id):
        if data == large_photo:
            raise OutOfMemoryError("out of memory")
        return store_photo(workspace, data, photo_id)

    monkeypatch.setattr(blobs, "store_photo", store_unless_large)
    result = empty_project.import_photos(directory)
    assert (result.photos, result.unread, result.failed) == (
        1,
        1,
        {str(directory / "a.jpg"): "out of memory"},
    )


def test_open_entries_tar_with_file_linked_to_itself_reads_file(tmp_path):
    with tarfile.open(path := tmp_path / "photos.tar", "w") as archive:
        (info := tarfile.TarInfo("1.jpg")).size = 1
        archive.addfile(info, io.BytesIO(b"x"))
        link = tarfile.TarInfo("1.jpg")
        link.type, link.linkname = tarfile.LNKTYPE, "1.jpg"
        archive.addfile(link)
    assert read_entries(path) == {"1.jpg": b"x"}
