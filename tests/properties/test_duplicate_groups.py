"""Properties of the choice of a canonical photo for each duplicate group."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from foodcurate.curation.groups import choose_canonical_photos
from tests.properties.support import find_component, make_deterministic_settings

PHOTO_COUNT = 7
FULL_BOX, LEFT_BOX, RIGHT_BOX = [0, 0, 1, 1], [0, 0, 0.5, 1], [0.5, 0, 1, 1]
PHOTOS = st.lists(
    st.fixed_dictionaries(
        {
            "is_leak": st.just(False),
            "is_junk": st.booleans(),
            "is_imported": st.booleans(),
            "size": st.sampled_from([10, 11, 50]),
            "suspected_junk_reason": st.none(),
        }
    ),
    min_size=PHOTO_COUNT,
    max_size=PHOTO_COUNT,
).map(lambda rows: dict(enumerate(rows)))


def build_links_strategy(boxes):
    region = st.fixed_dictionaries(
        {
            "box": st.sampled_from(boxes),
            "cropped": st.booleans(),
            "overlaid": st.booleans(),
            "sharper_by": st.sampled_from([0.5, 1, 2]),
        }
    )
    pair = st.sampled_from([(first, second) for second in range(PHOTO_COUNT) for first in range(second)])
    match = st.tuples(st.sampled_from(["copy", "shot"]), region, region)
    return st.dictionaries(pair, match, max_size=8).map(
        lambda matches: [
            {"first": first, "second": second, "kind": kind, "details": regions}
            for (first, second), (kind, *regions) in matches.items()
        ]
    )


def select_duplicate_pairs(links):
    return [(link["first"], link["second"]) for link in links if link["kind"] == "copy"]


@pytest.mark.slow
@make_deterministic_settings(60)
@given(build_links_strategy([FULL_BOX]), PHOTOS)
def test_choose_canonical_photos_full_matches_picks_best_of_each_component(links, photos):
    canonical_photos, pairs = choose_canonical_photos(links, photos), select_duplicate_pairs(links)
    assert set(canonical_photos) == {photo_index for pair in pairs for photo_index in pair}
    for photo_index, canonical_photo in canonical_photos.items():
        group = find_component(photo_index, pairs)
        assert canonical_photo in group
        assert {member for member in canonical_photos if canonical_photos[member] == canonical_photo} == group
        ranks = {member: (photos[member]["is_junk"], not photos[member]["is_imported"]) for member in group}
        assert ranks[canonical_photo] == min(ranks.values())


@make_deterministic_settings(60)
@given(build_links_strategy([FULL_BOX, LEFT_BOX, RIGHT_BOX]), PHOTOS)
def test_choose_canonical_photos_with_collages_only_splits_groups_in_any_order(links, photos):
    canonical_photos = choose_canonical_photos(links, photos)
    assert choose_canonical_photos(links[::-1], photos) == canonical_photos
    for photo_index, canonical_photo in canonical_photos.items():
        assert canonical_photos[canonical_photo] == canonical_photo
        assert canonical_photo in find_component(photo_index, select_duplicate_pairs(links))
