"""The fields of a photo, and their Arrow schema. Rows, tables and filters all use these names."""

from collections.abc import Mapping
from typing import Any

from foodcurate.core.user_columns import (
    BOOLEAN,
    DATE,
    DATETIME,
    FLOAT,
    INTEGER,
    LIST_SUFFIX,
    STRING,
    UTC_DATETIME,
    ColumnTypes,
)

# The fields of `foodcurate list`, which the user's own columns follow.
ROW_FIELDS: ColumnTypes = {
    "id": STRING,
    "origins": STRING + LIST_SUFFIX,
    **dict.fromkeys(("state", "reason", "duplicate_of", "label", "suggestion"), STRING),
    "confidence": FLOAT,
    **dict.fromkeys(("split", "label_method", "annotator"), STRING),
    "conflict": BOOLEAN,
    **dict.fromkeys(("cluster", "width", "height", "run"), INTEGER),
    "source": STRING,
    "added_at": UTC_DATETIME,
}
ATTRIBUTION_FIELDS = ("page", "author", "licence", "caption")  # Those of the photo's first origin.
TABLE_FIELDS: ColumnTypes = ROW_FIELDS | dict.fromkeys(("path", *ATTRIBUTION_FIELDS), STRING)
# A user's column with one of these names is renamed. `search` and `suspects` add the others to their rows.
RESERVED_FIELD_NAMES = (*TABLE_FIELDS, "similarity", "rival", "label_probability")

# The scalar fields of an export's rows.
EXPORT_FIELDS: ColumnTypes = {
    **dict.fromkeys(("id", "file_name", "split", "label"), STRING),
    "label_index": INTEGER,
    **dict.fromkeys(
        ("label_method", "source", "origin", "page", "author", "licence", "licence_url", "caption"), STRING
    ),
    **dict.fromkeys(("width", "height"), INTEGER),
    "resized": BOOLEAN,
    "sha256": STRING,
}
PARENTS_FIELD = "parents"
# With those that only some formats and options write.
RESERVED_EXPORT_NAMES = (*EXPORT_FIELDS, "origins", "image", "label_name", "shard", PARENTS_FIELD)


def build_arrow_schema(column_types: Mapping[str, str]) -> Any:
    """Return the Arrow schema with the columns of `column_types`, which maps names to type names."""
    import pyarrow

    arrow_types = {
        BOOLEAN: pyarrow.bool_(),
        INTEGER: pyarrow.int64(),
        FLOAT: pyarrow.float64(),
        STRING: pyarrow.string(),
        DATE: pyarrow.date32(),
        DATETIME: pyarrow.timestamp("us"),
        UTC_DATETIME: pyarrow.timestamp("us", "UTC"),
    }
    arrow_types |= {name + LIST_SUFFIX: pyarrow.list_(arrow_type) for name, arrow_type in arrow_types.items()}
    return pyarrow.schema({name: arrow_types[type_name] for name, type_name in column_types.items()})
