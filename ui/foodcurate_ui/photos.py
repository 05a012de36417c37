"""Routes that serve a photo's image and its origins."""

from pathlib import PureWindowsPath
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Path, Response

from foodcurate.core.errors import BadPhotoError
from foodcurate.workflows.photos import list_photo_origins, load_photo_columns, read_photo_jpeg
from foodcurate_ui.dependencies import PHOTO_ID_PATTERN, CurrentSession, PhotoRequest

router = APIRouter()


@router.get("/photos/{photo_id}")
def get_photo(
    photo_id: Annotated[str, Path(pattern=PHOTO_ID_PATTERN)], session: CurrentSession, large: bool = False
) -> Response:
    """Return `photo_id` as a JPEG: its thumbnail, unless `large`."""
    try:
        jpeg_bytes = read_photo_jpeg(session.workspace, photo_id, large=large)
    except BadPhotoError as error:
        raise HTTPException(404) from error
    return Response(jpeg_bytes, media_type="image/jpeg", headers={"Cache-Control": "private, max-age=3600"})


@router.post("/api/origins")
def list_origins(body: PhotoRequest, session: CurrentSession) -> list[dict[str, Any]]:
    """Return the attribution of each origin of the photo `body.id`. The first has its own `columns` too."""
    columns = load_photo_columns(session.workspace, body.id)
    return [
        {key: origin[key] for key in ("source", "page", "author", "licence", "caption")}
        | {"location": _redact_directories(origin["location"]), "columns": {} if index else columns}
        for index, origin in enumerate(list_photo_origins(session.workspace, body.id))
    ]


def _redact_directories(location: str) -> str:
    """Reduce a path to its file name: the server's directories are private, and may reveal the label."""
    return location if "://" in location else PureWindowsPath(location).name
