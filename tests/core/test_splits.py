from collections import Counter

import pytest

from foodcurate.core.config import SplitSettings
from foodcurate.core.splits import (
    GroupMember,
    assign_stratified_splits,
    choose_group_split,
    draw_split,
    parse_split_name,
)

FRACTIONS = SplitSettings()


def build_member(split, *, is_given=False, is_fixed=False, is_new=False):
    return GroupMember(split, split if is_given else None, is_fixed, is_new)


def test_draw_split_many_photos_follows_fractions():
    counts = Counter(draw_split(str(index), None, FRACTIONS) for index in range(5000))
    assert (counts["val"], counts["test"]) == pytest.approx((500, 500), abs=70)


def test_draw_split_same_page_returns_same_split():
    for page_index in range(30):
        assert (
            len({draw_split(photo_id, f"https://a.example/{page_index}", FRACTIONS) for photo_id in "abcdef"})
            == 1
        )


def test_draw_split_same_path_depends_on_host_but_not_scheme_or_port():
    def draw_splits(url_template):
        return [draw_split("", url_template.format(index), FRACTIONS) for index in range(100)]

    expected = draw_splits("https://site{}.example/pani-puri/")
    assert set(expected) == {"train", "val", "test"}
    assert draw_splits("http://www.SITE{}.example:8080/pani-puri") == expected


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        ("train", ["Training", "train2017", "images_train", "Train Data"]),
        ("val", ["valid", "validation-set", "dev"]),
        ("test", ["evaluation", "test1", "Test_Set", "hold-out", "test_images"]),
        (None, ["", "data", "2017", "contest", "train_test", "test kitchen", "valdostana"]),
    ],
)
def test_parse_split_name_common_spellings_returns_split(expected, names):
    assert [parse_split_name(name) for name in names] == [expected] * len(names)


def test_assign_stratified_splits_small_class_covers_every_split():
    assert Counter(assign_stratified_splits(list("abcdef"), FRACTIONS).values()) == {
        "train": 4,
        "val": 1,
        "test": 1,
    }


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ([build_member("train"), build_member("test", is_new=True)], "train"),
        ([build_member("test"), build_member("train", is_new=True, is_given=True)], "train"),
        ([build_member("train"), build_member("test"), build_member("val", is_new=True)], "test"),
        ([build_member("train", is_fixed=True), build_member("test")], "train"),
        ([build_member("test", is_fixed=True), build_member("val", is_fixed=True)], "val"),
        ([build_member("test", is_new=True), build_member("val", is_new=True, is_given=True)], "val"),
        ([build_member("train", is_new=True), build_member("test", is_new=True)], "train"),
    ],
)
def test_choose_group_split_mixed_members_follows_precedence(members, expected):
    assert choose_group_split(members) == expected
