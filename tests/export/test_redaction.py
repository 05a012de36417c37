"""What an export withholds: URL secrets, account ids, unlisted fields, control characters, machine labels."""

from dataclasses import asdict
from pathlib import Path

import pytest
import yaml

from foodcurate import FoodcurateError, Project
from foodcurate.export.exporter import export_current_version
from foodcurate.export.redaction import PUBLIC_DETAIL_FIELDS, PUBLIC_ORIGIN_FIELDS, redact_origin, redact_url
from foodcurate.storage.photo_inserts import Origin
from tests.export.support import (
    PHOTO_FORMATS,
    add_labelled_photos,
    export_without_curation,
    read_directory_contents,
    read_export_rows,
)
from tests.support import REPOSITORY


@pytest.mark.parametrize(
    ("url", "expected_url"),
    [
        ("https://a.example/1.jpg?X-Amz-Signature=s&api_key=k", "https://a.example/1.jpg"),
        ("s3://key:secret@bucket/1.jpg#access_token=t", "s3://bucket/1.jpg"),
        ("https://a.example/?p=12&sig=34", "https://a.example/?p=12"),
        ("https://a.example/uc?id=1AbCdEf", "https://a.example/uc"),
        (
            "https://a.example/index.php?title=File:Dosa.jpg",
            "https://a.example/index.php?title=File:Dosa.jpg",
        ),
        ("https://a.example/1.jpg;jsessionid=A1", "https://a.example/1.jpg"),
        ("https://a.example/upload/s--Ai4Znfl3--/1.jpg", "https://a.example/upload/1.jpg"),
        ("https://a.example/b.example%2F1.jpg%3Fkey%3Dk", "https://a.example/b.example%2F1.jpg"),
        ("https://a.example/What%3F_Dosa.jpg", "https://a.example/What%3F_Dosa.jpg"),
        ("snacks/what?.jpg", "snacks/what?.jpg"),
    ],
)
def test_redact_url_keeps_only_what_identifies_the_page(url, expected_url):
    assert redact_url(url) == expected_url


@pytest.mark.parametrize(
    ("account_id", "location", "page", "expected_page"),
    [
        (
            "did:plc:abc",
            "https://cdn.bsky.app/img/plain/did:plc:abc/cid@jpeg",
            "https://bsky.app/profile/did:plc:abc/post/3k",
            "https://bsky.app/profile/asha.example/post/3k",
        ),
        (
            "12@N05",
            "https://live.staticflickr.com/1/34_ab_b.jpg",
            "https://www.flickr.com/photos/12@N05/34",
            "https://www.flickr.com/photo.gne?id=34",
        ),
    ],
)
def test_redact_origin_social_post_keeps_credit_without_account_id(account_id, location, page, expected_page):
    origin = Origin("social", location, page, "asha.example", details={"author_id": account_id})
    redacted_origin = redact_origin(asdict(origin) | {"time": None})
    assert account_id not in str(redacted_origin)
    assert (redacted_origin["page"], redacted_origin["author"]) == (expected_page, "asha.example")


def test_manual_lists_every_public_field():
    manual = (REPOSITORY / "docs" / "exporting.md").read_text("utf-8").partition("Only these fields")[2]
    assert [
        name for name in (*PUBLIC_ORIGIN_FIELDS, *PUBLIC_DETAIL_FIELDS) if f"`{name}`" not in manual
    ] == []


@pytest.mark.slow
def test_export_any_format_has_no_secret_or_control_character(small_project, tmp_path):
    url = "https://a.example/1.jpg?key=SECRET"
    details = {"url": url, "description": f"See {url}.", "author_id": "SECRET-1", "email": "SECRET"}
    origin = Origin("urls", url, url, "A\x1b[2J", "odd\x9b licence", f"From {url}", details)
    add_labelled_photos(small_project, [("dosa", "train")], origin=origin)
    for format_name in PHOTO_FORMATS:
        directory = tmp_path / format_name
        export_without_curation(small_project, directory, format_name, name="A\x7f\u2028B", creator="\x07")
        assert [path for path, data in read_directory_contents(directory).items() if b"SECRET" in data] == []
        card, attribution = (
            (directory / name).read_text("utf-8") for name in ("README.md", "ATTRIBUTION.csv")
        )
        assert (card + attribution[1:]).replace("\n", "").isprintable()
        assert yaml.safe_load(card.split("---\n")[1])["pretty_name"] == "A B"
        assert "From https://a.example/1.jpg" in attribution


@pytest.mark.slow
def test_export_scripted_labels_need_machine_labels_unless_retrain_has_no_others(tmp_path, output_directory):
    project = Project.init(tmp_path / "project", ["dosa", "idli"])
    add_labelled_photos(project, [("dosa", "train")], method="scripted")
    with pytest.raises(FoodcurateError, match=r"1 with machine labels\. Pass --machine-labels"):
        export_without_curation(project, output_directory)
    assert export_current_version(project.workspace).photos["train"] == 1
    add_labelled_photos(project, [("idli", "train")])
    for result, expected_methods in (
        (export_current_version(project.workspace), {"single"}),
        (export_without_curation(project, tmp_path / "a"), {"single"}),
        (export_without_curation(project, tmp_path / "b", machine_labels=True), {"single", "scripted"}),
        (export_without_curation(project, tmp_path / "c", label_kinds=["machine"]), {"scripted"}),
    ):
        assert {row["label_method"] for row in read_export_rows(Path(result.path))} == expected_methods
