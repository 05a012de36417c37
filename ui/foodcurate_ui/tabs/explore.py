"""Routes of the Explore tab: the embedding map, clusters, search and filters."""

from typing import Any

from fastapi import APIRouter
from pydantic import BaseModel

from foodcurate.core.photo_filter import PhotoFilter
from foodcurate.workflows.exploration import list_clusters
from foodcurate.workflows.photos import list_filter_choices
from foodcurate_ui.dependencies import CurrentSession, PhotoId, ShortText

router = APIRouter()


class PhotoQuery(BaseModel):
    """Filters, with an optional search by `text` or by similarity to the photo `like`."""

    filters: PhotoFilter
    text: ShortText | None = None
    like: PhotoId | None = None
    region: tuple[float, float, float, float] | None = None  # Left, top, right and bottom on the map.


@router.post("/api/find")
def find_photos(query: PhotoQuery, session: CurrentSession) -> dict[str, Any]:
    """Return the first photos that match `query`, and the total match count."""
    return session.photo_browser.find_photos(query.filters, query.text, query.like, query.region)


@router.post("/api/map")
def sample_map_points(session: CurrentSession) -> list[dict[str, Any]]:
    """Return a sample of the photos with their map coordinates."""
    return session.photo_browser.sample_map_points()


@router.post("/api/clusters")
def list_sources_and_clusters(session: CurrentSession) -> dict[str, Any]:
    """Return the choices of the filters, and each cluster with its photo count and cover photo."""
    clusters = list_clusters(session.workspace, curate=False) if session.has_active_photos else []
    return {
        **list_filter_choices(session.workspace),
        "clusters": [
            vars(cluster) | {"photos": len(cluster.photos), "cover": cluster.photos[0]}
            for cluster in clusters
        ],
    }
