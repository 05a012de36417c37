"""The registry of export formats. To add one, write a module here and list its format in `FORMATS`."""

from foodcurate.core.errors import FoodcurateError
from foodcurate.export.dataset import ExportFormat
from foodcurate.export.formats import (
    class_directories,
    csv_table,
    hugging_face,
    label_studio,
    url_list,
    webdataset,
)
from foodcurate.storage.export_manifest import URL_LIST_FORMAT

DEFAULT_FORMAT = "folders"
FORMATS: dict[str, ExportFormat] = {
    "folders": class_directories.NAMED_FORMAT,
    "numbered-folders": class_directories.NUMBERED_FORMAT,
    "imagefolder": hugging_face.IMAGE_FOLDER_FORMAT,
    "parquet": hugging_face.PARQUET_FORMAT,
    "webdataset": webdataset.FORMAT,
    "csv": csv_table.FORMAT,
    "label-studio": label_studio.FORMAT,
    URL_LIST_FORMAT: url_list.FORMAT,
}


def get_format(format_name: str) -> ExportFormat:
    """Return the format registered as `format_name`, or raise an error that lists the choices."""
    if format_name not in FORMATS:
        raise FoodcurateError(f"There is no format {format_name!r}. Choose from: {', '.join(FORMATS)}.")
    return FORMATS[format_name]
