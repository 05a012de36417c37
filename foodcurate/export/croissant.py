"""Writing croissant.json, which describes an export in MLCommons Croissant 1.0."""

import json
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from foodcurate.core.photo_schema import EXPORT_FIELDS
from foodcurate.core.user_columns import BOOLEAN, FLOAT, INTEGER, STRING
from foodcurate.export.card import CARD_NAME, format_citation
from foodcurate.export.dataset import ExportDataset, ExportRow
from foodcurate.storage.export_manifest import CROISSANT_NAME, METADATA_NAME, compute_file_sha256

_CROISSANT_TERMS = (
    "citeAs column extract field fileObject fileProperty fileSet format includes isLiveDataset jsonPath "
    "key md5 parentField path recordSet references regex repeated replace separator source subField "
    "transform equivalentProperty samplingRate"
)
_JSON_LD_CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: {"@id": f"cr:{term}", "@type": "@json"} for term in ("data", "examples")},
    **{term: f"cr:{term}" for term in _CROISSANT_TERMS.split()},
}
_DATA_TYPES = {STRING: "sc:Text", INTEGER: "sc:Integer", FLOAT: "sc:Float", BOOLEAN: "sc:Boolean"}
_MEDIA_TYPES = {
    ".jsonl": "application/jsonlines",
    ".tar": "application/x-tar",
    ".parquet": "application/x-parquet",
}


def write_croissant(dataset: ExportDataset, rows: Sequence[ExportRow], output_directory: Path) -> None:
    """Write croissant.json to `output_directory`, which must already hold the files that `rows` list."""
    shard_names = list(dict.fromkeys(row["shard"] for row in rows if "shard" in row))
    distribution = [_build_file_object(output_directory, name) for name in (METADATA_NAME, *shard_names)]
    fields = [
        _build_field(
            f"photos/{column}",
            _DATA_TYPES[column_type],
            {"fileObject": {"@id": METADATA_NAME}, "extract": {"column": column}},
        )
        for column, column_type in {**EXPORT_FIELDS, **dataset.column_types}.items()
        if column_type in _DATA_TYPES and column.isascii() and column.isidentifier()  # It is part of an IRI.
    ]
    record_sets = [{"@type": "cr:RecordSet", "@id": "photos", "key": {"@id": "photos/id"}, "field": fields}]
    if not shard_names:
        directory_depth = rows[0]["file_name"].count("/")
        distribution.append(
            {
                "@type": "cr:FileSet",
                "@id": "files",
                "encodingFormat": "image/jpeg",
                "includes": "*/" * directory_depth + "*.jpg",
            }
        )
        record_sets.append({"@type": "cr:RecordSet", "@id": "images", "field": _build_image_fields()})
    class_count = dataset.class_count
    summary = f"{len(rows):,} photos of {class_count:,} classes of food, each under its own licence."
    licences = {
        licence.url or (licence.name if licence.is_known else "unknown") for licence in dataset.licence_counts
    }
    document = {
        "@context": _JSON_LD_CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.0",
        "name": dataset.name,
        "description": f"{dataset.version.facts.description} {summary}".strip(),
        "version": f"{dataset.version.number}.0.0",
        "datePublished": dataset.version.date,
        "license": sorted(licences),
        "url": dataset.options.url or CARD_NAME,
        "creator": {"@type": "sc:Organization", "name": dataset.options.creator or "Not stated"},
        "citeAs": format_citation(dataset),
        "distribution": distribution,
        "recordSet": record_sets,
    }
    (output_directory / CROISSANT_NAME).write_bytes(json.dumps(document, indent=2).encode())


def _build_image_fields() -> list[dict[str, Any]]:
    """Return the fields that join each image file to its label and split, by its path."""

    def build_file_source(file_property: str) -> dict[str, Any]:
        return {"fileSet": {"@id": "files"}, "extract": {"fileProperty": file_property}}

    # Without a transform, mlcroissant keeps the path as an object, which is never equal to a file name.
    path_source = build_file_source("fullpath") | {"transform": {"regex": "(.+)"}}
    return [
        _build_field("images/file_name", "sc:Text", path_source)
        | {"references": {"field": {"@id": "photos/file_name"}}},
        _build_field("images/image", "sc:ImageObject", build_file_source("content")),
        *(
            _build_field(f"images/{column}", "sc:Text", {"field": {"@id": f"photos/{column}"}})
            for column in ("label", "split")
        ),
    ]


def _build_file_object(directory: Path, file_name: str) -> dict[str, Any]:
    return {
        "@type": "cr:FileObject",
        "@id": file_name,
        "contentUrl": file_name,
        "encodingFormat": _MEDIA_TYPES[PurePosixPath(file_name).suffix],
        "sha256": compute_file_sha256(directory / file_name),
    }


def _build_field(field_id: str, data_type: str, source: dict[str, Any]) -> dict[str, Any]:
    return {"@type": "cr:Field", "@id": field_id, "dataType": data_type, "source": source}
