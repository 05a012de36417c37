"""The `urls` source: parsing URL lists in each format, and downloading their photos."""

import json

import pyarrow
import pyarrow.parquet
import pytest

from foodcurate import Project
from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate_crawlers.parsing import url_lists
from foodcurate_crawlers.parsing.url_lists import read_url_list
from foodcurate_crawlers.runner import run_crawl
from tests.support import run_cli

FIRST_URL, SECOND_URL = "https://cdn.test/w_200,h_100/a.jpg", "https://cdn.test/b.jpg?size=2"
ROWS = [
    {"URL": FIRST_URL, "label": "dosa", "TEXT": "Crisp, hot", "license": "CC0"},
    {"URL": SECOND_URL, "label": None, "TEXT": None, "license": None},
]


def read_rows(path):
    return read_url_list(path, "the list", ClassList({"dosa": [], "idli": [], "None": []}))


def read_row_values(path):
    return [(row.url, row.label, row.caption, row.licence) for row in read_rows(path)]


@pytest.mark.parametrize(
    "text",
    [
        f'url,label,caption,licence\n"{FIRST_URL}",dosa,"Crisp, hot",CC0\n{SECOND_URL},,,\n',
        f"\ufeffMenu\r\n\r\nLabel;Image URL;URL;Name;License\r\n"
        f"dosa;{FIRST_URL};https://shop.test/;Crisp, hot;CC0\r\n;{SECOND_URL}",
        f"image\turl\tclass\ttitle\tlicence\na.jpg\t{FIRST_URL}\tdosa\tCrisp, hot\tCC0\n"
        f"b.jpg\t{SECOND_URL}\n",
        "\n".join(["// Menu", *map(json.dumps, ROWS)]),
        json.dumps(ROWS, indent=2),
        None,
    ],
    ids=["csv", "spreadsheet", "tsv", "jsonl", "json", "parquet"],
)
def test_read_url_list_each_format_returns_same_rows(tmp_path, text):
    path = tmp_path / ("list.txt" if text else "list.parquet")
    if text:
        path.write_bytes(text.encode())
    else:
        pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row | {"image": b"x"} for row in ROWS]), path)
    assert read_row_values(path) == [(FIRST_URL, "dosa", "Crisp, hot", "CC0"), (SECOND_URL, "", "", "")]


@pytest.mark.parametrize(
    "template", ["{}\n{}", "# Menu\r\n {} \r\n\r\n{}\r\n", 'URL\n"{}"\n{}', "- {}\n2. <{}>,"]
)
def test_read_url_list_one_url_per_line_returns_urls(tmp_path, template):
    (tmp_path / "list.txt").write_bytes(template.format(FIRST_URL, SECOND_URL).encode())
    assert [url for url, *_ in read_row_values(tmp_path / "list.txt")] == [FIRST_URL, SECOND_URL]


@pytest.mark.parametrize(
    ("file_name", "text", "expected_message"),
    [
        ("a.csv", f"{FIRST_URL},dosa", "line 1, has several cells"),
        ("a.csv", f"item,where\ndosa,{SECOND_URL}", "line 2, has several cells"),
        ("a.jsonl", '{"url": "https://cdn.test/a"}\n{"url": ', "line 2, is not valid JSON"),
        ("a.json", '[{"url": "https://cdn.test/a"},]', "not valid JSON.*column 31"),
        ("a.txt", "https://cdn.test/17 dosa", "line 1, has several cells"),
        ("a.csv", f"url,split\n{SECOND_URL},trian", "line 2, has the split 'trian'"),
        ("a.json", '[{"url": "https://cdn.test/a", "labels": ["dosa", "idli"]}]', "item 1, has 2 labels"),
        ("a.parquet", "text", "Cannot read the list as Parquet"),
        ("a.txt", f"{FIRST_URL}\n" * 3, "over the limit of 2 rows"),
    ],
)
def test_read_url_list_malformed_file_raises(tmp_path, monkeypatch, file_name, text, expected_message):
    monkeypatch.setattr(url_lists, "MAX_ROWS", 2)
    (tmp_path / file_name).write_text(text)
    with pytest.raises(FoodcurateError, match=expected_message):
        read_row_values(tmp_path / file_name)


@pytest.mark.parametrize("file_name", ["masala dosa.jpg", "a.jpg,q_90", "w_1,h_2/a.jpg", "a.jpg?crop=1,2,3"])
@pytest.mark.parametrize("template", ["{}\n{}", "url\n{}\n{}", 'url,label\n{},dosa\n"{}",dosa'])
def test_read_url_list_url_with_space_or_comma_is_kept_whole(tmp_path, template, file_name):
    (path := tmp_path / "list.csv").write_text(template.format(SECOND_URL, f"https://cdn.test/{file_name}"))
    assert [row.url for row in read_rows(path)] == [SECOND_URL, f"https://cdn.test/{file_name}"]


@pytest.mark.parametrize(
    ("header", "cells", "expected_values"),
    [
        ("category,subset", "dosa,Validation", ("dosa", "", "val")),
        ("label,Class Name,split", "0,dosa,NA", ("dosa", "", None)),
        ("category,dish", "Breakfast,dosa", ("dosa", "dosa", None)),
        ("dish", "Chef's special", ("", "Chef's special", None)),
        ("label,caption", "N/A,null", ("", "", None)),
        ("label", "None", ("None", "", None)),
    ],
)
def test_read_url_list_import_columns_give_label_and_split(tmp_path, header, cells, expected_values):
    (path := tmp_path / "list.csv").write_text(f"url,{header}\n{SECOND_URL},{cells}\n")
    assert [(row.label, row.caption, row.split) for row in read_rows(path)] == [expected_values]


def test_read_url_list_unquoted_comma_in_url_column_is_joined(tmp_path):
    (path := tmp_path / "list.csv").write_text(f"url,label\n{FIRST_URL},dosa\n{FIRST_URL},\n")
    assert read_row_values(path) == [(FIRST_URL, "dosa", "", ""), (FIRST_URL, "", "", "")]


@pytest.mark.slow
def test_urls_spider_split_column_sets_split_of_new_and_known_photos(site, workspace, tmp_path):
    urls = [site.url + site.add_photo(f"/{index}.jpg") for index in range(4)]
    (list_path := tmp_path / "list.csv").write_text("\n".join(urls[:2]))
    run_crawl(workspace, "urls", urls=list_path)
    list_path.write_text("url,category,split\n" + "".join(f"{url},dosa,test\n" for url in urls))
    run_crawl(workspace, "urls", urls=list_path)
    rows = Project(workspace.project_directory).list()
    assert [(row["label"], row["split"]) for row in rows] == [("dosa", "test")] * 4


@pytest.mark.slow
def test_urls_spider_parquet_list_keeps_box_and_reports_skipped_columns(site, workspace, tmp_path):
    row = {"url": site.url + site.add_photo("/a.jpg"), "box": [0.5] * 4, "clip": [0.5] * 64, "jpg": b"x"}
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist([row]), list_path := tmp_path / "list.parquet")
    result = run_crawl(workspace, "urls", urls=list_path)
    assert result.skipped == {f"column: {name!r} holds bytes or embeddings": 1 for name in ("clip", "jpg")}
    assert Project(workspace.project_directory).list()[0]["box"] == row["box"]


@pytest.mark.slow
def test_urls_spider_labelled_list_stores_photos_once_all_labels_are_classes(
    site, start_server, workspace, load_origins, tmp_path
):
    failing_server, private_server, list_path = start_server(), start_server(), tmp_path / "menu.csv"
    failing_server.add_file("/robots.txt", status=500)
    site.add_redirect("/redirect.jpg", private_server.url + private_server.add_photo("/private.jpg"))
    list_text = f"""url,label,caption,licence
        {site.url}{site.add_photo("/a.jpg")},Thosai,Crisp,CC0
        {site.url}{site.add_photo("/b.jpg")},iddli,,
        {site.url}{site.add_photo("/c.jpg")},,Pav bhaji,
        {site.url}{site.add_photo("/noai.jpg", {"X-Robots-Tag": "noai"})},dosa,,
        {site.url}/redirect.jpg,dosa,,
        {failing_server.url}/d.jpg,dosa,,
        file:///a.jpg,dosa,,
    """
    list_path.write_text(list_text)
    with pytest.raises(FoodcurateError, match=r"Nothing was fetched.*'iddli' \(nearest: idli"):
        run_crawl(workspace, "urls", urls=list_path)
    assert not site.requests

    list_path.write_text(list_text.replace("iddli", "idli"))
    arguments = ["-p", workspace.project_directory, "crawl", "--source", "urls", "--url", list_path.name]
    process = run_cli(*arguments, cwd=tmp_path, expect_success=False)
    stdout = process.stdout

    assert process.returncode == 3
    assert "Read 1 list and stored 3 new photos.\nTook 2 labels from the list." in stdout
    for reason in ("opted out (noai)", "private address", "not a web address", "Could not crawl 127.0.0.1"):
        assert reason in stdout
    assert not private_server.requests
    rows = Project(workspace.project_directory).list()
    labels_by_file = {row["origins"][0][-5:]: (row["label"], row["label_method"]) for row in rows}
    assert labels_by_file == {"a.jpg": ("dosa", "folder"), "b.jpg": ("idli", "folder"), "c.jpg": (None, None)}

    site.requests.clear()
    list_path.write_text(list_text.replace("iddli,,", "idli,,CC BY 4.0"))
    repeat_result = run_crawl(workspace, "urls", urls=list_path)
    assert (repeat_result.photos, repeat_result.known, repeat_result.labels) == (0, 3, 0)
    assert [path for path in site.get_requested_paths() if path.endswith(".jpg")] == ["/redirect.jpg"]
    assert sorted((origin["licence"], origin["caption"], origin["page"]) for origin in load_origins()) == [
        ("CC BY 4.0", None, None),
        ("CC0", "Crisp", None),
        ("unknown", "Pav bhaji", None),
    ]


@pytest.mark.slow
def test_urls_spider_remote_list_blocks_private_hosts(site, start_server, workspace):
    private_server = start_server()
    site.add_file("/menu.txt", private_server.url + private_server.add_photo("/a.jpg"))
    with pytest.raises(FoodcurateError, match=r"No photo of the list could be fetched.*private address"):
        run_crawl(workspace, "urls", urls=f"{site.url}/menu.txt")
    assert not private_server.requests


@pytest.mark.slow
def test_urls_spider_with_limit_stores_class_with_largest_deficit(site, workspace, load_captions):
    workspace.config_path.write_text(
        '[classes]\ndosa = {}\nidli = { target = 900 }\n[sources.urls]\nlists = ["menu.csv"]'
    )
    lines = [
        f"{site.url}{site.add_photo(f'/{class_name}{index}')},{class_name}"
        for class_name in ("dosa", "idli")
        for index in range(30)
    ]
    (workspace.project_directory / "menu.csv").write_text("\n".join(["url,caption", *lines]))
    run_crawl(workspace, "urls", limit=3, delay=0.01)
    assert load_captions() == ["idli"] * 3


@pytest.mark.slow
def test_urls_spider_many_hosts_crawls_concurrently_with_default_delay(start_server, workspace, tmp_path):
    servers = [start_server() for _ in range(24)]
    workspace.config_path.write_text("[classes]\ndosa = {}")
    list_path = tmp_path / "list.txt"
    list_path.write_text("\n".join(server.url + server.add_photo("/a.jpg") for server in servers))

    assert run_crawl(workspace, "urls", urls=list_path).photos == 24

    assert all(server.requests[1].time - server.requests[0].time >= 1 for server in servers)
    latest_start_time = max(server.requests[0].time for server in servers)
    assert latest_start_time < min(server.requests[-1].time for server in servers)
