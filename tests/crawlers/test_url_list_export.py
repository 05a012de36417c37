"""Publishing a dataset as a list of URLs, and crawling that list."""

import hashlib

import pyarrow.csv
import pyarrow.parquet
import pytest

from foodcurate import FoodcurateError, Project
from foodcurate.export.erasure import erase_photos_from_exports
from foodcurate.export.redaction import find_public_url
from foodcurate.storage import pipeline_state
from foodcurate.storage.photo_inserts import Origin
from foodcurate.workflows.summaries.crawling import format_crawl_summary
from foodcurate.workflows.summaries.datasets import format_export_summary
from tests.export.support import add_labelled_photos, export_without_curation, read_directory_contents


@pytest.mark.parametrize(
    ("location", "expected_url"),
    [
        (
            "https://a.example/1.jpg?w=800&fit=640%2C480&utm_source=x",
            "https://a.example/1.jpg?w=800&fit=640%2C480",
        ),
        ("https://a.example/photo.php?id=12", "https://a.example/photo.php?id=12"),
        ("https://a.example/1.jpg?w=800&X-Amz-Signature=abc", None),
        ("https://a.example/s--abcd1234--/1.jpg", None),
        ("https://a.example/1.jpg;jsessionid=abc", None),
        ("https://name:password@a.example/1.jpg", None),
        ("https://cdn.example/did:plc:abc/1.jpg", None),
        ("/home/someone/1.jpg", None),
    ],
)
def test_find_public_url_keeps_renditions_and_refuses_secrets(location, expected_url):
    origin = Origin("urls", location, details={"author_id": "did:plc:abc"})
    assert find_public_url(vars(origin) | {"time": None}) == expected_url


@pytest.mark.slow
def test_url_list_export_crawl_checks_hashes_and_keeps_splits(site, workspace, tmp_path):
    project, list_path = Project(workspace.project_directory), tmp_path / "menu.csv"
    paths = ["/a.jpg?w=800", "/b.jpg", "/gone.jpg", "/changed.jpg", "/signed.jpg?token=SECRET"]
    cells = ["dosa,test,,120", "idli,val,scripted,", "dosa,train,,1", "dosa,train,,2", "dosa,train,,3"]
    lines = [f"{site.url}{site.add_photo(path)},{text}\n" for path, text in zip(paths, cells, strict=True)]
    list_path.write_text("url,label,split,label_method,Grams\n" + "".join(lines))
    project.crawl("urls", urls=[str(list_path)])
    with workspace.write() as catalog:
        pipeline_state.CURATED_COUNT.save(catalog, len(paths))
    add_labelled_photos(project, [("dosa", "train")])
    assert "--format urls" in format_export_summary(export_without_curation(project, tmp_path / "pixels"))

    directory = project.root / "published"
    result = export_without_curation(project, directory, "urls", machine_labels=True)
    files = read_directory_contents(directory)
    assert result.left_out == {"with no public URL": 2}
    assert not any(b"SECRET" in data or data.startswith(b"\xff\xd8") for data in files.values())
    columns = ["url", "sha256", "label", "split", "Grams"]
    rows = pyarrow.parquet.read_table(directory / "urls.parquet", columns=columns).to_pylist()
    assert pyarrow.csv.read_csv(directory / "urls.csv").select(columns).to_pylist() == rows
    for row in rows:
        assert (
            row["sha256"] == hashlib.sha256(site.routes[row["url"].removeprefix(site.url)].body).hexdigest()
        )

    del site.routes["/gone.jpg"]
    site.routes["/changed.jpg"] = site.routes[paths[-1]]
    second_project = Project.init(tmp_path / "second", directory)
    with pytest.raises(FoodcurateError, match="crawl --source urls"):
        second_project.import_photos(directory)
    crawl_result = second_project.crawl("urls", urls=[str(directory / "urls.parquet")], delay=0)
    assert (crawl_result.photos, crawl_result.status) == (2, "finished")
    assert "1 have gone and 1 have changed" in format_crawl_summary(crawl_result)
    second_rows = second_project.list()
    assert {(row["label"], row["label_method"], row["split"], row["Grams"]) for row in second_rows} == {
        ("dosa", "folder", "test", 120),
        ("idli", "scripted", "val", None),
    }
    assert second_rows[0].keys() == project.list()[0].keys()

    erase_photos_from_exports(workspace, [rows[0]["sha256"]])
    assert pyarrow.parquet.read_table(directory / "urls.parquet", columns=columns).to_pylist() == rows[1:]
