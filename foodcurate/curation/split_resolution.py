"""Gives each group of linked photos one split, and excludes as leaks the photos that cannot join it."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from foodcurate.core.splits import GroupMember, can_join_split, choose_group_split
from foodcurate.curation import groups
from foodcurate.storage import curation, splits
from foodcurate.storage.catalog import Catalog

type Edges = Counter[tuple[int, int]]  # A multiset, since a link and a page may join the same pair.


def resolve_splits(catalog: Catalog, photo_count: int) -> list[int]:
    """Update the splits and leaks of the first `photo_count` photos. Return those whose `is_leak` changed."""
    edges = _load_unresolved_edges(catalog, photo_count)
    members = splits.load_split_members(catalog, {photo_index for edge in edges for photo_index in edge})
    group_splits = _choose_splits(edges, members)
    leak_indices = _find_blocked_members(members, group_splits)
    if leak_indices:
        conflict_indices = np.unique(
            groups.select_reachable_edges(np.array(list(edges)), np.array(list(leak_indices)))
        )
        links = curation.load_links(catalog, conflict_indices)
        rows = curation.load_group_members(catalog, conflict_indices)
        # The parts of a collage are unrelated, so the collage is excluded rather than one of them.
        collages = {index for index in groups.find_collages(links, rows) if not members[index].is_fixed}
        edges -= Counter(
            (link["first"], link["second"]) for link in links if groups.is_collage_panel_link(link, collages)
        )
        group_splits = _choose_splits(edges, members)
        leak_indices = collages | _find_blocked_members(members, group_splits)
        # Otherwise a duplicate would replace an excluded test photo, in the training split.
        canonical_photos = groups.choose_canonical_photos(links, rows)
        leaking_groups = {canonical_photos.get(index) for index in leak_indices}
        leak_indices |= {
            index
            for index, canonical_photo in canonical_photos.items()
            if canonical_photo in leaking_groups and not members[index].is_fixed
        }
    splits.move_photos(catalog, {index: group_splits[index] for index in members.keys() - leak_indices})
    return splits.save_leaks(catalog, leak_indices)


def _load_unresolved_edges(catalog: Catalog, photo_count: int) -> Edges:
    """Return the constraints of the groups that span splits or have a displaced photo, with self-loops."""
    constraints = splits.load_split_constraints(catalog, photo_count)
    split_codes = splits.load_split_codes(catalog)
    is_violated = split_codes[constraints[:, 0]] != split_codes[constraints[:, 1]]
    start_indices = np.union1d(constraints[is_violated, 0], splits.find_displaced_photos(catalog))
    reachable_edges = groups.select_reachable_edges(constraints, start_indices)
    edges = Counter((first, second) for first, second in reachable_edges.tolist())
    edges.update((index, index) for index in np.union1d(start_indices, reachable_edges).tolist())
    return edges


def _choose_splits(edges: Edges, members: Mapping[int, GroupMember]) -> dict[int, str]:
    """Return the split of each photo's connected component in `edges`, by photo index."""
    group_splits: dict[int, str] = {}
    for group in groups.find_connected_components(edges):
        group_splits |= dict.fromkeys(group, choose_group_split([members[index] for index in group]))
    return group_splits


def _find_blocked_members(members: Mapping[int, GroupMember], group_splits: Mapping[int, str]) -> set[int]:
    return {index for index, member in members.items() if not can_join_split(member, group_splits[index])}
