"""Properties of split assignment: no leaks, and no empty splits."""

from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foodcurate.core.config import SplitSettings
from foodcurate.core.splits import SPLITS, TRAIN, assign_stratified_splits
from foodcurate.curation.regrouping import regroup_photos
from foodcurate.storage import curation, models, splits
from foodcurate.storage.derived_state import invalidate_derived_state
from foodcurate.storage.photo_inserts import NewPhoto, Origin, insert_photos
from tests.properties.support import find_component, make_blob, make_deterministic_settings

pytestmark = pytest.mark.slow

SPLIT_SETTINGS = SplitSettings(val=0.3, test=0.3)
FULL_MATCH_REGION = {"box": [0, 0, 1, 1], "cropped": False, "overlaid": False, "sharper_by": 1}
# A photo's page, its imported split, and the indices of earlier photos that it duplicates.
PHOTOS = st.tuples(
    st.none() | st.sampled_from([f"https://cook.example/{page}" for page in "abcdef"]),
    st.none() | st.sampled_from(SPLITS),
    st.lists(st.integers(0, 11), max_size=2),
)
# The photos of each batch, and whether a retrain or an export follows it.
BATCHES = st.lists(
    st.tuples(st.lists(PHOTOS, min_size=2, max_size=4), st.sampled_from([None, "retrain", "export"])),
    min_size=2,
    max_size=3,
)


def insert_batch(catalog, batch, start_index):
    """Insert the photos of `batch` and their links, and return the linked index pairs."""
    indexed_batch = list(enumerate(batch, start_index))
    new_photos = [
        NewPhoto(make_blob(index), Origin("import", str(index), page), split, bool(split))
        for index, (page, split, _) in indexed_batch
    ]
    insert_photos(catalog, new_photos, SPLIT_SETTINGS)
    pairs = {
        (original_index, index)
        for index, (*_, original_indices) in indexed_batch
        for original_index in original_indices
        if original_index < index
    }
    links = [
        {"first": first, "second": second, "kind": "copy", "details": [FULL_MATCH_REGION] * 2}
        for first, second in pairs
    ]
    curation.save_detections(catalog, [{"serial": index} for index, _ in indexed_batch], links)
    return pairs


def test_regroup_photos_any_batches_between_retrains_and_exports_leaks_no_split(empty_project):
    workspace = empty_project.workspace

    @make_deterministic_settings(10)
    @given(BATCHES)
    def check_property(batches):
        pages, given_splits, duplicate_pairs, fixed_splits = [], [], set(), {}
        for batch, action in batches:
            with workspace.write() as catalog:
                if not pages:
                    for rows in ("photos", "origins", "links", "marks WHERE name = 'settled'"):
                        catalog.execute(f"DELETE FROM {rows}")
                    invalidate_derived_state(catalog)
                duplicate_pairs |= insert_batch(catalog, batch, len(pages))
            pages += [page for page, *_ in batch]
            given_splits += [split for _, split, _ in batch]
            regroup_photos(workspace, len(pages), [], complete=True)
            with workspace.read() as catalog:
                rows = catalog.fetch_rows("SELECT serial, id, split, is_leak FROM photos ORDER BY serial")
            usable_splits = {row["serial"]: row["split"] for row in rows if not row["is_leak"]}

            constraints = duplicate_pairs | {
                (first, second)
                for first, second in combinations(range(len(pages)), 2)
                if pages[first] and pages[first] == pages[second]
            }
            assert {index: rows[index]["split"] for index in fixed_splits} == fixed_splits
            for index, given_split in enumerate(given_splits):
                group = find_component(index, constraints)
                assert len({usable_splits[member] for member in group & usable_splits.keys()}) == 1
                assert given_split != "test" or rows[index]["split"] == "test"
                assert index in usable_splits or group & fixed_splits.keys()

            with workspace.write() as catalog:
                if action == "retrain":
                    fixed_splits |= dict.fromkeys(models.mark_trained(catalog, list(usable_splits)), TRAIN)
                elif action == "export":
                    splits_by_id = {rows[index]["id"]: split for index, split in usable_splits.items()}
                    splits.record_exported_splits(catalog, splits_by_id)
                    fixed_splits |= usable_splits

    check_property()


@make_deterministic_settings(50)
@given(
    st.lists(st.text(max_size=3), min_size=5, max_size=30, unique=True),
    st.floats(0.01, 0.4),
    st.floats(0.01, 0.4),
)
def test_assign_stratified_splits_any_key_order_fills_every_split(keys, val_fraction, test_fraction):
    split_settings = SplitSettings(val=val_fraction, test=test_fraction)
    splits_by_key = assign_stratified_splits(keys, split_settings)
    assert (set(splits_by_key), set(splits_by_key.values())) == (set(keys), set(SPLITS))
    assert assign_stratified_splits(keys[::-1], split_settings) == splits_by_key
