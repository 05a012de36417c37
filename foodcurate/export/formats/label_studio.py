"""The Label Studio format. Human labels become annotations; machine labels and suggestions, predictions."""

import json
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from foodcurate.core.classes import RESERVED_LABELS
from foodcurate.core.splits import TRAIN
from foodcurate.export.dataset import ExportDataset, ExportedPhoto, ExportFormat, ExportRow
from foodcurate.export.photos import write_photo_files
from foodcurate.storage.import_history import MACHINE_METHODS

LOCAL_FILE_URL_PREFIX = "/data/local-files/?d="
IMAGE_TAG, CHOICES_TAG = "image", "choice"


def write_label_studio_project(dataset: ExportDataset, output_directory: Path) -> list[ExportRow]:
    """Write images/, tasks.json and label_config.xml to `output_directory`, and return the rows."""
    rows = write_photo_files(dataset, output_directory, lambda _: "images")
    tasks = (json.dumps(_build_task(photo, row)) for photo, row in zip(dataset.photos, rows, strict=True))
    (output_directory / "tasks.json").write_bytes(("[\n" + ",\n".join(tasks) + "\n]\n").encode())
    (output_directory / "label_config.xml").write_bytes(_build_label_config(dataset))
    return rows


def _build_label_config(dataset: ExportDataset) -> bytes:
    view = ElementTree.Element("View")
    ElementTree.SubElement(view, "Image", name=IMAGE_TAG, value="$image")
    choices = ElementTree.SubElement(view, "Choices", name=CHOICES_TAG, toName=IMAGE_TAG, choice="single")
    for label in (*dataset.version.facts.classes, *RESERVED_LABELS):
        ElementTree.SubElement(choices, "Choice", value=label)
    ElementTree.indent(view)
    xml_bytes: bytes = ElementTree.tostring(view, encoding="utf-8")
    return xml_bytes + b"\n"


def _build_task(photo: ExportedPhoto, row: ExportRow) -> dict[str, Any]:
    annotations, predictions = [], []
    if photo.label and photo.label_method not in MACHINE_METHODS:
        annotations.append(_build_choice(photo.label))
    elif photo.label and photo.split == TRAIN:
        # Label Studio preselects predictions, which would bias the labels of held-out photos.
        predictions.append(_build_choice(photo.label) | {"model_version": f"foodcurate {photo.label_method}"})
    if photo.suggestion:
        predictions.append(
            _build_choice(photo.suggestion) | {"model_version": "foodcurate", "score": photo.confidence}
        )
    data = {"image": LOCAL_FILE_URL_PREFIX + row["file_name"], **row}
    return {"data": data, "annotations": annotations, "predictions": predictions}


def _build_choice(label: str) -> dict[str, Any]:
    result = {
        "from_name": CHOICES_TAG,
        "to_name": IMAGE_TAG,
        "type": "choices",
        "value": {"choices": [label]},
    }
    return {"result": [result]}


FORMAT = ExportFormat(
    write_label_studio_project,
    """\
Start Label Studio in this folder:

```sh
LABEL_STUDIO_LOCAL_FILES_SERVING_ENABLED=true LABEL_STUDIO_LOCAL_FILES_DOCUMENT_ROOT=$PWD label-studio
```

Make a project with `label_config.xml` as its labelling interface, add `images/` as local storage without
syncing it, and import `tasks.json`.
`foodcurate import FILE.json` takes Label Studio's JSON export back.""",
    is_for_labelling=True,
)
