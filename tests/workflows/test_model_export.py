"""`export-model`, with real networks."""

import re
from pathlib import Path

import pytest

from foodcurate import FoodcurateError, Project
from tests.export.model.support import assert_export_matches_predict
from tests.support import generate_jpeg


@pytest.mark.slow
def test_export_model_with_no_photos_runs_by_its_card(tmp_path, monkeypatch, capsys):
    project = Project.init(tmp_path / "project", ["donut", "pizza", "sushi"])
    result = project.export_model(tmp_path / "it's.onnx")
    assert (result.model, result.dataset_version) == ("suggester", None)
    assert result.labels == ["donut", "pizza", "sushi", "other_food", "junk"]
    card = Path(result.card).read_text()
    assert "apache-2.0" in card
    assert "accuracy is not known" in card

    monkeypatch.chdir(tmp_path)
    Path("photo.jpg").write_bytes(generate_jpeg("pizza", 1))
    exec(re.search(r"```python\n(.*?)```", card, re.DOTALL)[1], {})
    label, probability = capsys.readouterr().out.split()
    (row,) = project.predict("photo.jpg")
    assert (label, float(probability)) == (row["label"], pytest.approx(row["confidence"], abs=1e-3))
    assert label == "pizza"


@pytest.mark.slow
def test_export_model_timm_embedder_matches_predict_and_describes_its_data(labelled_project, tmp_path):
    result = labelled_project.export_model(tmp_path / "model.onnx")
    assert_export_matches_predict(labelled_project, result)
    card = Path(result.card).read_text()
    for expected in ("trained on version 1 ", "of 3 photos (95% interval", "| unknown | 36 |", "apache-2.0"):
        assert expected in card


def test_export_model_unusable_request_writes_nothing(empty_project, tmp_path):
    (tmp_path / "README.md").write_text("Mine")
    for path, model_number, message in (
        (tmp_path / "model.pt", None, "ends in .onnx"),
        (tmp_path / "README.onnx", None, "would replace"),
        (empty_project.root / "models" / "0001" / "model.onnx", None, "reserved"),
        (tmp_path / "model.onnx", 7, "no model 7"),
        (tmp_path / "model.onnx", None, "Label two classes"),
    ):
        with pytest.raises(FoodcurateError, match=message):
            empty_project.export_model(path, model=model_number)
    assert not list(tmp_path.rglob("*.onnx"))
