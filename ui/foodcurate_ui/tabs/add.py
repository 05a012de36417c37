"""Routes of the Add photos tab: uploads and crawls."""

from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Query, Request
from pydantic import BaseModel, Field

from foodcurate.curation.overrides import withdraw_uploads
from foodcurate.ingestion.upload import add_upload
from foodcurate_crawlers.sources import SOURCES, describe_missing_setup
from foodcurate_ui.dependencies import ADMIN_ONLY, CurrentSession, PhotoIds, ShortText

router = APIRouter()


class UploadMetadata(BaseModel):
    """The file name and attribution of an upload."""

    name: ShortText
    author: ShortText = ""
    licence: ShortText = ""
    caption: ShortText = ""
    split: Literal["train"] | None = None  # Set for the example photos of a class.


class WithdrawRequest(BaseModel):
    """The uploads to withdraw."""

    ids: PhotoIds


class CrawlOptions(BaseModel):
    """The options of `foodcurate crawl` that the app exposes."""

    source: ShortText
    url: Annotated[str, Field(max_length=2_000, pattern=r"^(https?://[^\s\x00]+)?$")] = ""
    limit: Annotated[int, Field(ge=1)]


class CrawlControlRequest(BaseModel):
    """A request to start or stop the crawl. With neither field, it only polls the status."""

    start: CrawlOptions | None = None
    stop: bool = False


@router.post("/api/upload")
async def upload_photo(
    metadata: Annotated[UploadMetadata, Query()], request: Request, session: CurrentSession
) -> dict[str, Any]:
    """Add the body of `request` as a photo, and return its id and whether it is new."""
    image_bytes = await request.body()
    result = await to_thread.run_sync(
        lambda: add_upload(session.workspace, image_bytes, **metadata.model_dump())
    )
    session.notify_photos_changed()
    return result


@router.post("/api/withdraw")
def withdraw_photos(body: WithdrawRequest, session: CurrentSession) -> None:
    """Exclude the uploads `body.ids` from the dataset."""
    withdraw_uploads(session.workspace, body.ids)
    session.notify_photos_changed()


@router.post("/api/crawl", dependencies=ADMIN_ONLY)
def control_crawl(body: CrawlControlRequest, session: CurrentSession) -> dict[str, Any]:
    """Start or stop the crawl as `body` requests, and return its status and the available sources."""
    job, source_settings = session.jobs["crawl"], session.workspace.load_config().sources
    if body.stop:
        job.stop()
    elif options := body.start:
        url_arguments = [f"--url={options.url}"] if options.url else []
        job.start("crawl", f"--source={options.source}", f"--limit={options.limit}", *url_arguments)
    sources = [
        {"name": name, "about": source.description, "needs": describe_missing_setup(name, source_settings)}
        for name, source in SOURCES.items()
    ]
    return job.read_status() | {"sources": sources}
