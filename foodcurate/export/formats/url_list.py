"""The URL list, which has no pixels. `crawl --source urls` and img2dataset both read it."""

from pathlib import Path

from foodcurate.core.photo_schema import EXPORT_FIELDS, build_arrow_schema
from foodcurate.core.user_columns import STRING
from foodcurate.export.columns import decode_row, write_typed_csv
from foodcurate.export.dataset import URL_FIELD, ExportDataset, ExportFormat, ExportRow
from foodcurate.export.photos import format_file_name
from foodcurate.storage.export_manifest import URL_LIST_NAME

_LISTED_FIELDS = (
    "sha256",
    "label",
    "split",
    "label_index",
    "label_method",
    "page",
    "author",
    "licence",
    "caption",
)


def write_url_list(dataset: ExportDataset, output_directory: Path) -> list[ExportRow]:
    """Write the list to `output_directory` as Parquet and as CSV, and return the rows.

    A photo's id is the SHA-256 of the bytes that its URL gave.
    """
    import pyarrow.parquet

    rows = [
        dataset.build_row(photo, format_file_name(photo), photo.id)
        | {URL_FIELD: photo.url, "shard": URL_LIST_NAME}
        for photo in dataset.photos
    ]
    column_types = {
        URL_FIELD: STRING,
        **{name: EXPORT_FIELDS[name] for name in _LISTED_FIELDS},
        **dataset.column_types,
    }
    typed_rows = [decode_row(row, dataset.column_types) for row in rows]
    table = pyarrow.Table.from_pylist(typed_rows, build_arrow_schema(column_types))
    pyarrow.parquet.write_table(table, output_directory / URL_LIST_NAME)
    write_typed_csv((output_directory / URL_LIST_NAME).with_suffix(".csv"), column_types, rows)
    return rows


FORMAT = ExportFormat(
    write_url_list,
    f"""\
This dataset holds no photos. `{URL_LIST_NAME}` has each one's URL, SHA-256, label and split,
and `urls.csv` has the same rows. To fetch them, in this folder:

```sh
foodcurate init ../project --classes .
foodcurate -p ../project crawl --source urls --url {URL_LIST_NAME}
```

That checks the hashes, keeps the splits, and counts the photos that have gone or changed.
Or with img2dataset:

```sh
img2dataset --url_list {URL_LIST_NAME} --input_format parquet --output_folder ../photos --resize_mode no \\
    --verify_hash '["sha256","sha256"]' --save_additional_columns '["label","label_index","split"]'
```""",
    has_photos=False,
)
