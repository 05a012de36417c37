"""The dataset card of an export."""

import json

import pytest
from huggingface_hub import DatasetCard

from foodcurate.core.annotations import Annotation
from foodcurate.labelling.annotations import record_annotations
from tests.export.support import CLASSES, index_photo_ids

pytestmark = pytest.mark.slow


def test_card_mixed_project_reports_licences_agreement_and_nutrition(
    mixed_project, tmp_path, output_directory
):
    nutrition_table = tmp_path / "table.csv"
    nutrition_table.write_text("name,calories,grams\ncrème brûlée,330,100\n", encoding="utf-8")
    mixed_project.import_nutrition(nutrition_table)
    annotation = Annotation(index_photo_ids(mixed_project)["nc"], CLASSES[1])
    record_annotations(mixed_project.workspace, [annotation], method="single", annotator="other")
    mixed_project.export(output_directory, name="Snacks | <script>", label_kinds="person,scripted")
    card = DatasetCard.load(output_directory / "README.md")
    assert (card.data["license"], card.data["pretty_name"]) == ("other", "Snacks | <script>")
    for expected_text in (
        r"# Snacks \| \<script\>",
        "The licence of 7 of these photos is unknown",
        "| unknown | 7 | not known | not known | not known |",
        "by-nc/2.0/) | 1 | yes | no | yes |",
        "| crème brûlée | 1 | 1 | 1 | 330 |",
        "| recipes | cook.example | 3 |",
        "1 of the labels are a machine's",
        "labelled 1 of the project's photos, and were in agreement on 100.0%",
    ):
        assert expected_text in card.text
    assert json.loads((output_directory / "nutrition.json").read_bytes())[CLASSES[1]]["calories"] == 330
    assert "unknown" in json.loads((output_directory / "croissant.json").read_bytes())["license"]
    mixed_project.export(output_directory, licences="CC0")
    assert DatasetCard.load(output_directory / "README.md").data["license"] == "cc0-1.0"
