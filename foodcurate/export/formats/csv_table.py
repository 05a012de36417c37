"""The CSV format: one directory of photos, and a table of their labels."""

from pathlib import Path

from foodcurate.core.photo_schema import EXPORT_FIELDS
from foodcurate.export.columns import write_typed_csv
from foodcurate.export.dataset import ExportDataset, ExportFormat, ExportRow
from foodcurate.export.photos import write_photo_files


def write_photos_and_csv(dataset: ExportDataset, output_directory: Path) -> list[ExportRow]:
    """Write images/ and labels.csv to `output_directory`, and return the rows."""
    rows = write_photo_files(dataset, output_directory, lambda _: "images")
    write_typed_csv(output_directory / "labels.csv", {**EXPORT_FIELDS, **dataset.column_types}, rows)
    return rows


FORMAT = ExportFormat(
    write_photos_and_csv,
    "`labels.csv` has a row for each photo in `images/`. Where a spreadsheet would take text for a formula, "
    "a number or a date, it starts with an apostrophe.",
)
