"""How rows and results appear in a notebook. Every value goes through an autoescaping template."""

import base64
import os
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from itertools import islice
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, NamedTuple, Self, SupportsIndex, overload

from foodcurate.core.errors import BadPhotoError
from foodcurate.core.formatting import SHORT_ID_LENGTH
from foodcurate.core.photo_schema import RESERVED_FIELD_NAMES
from foodcurate.storage.workspace import Workspace

if TYPE_CHECKING:
    from foodcurate.core.image_inputs import ImageInput
    from foodcurate.labelling.review import ReviewItem

MAX_GALLERY_PHOTOS = 60
TILE_SIZE = 144  # In pixels.
_SUMMARIES = "foodcurate.workflows.summaries"
# The function that formats each kind of result for the command line, by class name.
SUMMARIES = {
    "AcceptResult": f"{_SUMMARIES}.labelling:format_accept_summary",
    "AgreementReport": f"{_SUMMARIES}.labelling:format_agreement_summary",
    "BackupResult": f"{_SUMMARIES}.recovery:format_backup_summary",
    "CheckResult": f"{_SUMMARIES}.recovery:format_check_summary",
    "CrawlResult": f"{_SUMMARIES}.crawling:format_crawl_summary",
    "CurationResult": f"{_SUMMARIES}.curation:format_curation_summary",
    "DatasetDiff": f"{_SUMMARIES}.datasets:format_diff_summary",
    "ExportResult": f"{_SUMMARIES}.datasets:format_export_summary",
    "ImportResult": f"{_SUMMARIES}.imports:format_import_summary",
    "LabelResult": f"{_SUMMARIES}.labelling:format_label_summary",
    "PipelineResult": f"{_SUMMARIES}.pipeline:format_pipeline_summary",
    "ProjectStatus": f"{_SUMMARIES}.status:format_status_summary",
    "RecheckResult": f"{_SUMMARIES}.recheck:format_recheck_summary",
    "ReleaseResult": f"{_SUMMARIES}.release:format_release_summary",
    "RetrainResult": f"{_SUMMARIES}.training:format_retrain_summary",
}

type Row = dict[str, Any]


class Tile(NamedTuple):
    """One photo of a gallery."""

    image: str | None  # A base64 JPEG.
    details: str
    label: str | None = None
    suggestion: str | None = None
    confidence: float | None = None
    columns: Mapping[str, object] = {}


class Gallery[Item](list[Item], ABC):
    """A list that a notebook shows as a gallery of the first `MAX_GALLERY_PHOTOS` items."""

    @overload
    def __getitem__(self, index: SupportsIndex) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> Self: ...
    def __getitem__(self, index: SupportsIndex | slice) -> Item | Self:
        if not isinstance(index, slice):
            return super().__getitem__(index)
        gallery = type(self).__new__(type(self))
        vars(gallery).update(vars(self))
        gallery.extend(super().__getitem__(index))
        return gallery

    def _repr_html_(self) -> str:
        tiles = list(map(self._build_tile, self[:MAX_GALLERY_PHOTOS]))
        return _render_template(
            "notebook_gallery.html", tiles=tiles, row_count=len(self), tile_size=TILE_SIZE
        )

    @abstractmethod
    def _build_tile(self, item: Item) -> Tile:
        """Return what the gallery shows for `item`."""


class PhotoRows(Gallery[Row]):
    """The rows of photos in `workspace`."""

    def __init__(self, rows: Iterable[Row], workspace: Workspace) -> None:
        super().__init__(rows)
        self._workspace = workspace

    def _build_tile(self, item: Row) -> Tile:
        details = [item["id"][:SHORT_ID_LENGTH], item["reason"] or item["split"]]
        return Tile(
            _encode_stored_thumbnail(self._workspace, item["id"]),
            " · ".join(details + ([f"similarity {item['similarity']}"] if "similarity" in item else [])),
            item["label"],
            item["suggestion"],
            item["confidence"],
            {name: value for name, value in item.items() if name not in RESERVED_FIELD_NAMES},
        )


class ReviewItems(Gallery["ReviewItem"]):
    """The items of a review queue of `workspace`."""

    def __init__(self, items: Iterable[ReviewItem], workspace: Workspace) -> None:
        super().__init__(items)
        self._workspace = workspace

    def _build_tile(self, item: ReviewItem) -> Tile:
        thumbnail = _encode_stored_thumbnail(self._workspace, item.id)
        return Tile(thumbnail, f"{item.id[:SHORT_ID_LENGTH]} · {item.reason}", item.label)


class PredictionRows(Gallery[Row]):
    """The rows that `predict` returns for `inputs`."""

    def __init__(self, rows: Iterable[Row], inputs: Iterable[Any]) -> None:
        super().__init__(rows)
        # An image in memory is encoded now, so that the rows neither retain it nor show a later change to it.
        images = (value for value in inputs if not isinstance(value, str | os.PathLike))
        pairs = zip((row for row in self if row["path"] is None), images, strict=True)
        self._thumbnails = [
            (row, _encode_thumbnail(image)) for row, image in islice(pairs, MAX_GALLERY_PHOTOS)
        ]

    def _build_tile(self, item: Row) -> Tile:
        if path := item["path"] and Path(item["path"]):
            thumbnail = _encode_thumbnail(path)
        else:
            thumbnail = next((thumbnail for row, thumbnail in self._thumbnails if row is item), None)
        details = " · ".join(filter(None, (path.name if path else None, item["error"], item["note"])))
        return Tile(thumbnail, details, suggestion=item["label"], confidence=item["confidence"])


def _encode_stored_thumbnail(workspace: Workspace, photo_id: str) -> str | None:
    from foodcurate.storage.blobs import select_image_file

    return _encode_thumbnail(select_image_file(workspace, photo_id))


def _encode_thumbnail(source: ImageInput) -> str | None:
    """Return a thumbnail of `source` as a base64 JPEG, or None if it cannot be read."""
    from PIL import ImageOps

    from foodcurate.core.image_inputs import load_image
    from foodcurate.core.images import encode_jpeg

    try:
        image = load_image(source, min_size=TILE_SIZE)
    except BadPhotoError:
        return None
    thumbnail = ImageOps.fit(image, (min(*image.size, 2 * TILE_SIZE),) * 2)
    return base64.b64encode(encode_jpeg(thumbnail, quality=75)).decode()


def render_result(result: Any) -> str:
    """Return the HTML of `result`: the summary that the command line prints, its classes and its report."""
    formatter = next(filter(None, (SUMMARIES.get(base.__name__) for base in type(result).__mro__)), None)
    is_trained_model = type(result).__name__ == "RetrainResult"
    report_path = Path(result.path, "report.html") if is_trained_model else getattr(result, "report", None)
    report = Path(report_path).read_text("utf-8") if report_path and Path(report_path).is_file() else None
    classes = getattr(result, "classes", None)
    return _render_template(
        "notebook_result.html",
        summary=resolve_name(formatter)(result) if formatter else None if report else repr(result),
        counts_by_class=classes if isinstance(classes, dict) and not report else {},
        report=report,
    )


def _render_template(template_name: str, **context: object) -> str:
    from foodcurate.core.reports import render_template

    return render_template(template_name, **context)
