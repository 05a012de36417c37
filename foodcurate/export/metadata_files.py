"""The metadata files that every export has: metadata.jsonl, ATTRIBUTION.csv and nutrition.json."""

import json
from collections.abc import Sequence
from operator import itemgetter
from pathlib import Path

from pydantic_core import to_json

from foodcurate.core.tables import write_csv
from foodcurate.export.dataset import ExportDataset, ExportRow
from foodcurate.export.redaction import redact_value
from foodcurate.storage.export_manifest import METADATA_NAME

ATTRIBUTION_NAME = "ATTRIBUTION.csv"
NUTRITION_NAME = "nutrition.json"
_get_attribution = itemgetter("file_name", "caption", "author", "licence", "licence_url", "page", "origin")


def write_metadata_files(dataset: ExportDataset, rows: Sequence[ExportRow], output_directory: Path) -> None:
    """Write `rows`, their attribution, and the nutrition of each class to `output_directory`."""
    with (output_directory / METADATA_NAME).open("wb") as file:
        file.writelines(to_json(row, ensure_ascii=True) + b"\n" for row in rows)
    write_csv(
        output_directory / ATTRIBUTION_NAME,
        ("file_name", "title", "author", "licence", "licence_url", "page", "origin", "changes"),
        ((*_get_attribution(row), _describe_changes(row)) for row in rows),
    )
    nutrition = {label: dataset.version.facts.nutrition.get(label) for label in dataset.exported_classes}
    nutrition_json = json.dumps(redact_value(nutrition), indent=2, ensure_ascii=False)
    (output_directory / NUTRITION_NAME).write_bytes(nutrition_json.encode())


def _describe_changes(row: ExportRow) -> str | None:
    if row["resized"]:
        return "resized"
    return None if row["sha256"] == row["id"] else "saved as plain JPEG"
