"""The reader for Label Studio's JSON export. Annotations become labels; predictions are ignored."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any
from urllib.parse import unquote

from pydantic import BaseModel, ValidationError

from foodcurate.core.classes import ClassList
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.images import IMAGE_SUFFIXES
from foodcurate.core.tables.records import iterate_json_values
from foodcurate.ingestion.file_index import FileIndex
from foodcurate.ingestion.records import ImportedLabel, PhotoRecord
from foodcurate.ingestion.row_entries import resolve_row_entries
from foodcurate.ingestion.rows import MetadataRow
from foodcurate.storage.import_history import MACHINE_METHODS

_LOCAL_FILE_URL = re.compile(r".*/data/local-files/?\?d=([^&]+).*")
_UPLOAD_URL = re.compile(r".*/data/upload/\d+/(.+)")


class _Value(BaseModel):
    choices: list[str] = []
    taxonomy: list[list[str]] = []


class _Result(BaseModel):
    from_name: str = ""
    value: _Value = _Value()

    @property
    def label_names(self) -> list[str]:
        return [*self.value.choices, *(path[-1] for path in self.value.taxonomy if path)]


class _Annotation(BaseModel):
    result: list[_Result] = []
    was_cancelled: bool = False
    completed_by: int | str | dict[str, Any] | None = None

    @property
    def annotator(self) -> str:
        user_id = self.completed_by.get("id") if isinstance(self.completed_by, dict) else self.completed_by
        return "label-studio" if user_id is None else f"label-studio {user_id}"


class _Task(BaseModel):
    data: dict[str, Any]
    annotations: list[_Annotation] = []

    def list_labels(self, class_tags: Collection[str]) -> list[ImportedLabel]:
        return [
            ImportedLabel(name, "csv", annotation.annotator)
            for annotation in self.annotations
            if not annotation.was_cancelled
            for result in annotation.result
            if result.from_name in class_tags or not class_tags
            for name in result.label_names
        ]


def parse_json_items(text: str, location: str) -> list[Any]:
    """Return the items of the JSON array in `text`. Any other value is one item."""
    values = (value for _, value in iterate_json_values(text, location))
    return [item for value in values for item in (value if isinstance(value, list) else [value])]


def parse_tasks(file_index: FileIndex, raw_tasks: list[Any], location: str) -> Iterator[PhotoRecord]:
    """Yield a record for each of `raw_tasks`, the decoded JSON of the file at `location`."""
    tasks, rows = _validate_tasks(raw_tasks, location)
    classes = file_index.classes
    class_tags = _find_class_tags(tasks, classes)
    entries = resolve_row_entries(file_index, (), rows, list(map(_find_photo_path, tasks)))
    for task, row, entry in zip(tasks, rows, entries, strict=True):
        record = row.build_record(
            entry,
            row.parse_labels("label", classes),
            "csv",
            is_restored=True,
            used_columns=("image", "label"),
        )
        exported_labels = {label.name: label for label in record.labels or () if record.exported_id}
        labels = [
            _prefer_exported_label(label, exported_labels.get(label.name))
            for label in task.list_labels(class_tags)
        ]
        yield replace(record, labels=tuple(labels or exported_labels.values()))


def iterate_task_labels(
    raw_tasks: list[Any], location: str, classes: ClassList
) -> Iterator[tuple[MetadataRow, list[str]]]:
    """Yield the data of each of `raw_tasks` with its annotations' label names, or else its exported label."""
    tasks, rows = _validate_tasks(raw_tasks, location)
    class_tags = _find_class_tags(tasks, classes)
    for task, row in zip(tasks, rows, strict=True):
        label_names = [label.name for label in task.list_labels(class_tags)]
        yield row, label_names or row.parse_labels("label", classes) or []


def convert_url_to_path(url: str) -> str:
    """Return the file path in a Label Studio local-file or upload `url`. Any other value is unchanged."""
    if match := _LOCAL_FILE_URL.fullmatch(url):
        return "/" + unquote(match[1])
    return unquote(match[1]) if (match := _UPLOAD_URL.fullmatch(url)) else url


def _prefer_exported_label(label: ImportedLabel, exported_label: ImportedLabel | None) -> ImportedLabel:
    """Return `exported_label` if a person made it, so that its annotation is not counted a second time."""
    return exported_label if exported_label and exported_label.method not in MACHINE_METHODS else label


def _find_class_tags(tasks: Sequence[_Task], classes: ClassList) -> set[str]:
    """Return the control tags that name `classes`. Another may ask, say, whether the photo is sharp."""
    results = (result for task in tasks for annotation in task.annotations for result in annotation.result)
    return {result.from_name for result in results if any(map(classes.find_label, result.label_names))}


def _validate_tasks(raw_tasks: list[Any], location: str) -> tuple[list[_Task], list[MetadataRow]]:
    locations = [f"{location}, task {number}," for number in range(1, len(raw_tasks) + 1)]
    tasks = list(map(_validate_task, raw_tasks, locations, strict=True))
    return tasks, list(map(MetadataRow, (task.data for task in tasks), locations, strict=True))


def _validate_task(raw_task: object, location: str) -> _Task:
    try:
        return _Task.model_validate(raw_task)
    except ValidationError as error:
        first_error = error.errors()[0]
        field_path = ".".join(map(str, first_error["loc"]))
        raise FoodcurateError(
            f"{location} is not a Label Studio task ({field_path}: {first_error['msg']}). "
            "Export the project as JSON."
        ) from error


def _find_photo_path(task: _Task) -> str:
    texts = [value for value in (task.data.get("image"), *task.data.values()) if isinstance(value, str)]
    photo_urls = [
        text
        for text in texts
        if PurePosixPath(text.split("?")[0]).suffix.lower() in IMAGE_SUFFIXES or "?d=" in text
    ]
    return convert_url_to_path(next(iter(photo_urls or texts), ""))
