"""`foodcurate audit`."""

import json
import shutil

import pytest
from PIL import Image, ImageOps

from foodcurate import FoodcurateError, Project
from tests.export.support import read_directory_contents
from tests.support import SMALL_EMBEDDER, generate_jpeg, generate_textured_image, run_cli, write_photos

pytestmark = pytest.mark.slow

MARKUP_FILE_NAME = "<img src=x onerror=alert(1)>.png"


def list_sorted_paths(files):
    return sorted(file.path for file in files)


@pytest.fixture(scope="module")
def dataset_directory(tmp_path_factory):
    """A dataset with one defect for each check."""
    directory = tmp_path_factory.mktemp("audited") / "snacks"
    train_directory = write_photos(directory / "train", ["pizza", "sushi"], range(16))
    test_directory = write_photos(directory / "test", ["pizza"], range(20, 23))
    (test_directory / "pizza").rename(test_directory / "Pizza")
    (train_directory / "pizza" / "mislabelled.jpg").write_bytes(generate_jpeg("sushi", 30))
    leaked_image = generate_textured_image(0)
    leaked_image.save(train_directory / "pizza" / "leak.jpg")
    ImageOps.mirror(leaked_image).resize((320, 240)).save(test_directory / "Pizza" / MARKUP_FILE_NAME)
    shutil.copy(train_directory / "pizza" / "0.jpg", train_directory / "sushi" / "conflict.jpg")
    Image.new("RGB", (200, 200), "grey").save(train_directory / "sushi" / "blank.jpg")
    (train_directory / "sushi" / "truncated.jpg").write_bytes(generate_jpeg("sushi", 31)[:900])
    (directory / "notes.txt").write_text("No photo.")
    return directory


@pytest.fixture(scope="module")
def audit_result(dataset_directory):
    initial_contents = read_directory_contents(dataset_directory)
    report_path = dataset_directory.parent / "report.html"
    result = Project.audit(dataset_directory, report_path, embedder=SMALL_EMBEDDER)
    assert read_directory_contents(dataset_directory) == initial_contents
    return result


def test_audit_with_injected_defects_finds_each(audit_result):
    leak_paths = [f"test/Pizza/{MARKUP_FILE_NAME}", "train/pizza/leak.jpg"]
    conflict_paths = ["train/pizza/0.jpg", "train/sushi/conflict.jpg"]
    assert [list_sorted_paths(leak.files) for leak in audit_result.leaks] == [leak_paths]
    assert list(map(list_sorted_paths, audit_result.conflicts)) == [conflict_paths]
    assert sorted(map(list_sorted_paths, audit_result.copies)) == [leak_paths, conflict_paths]
    label_issues = [(issue.file.path, issue.looks_like) for issue in audit_result.suspects]
    assert ("train/pizza/mislabelled.jpg", "sushi") in label_issues
    junk_findings = [(finding.file.path, finding.reason) for finding in audit_result.junk]
    assert junk_findings == [("train/sushi/blank.jpg", "blank")]
    assert list(audit_result.unreadable) == ["train/sushi/truncated.jpg"]
    assert [(count.photos, count.distinct) for count in audit_result.classes.values()] == [(22, 21), (18, 18)]
    assert audit_result.lacking == ["test/sushi"]
    assert audit_result.headlines["Leaks"].startswith("1 of 4 test photos (25.0%)")


def test_audit_report_in_browser_shows_inline_images_and_escapes_names(audit_result, dataset_directory, page):
    requested_urls, report_url = [], (dataset_directory.parent / "report.html").as_uri()
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(report_url)
    assert page.locator("h2").all_inner_texts() == list(audit_result.headlines)
    image_widths = page.eval_on_selector_all("img", "images => images.map(image => image.naturalWidth)")
    assert len(image_widths) == 9 + len(audit_result.suspects)
    assert all(image_widths)
    assert MARKUP_FILE_NAME in page.inner_text("body")
    assert [url for url in requested_urls if not url.startswith("data:")] == [report_url]


def test_audit_command_without_labels_infers_splits_from_file_names(tmp_path):
    (directory := tmp_path / "flat").mkdir()
    for stem, seed in (("train-1", 0), ("train_2", 1), ("val3", 0)):
        (directory / f"{stem}.jpg").write_bytes(generate_jpeg("pizza", seed))
    process = run_cli("audit", ".", "--embedder", SMALL_EMBEDDER, "--json", cwd=directory)
    result = json.loads(process.stdout)
    assert (result["splits"], len(result["leaks"]), result["suspects"]) == ({"train": 2, "val": 1}, 1, None)
    assert "1 of 1 val photos" in process.stderr
    assert result["report"] == str(tmp_path / "flat-audit.html")


def test_audit_evaluation_directory_reports_leak_and_photos_in_no_split(tmp_path):
    for directory_name, seed in (("training", 0), ("evaluation", 0), ("extra", 1)):
        (directory := tmp_path / "data" / directory_name / "pizza").mkdir(parents=True)
        (directory / "0.jpg").write_bytes(generate_jpeg("pizza", seed))
    result = Project.audit(tmp_path / "data", tmp_path / "audit.html", embedder=SMALL_EMBEDDER)
    assert result.headlines["Leaks"] == (
        "1 of 1 test photos (100.0%) are also in another split; not checked for 1 photo in no known split"
    )


def test_audit_with_invalid_paths_raises_specific_error(dataset_directory, empty_project, tmp_path):
    (user_file := tmp_path / "user.html").write_text("user content")
    (tmp_path / "empty").mkdir()
    for dataset_path, report_path, expected_message in (
        (dataset_directory, user_file, "is not an audit report"),
        (dataset_directory, dataset_directory / "report.html", "writes nothing inside"),
        (empty_project.root, None, "is a project"),
        (tmp_path / "empty", None, "no usable photo"),
        (tmp_path / "missing", None, "does not exist"),
    ):
        with pytest.raises(FoodcurateError, match=expected_message):
            Project.audit(dataset_path, report_path)
    assert user_file.read_text() == "user content"
