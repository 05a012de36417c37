"""Writing README.md: the dataset card, with the YAML front matter that the Hugging Face Hub reads."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from foodcurate.core.photo_filter import list_values
from foodcurate.core.reports import render_report
from foodcurate.export.dataset import ExportDataset, ExportFormat
from foodcurate.export.formats.hugging_face import get_hub_split_name
from foodcurate.storage.export_manifest import CONTACT_SHEET_NAME
from foodcurate.storage.import_history import MACHINE_METHODS

CARD_NAME = "README.md"
CITATION_DIGEST_LENGTH = 12
METHOD_DESCRIPTIONS = {
    "grid": "A person confirmed a suggestion on a page of photos",
    "single": "A person chose the class for one photo",
    "sort": "A person labelled it on a page with no suggestions",
    "review": "A reviewer settled it",
    "selection": "A person labelled a selection of photos",
    "csv": "A file of labels gave it",
    "folder": "It came with an imported dataset",
    "scripted": "A program chose it",
    "accepted": "A model suggested it, and a person audited only a sample",
}
_URL_HOST = re.compile(r"https?://([^/?#]+)")


def write_card(dataset: ExportDataset, export_format: ExportFormat, output_directory: Path) -> None:
    """Write the card of `dataset` to `output_directory`, with loading instructions for `export_format`."""
    method_counts = Counter(photo.label_method for photo in dataset.photos if photo.label_method)
    options = dataset.options
    filters = {
        "licence": options.licences,
        "source": options.sources,
        "class": options.classes,
        "label kind": options.label_kinds,
        **{name: _format_filter_values(value) for name, value in options.filters.items()},
    }
    render_report(
        output_directory / CARD_NAME,
        "card.md",
        dataset=dataset,
        metadata=dataset.version.facts,
        front_matter=_format_front_matter(dataset, export_format),
        citation=format_citation(dataset),
        usage_markdown=export_format.usage_markdown,
        contact_sheet_name=CONTACT_SHEET_NAME if export_format.has_photos else None,
        filters={name: values for name, values in filters.items() if values},
        source_counts=_count_photos_by_source_and_host(dataset).most_common(),
        licence_counts=dataset.licence_counts.most_common(),
        method_counts=[
            (method, METHOD_DESCRIPTIONS.get(method, method), photo_count)
            for method, photo_count in method_counts.most_common()
        ],
        machine_label_count=sum(method_counts[method] for method in MACHINE_METHODS),
        unlabelled_count=len(dataset.photos) - method_counts.total(),
    )


def format_citation(dataset: ExportDataset) -> str:
    """Return the citation of `dataset`, which ends in a digest of its photos, labels and splits.

    A version number is not enough: filters, opt-outs and `forget` change the data under one number, and
    two projects use the same numbers.
    """
    lines = sorted(f"{photo.id} {photo.split} {photo.size} {photo.label!r}" for photo in dataset.photos)
    if dataset.column_types:
        lines += [json.dumps(photo.columns) for photo in dataset.photos]
    digest = hashlib.sha256("\n".join(lines).encode()).hexdigest()[:CITATION_DIGEST_LENGTH]
    return f"{dataset.name}, version {dataset.version.number} ({dataset.version.date}), data {digest}"


def extract_host(location: str) -> str:
    """Return the host of `location`, or "" if it is not a web address."""
    host_match = _URL_HOST.match(location)
    return host_match[1] if host_match else ""


def _format_filter_values(value: object) -> list[str]:
    if isinstance(value, Mapping):
        return [f"{column}={column_value}" for column, column_value in value.items()]
    return list(map(str, list_values(value)))


def _count_photos_by_source_and_host(dataset: ExportDataset) -> Counter[tuple[str, str]]:
    counts = Counter[tuple[str, str]]()
    for photo in dataset.photos:
        origin = photo.credited_origin
        counts[origin["source"], extract_host(origin["page"] or origin["location"])] += 1
    return counts


def _format_front_matter(dataset: ExportDataset, export_format: ExportFormat) -> str:
    licence_ids = {licence.hub_id for licence in dataset.licence_counts}
    fields: dict[str, object] = {
        "pretty_name": dataset.name,
        "license": licence_ids.pop() if len(licence_ids) == 1 else "other",
        "task_categories": ["image-classification"],
        "tags": ["food"],
    }
    if file_glob := export_format.hub_file_glob:
        hub_splits = {split: get_hub_split_name(split) for split in dataset.photos_by_split}
        data_files = [
            {"split": hub_split, "path": file_glob.format(split=split, hub_split=hub_split)}
            for split, hub_split in hub_splits.items()
        ]
        config: dict[str, object] = {"config_name": "default", "data_files": data_files}
        if export_format.list_class_directories:  # Otherwise `datasets` numbers the sorted directory names.
            class_label = {"class_label": {"names": export_format.list_class_directories(dataset)}}
            features = [{"name": "image", "dtype": "image"}, {"name": "label", "dtype": class_label}]
            config |= {"drop_labels": False, "features": features}
        fields["configs"] = [config]
    # JSON values are valid YAML.
    return "\n".join(f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in fields.items())
