"""Matching a label table's rows to files, and choosing its columns. The files are empty."""

import openpyxl
import pytest

from foodcurate import FoodcurateError
from foodcurate.core.classes import ClassList
from foodcurate.ingestion.dataset_detection import open_records

CLASSES = ClassList({"dosa": (), "idli": (), "none": ()})
ROBOFLOW_SUFFIX = ".rf." + "0a" * 16 + ".jpg"


def read_labels(directory, file_names, table_text, table_name="labels.csv"):
    """Return the labels that `table_text` gives to each of `file_names` in `directory` that has any."""
    for file_name in file_names:
        (directory / file_name).parent.mkdir(parents=True, exist_ok=True)
        (directory / file_name).touch()
    (label_file := directory.parent / table_name).write_text(table_text, "utf-8")
    with open_records(directory, CLASSES, label_file=label_file) as records:
        return {
            "/".join(record.entry.parts): [label.name for label in record.labels]
            for record in records
            if record.labels and record.entry.location.startswith(str(directory))
        }


@pytest.mark.slow
@pytest.mark.parametrize(
    "table_text",
    [
        "id,img_name,label\n1,2.jpg,dosa\n2,1.jpg,idli\n",
        "id,picture,label\n1,2.jpg,dosa\n2,1.jpg,idli\n",
        "id,picture name,label\n1,2,dosa\n2,1,idli\n",
        "photo,saved as,label\n1,2.jpg,dosa\n2,1.jpg,idli\n",
        "id,url,label\n2,https://x.example/a.jpg,dosa\n1,https://x.example/b.jpg,idli\n",
        "image_id,url,label\n2,https://x.example/1.jpg,dosa\n1,https://x.example/b.jpg,idli\n",
        "file,label,category\n2.jpg,0,dosa\n1.jpg,1,idli\n",
        "file,label,food\n2.jpg,0.0,dosa\n1.jpg,1.0,idli\n",
        "file,category,dish\n2.jpg,breakfast,dosa\n1.jpg,breakfast,idli\n",
        "file,label,author\n2.jpg,dosa,N/A\n1.jpg,idli,\n1.jpg,NaN,\n",
        "file,label\nbatch1/2.jpg,dosa\nbatch1/1.jpg,idli\nbatch2/1.jpg,dosa\n",
        "file,label\nimages/2.jpg,dosa\nimages/1.jpg,idli\n",
        "file,label\n/home/ann/2.jpg,dosa\nC:\\ann\\1.jpg,idli\n",
    ],
)
def test_label_file_columns_and_paths_label_named_files(tmp_path, table_text):
    actual = read_labels(tmp_path / "batch1", ["1.jpg", "2.jpg"], table_text)
    assert actual == {"1.jpg": ["idli"], "2.jpg": ["dosa"]}


@pytest.mark.parametrize(
    ("file_name", "raw_paths"),
    [
        ("1.jpg", ["batch2/1.jpg"]),
        ("1.jpg", ["monday/1.jpg"]),
        ("1.jpg", ["../1.jpg"]),
        ("1.jpg", ["/data/batch2/1.jpg"]),
        ("1.jpg", ["20240131-1.jpg"]),
        ("dosa/1.jpg", ["batch2/dosa/1.jpg"]),
        ("dosa/1.jpg", ["https://x.example/idli/1.jpg"]),
        ("train/1.jpg", ["/data/test/1.jpg"]),
        ("dosa/1.jpg", ["batch1/dosa/0.jpg", "other/dosa/1.jpg"]),
    ],
)
def test_label_file_path_in_other_directory_labels_no_namesake(tmp_path, file_name, raw_paths):
    table_text = "file,label\n" + "".join(f"{raw_path},idli\n" for raw_path in raw_paths)
    assert file_name not in read_labels(tmp_path / "batch1", [file_name, "dosa/0.jpg"], table_text)


@pytest.mark.parametrize(
    ("file_name", "raw_path"),
    [
        ("my dosa (1).jpg", "/data/upload/3/0a1b2c3d-my_dosa_1.jpg"),
        ("a.jpg", "0a1b2c3d-a.jpg"),
        ("0a1b2c3d-a.jpg", "/data/upload/3/0a1b2c3d-a.jpg"),
        ("0a1b2c3d-my_dosa.jpg", "my dosa.jpg"),
        ("my dosa.png", "my-dosa_png" + ROBOFLOW_SUFFIX),
        ("a_jpg" + ROBOFLOW_SUFFIX, "a.jpg"),
    ],
)
def test_label_file_name_changed_by_upload_is_matched(tmp_path, file_name, raw_path):
    actual = read_labels(tmp_path / "set", [file_name, "b.jpg"], f"image,choice\n{raw_path},dosa\n")
    assert actual == {file_name: ["dosa"]}


@pytest.mark.parametrize(
    ("table_text", "expected_message"),
    [
        ("image,label\n0a1b2c3d-1.jpg,dosa\n4e5f6a7b-1.jpg,idli\n", "different files called"),
        ("before,after,label\n1.jpg,2.jpg,dosa\n", "both 'before' and 'after'"),
    ],
)
def test_label_file_ambiguous_files_raise(tmp_path, table_text, expected_message):
    with pytest.raises(FoodcurateError, match=expected_message):
        read_labels(tmp_path / "set", ["1.jpg", "2.jpg"], table_text)


def test_label_file_named_after_split_labels_only_that_directory(tmp_path):
    file_names = ["train_images/0.jpg", "test_images/0.jpg", "test_images/1.jpg"]
    actual = read_labels(tmp_path / "set", file_names, "id,label\n0,dosa\n1,idli\n", "train.csv")
    assert actual == {"train_images/0.jpg": ["dosa"]}


def test_label_file_null_marker_that_names_class_is_label(tmp_path):
    actual = read_labels(tmp_path / "set", ["1.jpg", "2.jpg"], "file,label\n1.jpg,none\n2.jpg,null\n")
    assert actual == {"1.jpg": ["none"]}


def test_label_file_workbook_behind_link_is_read(tmp_path):
    workbook = openpyxl.Workbook()
    for row in (["Image ID", "Label"], [7, "dosa"]):
        workbook.active.append(row)
    workbook.save(tmp_path / "blob")
    (tmp_path / "set").mkdir()
    (tmp_path / "set" / "7.jpg").touch()
    (tmp_path / "set" / "labels.xlsx").symlink_to(tmp_path / "blob")
    with open_records(tmp_path / "set" / "labels.xlsx", CLASSES) as records:
        assert [(record.entry.parts, record.labels[0].name) for record in records] == [(("7.jpg",), "dosa")]
