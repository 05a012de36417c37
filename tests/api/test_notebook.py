"""The example notebook, how rows and results appear in one, and the API reference."""

import json
import pickle
import re
from dataclasses import dataclass
from pkgutil import resolve_name

import nbclient
import nbformat
import numpy as np
import pytest
from PIL import Image

from docs.generate_api import REFERENCE_PATH, build_reference
from foodcurate.api.notebook import SUMMARIES, PredictionRows, ReviewItems
from foodcurate.core.display import Displayable
from foodcurate.labelling.review import ReviewItem
from foodcurate.storage.photo_inserts import Origin
from tests.export.support import add_labelled_photos
from tests.support import REPOSITORY

MARKUP = '"><script>alert(1)</script>'


@pytest.mark.slow
def test_example_notebook_runs_and_shows_galleries_and_reports(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    notebook = nbformat.read(REPOSITORY / "docs" / "example.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, startup_timeout=300).execute(cwd=tmp_path)
    nbformat.write(notebook, tmp_path / "executed.ipynb")
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    pages = [output.get("data", {}).get("text/html", "") for output in outputs]
    assert [page.count("<img") for page in pages if "<img" in page] == [5, 4, 4]
    for expected_text in (
        "Imported 30 new photos",
        "restaurant: Cafe 2",
        "app is running",
        "columns: grams.",
    ):
        assert any(expected_text in page for page in pages)
    assert "Warning" not in "".join(output.get("text", "") for output in outputs)


def test_photo_rows_gallery_escapes_columns_and_stays_a_list(empty_project):
    origin = Origin("import", "a.jpg", user_columns={MARKUP: MARKUP})
    add_labelled_photos(empty_project, [("pizza", "train")] * 2, origin=origin)
    rows = empty_project.list()
    page = rows[:1]._repr_html_()
    assert (page.count("<img"), page.count("&lt;script&gt;"), page.count("<script")) == (1, 2, 0)
    assert json.loads(json.dumps(rows)) == rows


def test_review_items_gallery_shows_photo_and_escaped_reason(empty_project):
    add_labelled_photos(empty_project, [("pizza", "train")])
    item = ReviewItem(empty_project.list()[0]["id"], "pizza", MARKUP, ["pizza"])
    page = ReviewItems([item], empty_project.workspace)._repr_html_()
    assert (page.count("<img"), page.count("&lt;script&gt;"), page.count("<script")) == (1, 1, 0)


def test_prediction_rows_gallery_matches_each_row_to_its_image(tmp_path):
    Image.new("RGB", (20, 10), "red").save(path := tmp_path / "red.png")
    array, missing_path = np.zeros((10, 20, 3), np.uint8), tmp_path / "missing.png"
    fields = {"label": "pizza", "confidence": 0.5, "error": None, "note": None}
    rows = PredictionRows(
        [{"path": raw_path, **fields} for raw_path in (None, str(path), None, str(missing_path))],
        [array, path, Image.new("RGB", (20, 10), "red"), missing_path],
    )
    array[:] = (255, 0, 0)
    black, red_file, red_image = re.findall('base64,([^"]+)', rows._repr_html_())
    assert black != red_file == red_image
    assert red_image in rows[2:]._repr_html_()
    assert pickle.loads(pickle.dumps(rows))._repr_html_() == rows._repr_html_()


def test_displayable_report_is_escaped_into_a_frame(tmp_path):
    @dataclass
    class Result(Displayable):
        report: str

    (tmp_path / "report.html").write_text(MARKUP)
    assert 'srcdoc="&#34;&gt;&lt;script&gt;' in Result(str(tmp_path / "report.html"))._repr_html_()


def test_summaries_name_existing_functions():
    assert all(callable(resolve_name(name)) for name in SUMMARIES.values())


def test_api_reference_is_current():
    assert REFERENCE_PATH.read_text("utf-8") == build_reference(), "Run `python -m docs.generate_api`."
