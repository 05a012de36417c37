"""Groups linked photos into connected components, and chooses each duplicate group's canonical photo."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from foodcurate.curation.boxes import Box, compute_area, compute_intersection_area

type Row = Mapping[str, Any]

MIN_DOWNSCALE_RATIO = 1.5  # Of both resolution and file size, for a duplicate to count as downscaled.
MAX_PANEL_AREA = 0.55  # A smaller match region may be one panel of a collage.
MAX_PANEL_OVERLAP = 0.15
MAX_PANELS_COMPARED = 50


def find_connected_components(edges: Iterable[tuple[int, int]]) -> list[list[int]]:
    """Return the sorted nodes of each connected component of the graph with these `edges`."""
    disjoint_set = DisjointSet()
    for first, second in edges:
        disjoint_set.add(first)
        disjoint_set.add(second)
        disjoint_set.merge(first, second)
    return [sorted(nodes) for nodes in disjoint_set.subsets()]


def select_reachable_edges(edges: NDArray[Any], start_nodes: NDArray[Any]) -> NDArray[Any]:
    """Return the rows of `edges` that are in the same connected component as any of `start_nodes`."""
    node_count = edges.max(initial=0) + 1
    graph = coo_array((np.ones(len(edges), bool), edges.T), (node_count, node_count))
    component_ids = connected_components(graph, directed=False)[1]
    start_components = component_ids[start_nodes[start_nodes < node_count]]
    return np.asarray(edges[np.isin(component_ids[edges[:, 0]], start_components)])


def choose_canonical_photos(links: Sequence[Row], photos: Mapping[int, Row]) -> dict[int, int]:
    """Map the index of each photo that `links` gives a duplicate to its group's canonical photo."""
    collages = find_collages(links, photos)
    duplicate_links = [
        link for link in links if link["kind"] == "copy" and not is_collage_panel_link(link, collages)
    ]
    defects_by_photo = _find_defects(duplicate_links, photos)

    def compute_sort_key(photo_index: int) -> tuple[object, ...]:
        photo, defects = photos[photo_index], defects_by_photo[photo_index]
        return (
            photo["is_leak"],
            photo["is_junk"],
            not photo["is_imported"],
            "downscaled" in defects,
            len(defects),
            "cropped" in defects,
            -photo["size"],
            photo_index,
        )

    canonical_photos: dict[int, int] = {}
    for group in find_connected_components(map(_get_endpoints, duplicate_links)):
        canonical_photos |= dict.fromkeys(group, min(group, key=compute_sort_key))
    return canonical_photos


def _find_defects(duplicate_links: Sequence[Row], photos: Mapping[int, Row]) -> defaultdict[int, set[str]]:
    """Return which of "cropped", "overlaid" and "downscaled" each photo is, relative to any duplicate."""
    defects: defaultdict[int, set[str]] = defaultdict(set)
    for link in duplicate_links:
        for photo_index, region, other_index in _iterate_link_directions(link):
            defects[photo_index].update(name for name in ("cropped", "overlaid") if region[name])
            # File size is checked too: an upscaled duplicate has more pixels, but few more bytes.
            if (
                region["sharper_by"] < 1 / MIN_DOWNSCALE_RATIO
                and photos[photo_index]["size"] < photos[other_index]["size"] / MIN_DOWNSCALE_RATIO
            ):
                defects[photo_index].add("downscaled")
    return defects


def find_collages(links: Sequence[Row], photos: Mapping[int, Row]) -> set[int]:
    """Return the `photos` that were detected as collages, or contain two others in disjoint regions."""
    panel_boxes = defaultdict(list)
    for link in (link for link in links if link["kind"] == "copy"):
        for photo_index, region, _ in _iterate_link_directions(link):
            if _is_panel(region):
                panel_boxes[photo_index].append(region["box"])
    return {
        photo_index
        for photo_index, boxes in panel_boxes.items()
        if any(_are_disjoint(*pair) for pair in combinations(boxes[:MAX_PANELS_COMPARED], 2))
    } | {photo_index for photo_index, photo in photos.items() if photo["suspected_junk_reason"] == "collage"}


def _are_disjoint(first: Box, second: Box) -> bool:
    smaller_area = min(compute_area(first), compute_area(second))
    return compute_intersection_area(first, second) < MAX_PANEL_OVERLAP * smaller_area


def is_collage_panel_link(link: Row, collages: set[int]) -> bool:
    """Return whether `link` joins one of `collages` to the photo in one of its panels."""
    return link["kind"] == "copy" and any(
        photo_index in collages and _is_panel(region)
        for photo_index, region, _ in _iterate_link_directions(link)
    )


def _is_panel(region: Row) -> bool:
    return compute_area(region["box"]) < MAX_PANEL_AREA


def _get_endpoints(link: Row) -> tuple[int, int]:
    return link["first"], link["second"]


def _iterate_link_directions(link: Row) -> Iterable[tuple[int, Row, int]]:
    """Yield each photo index of `link`, with its match region and the other photo's index."""
    endpoints = _get_endpoints(link)
    return zip(endpoints, link["details"], endpoints[::-1], strict=True)
