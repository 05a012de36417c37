"""Deterministic assignment of photos to the train, val and test splits, without leaks."""

import hashlib
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

if TYPE_CHECKING:  # pydantic would double the time of `foodcurate --help`.
    from foodcurate.core.config import SplitSettings

TRAIN, VAL, TEST = SPLITS = ("train", "val", "test")
MIN_PHOTOS_TO_STRATIFY = 5

EVALUATION_WORDS = ("eval", "evaluation")
_SPLITS_BY_WORD = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), VAL),
    **dict.fromkeys(("test", "testing", "holdout", "heldout", *EVALUATION_WORDS), TEST),
}
_SPLIT_NAME_PATTERN = re.compile(
    f"(?:images?|imgs?|data)?({'|'.join(_SPLITS_BY_WORD)})(?:data|set|split|images?|imgs?|photos)*"
)

SPLIT_CHANGE_DESCRIPTIONS = {
    "left_out_leak": "left out as leaks: linked to an exported or trained photo in another split.",
    "not_moved_fixed": "not moved to the given split: already exported or trained on in another.",
    "moved_from_given": "moved from the given split, to join a copy, scene, page or group in another.",
    "moved_given_twice": "given two splits, and put in the later one of train, val and test.",
    "moved_to_given": "moved to the given split.",
    "moved_linked": "moved to join a copy, scene, page or group in another split.",
}


@dataclass(frozen=True)
class GroupMember:
    """One photo of a group whose active photos must all be in the same split."""

    split: str
    given_split: str | None  # The split that the user gave.
    is_fixed: bool  # The photo has been exported or trained on, so `split` never changes.
    is_new: bool  # No complete curation has covered the photo yet.


def parse_split_name(name: str) -> str | None:
    """Return the split that a directory or cell `name` denotes, as in "Test_set" or "val2017", or None."""
    match = _SPLIT_NAME_PATTERN.fullmatch(re.sub(r"[-_ .0-9]", "", name.lower()))
    return _SPLITS_BY_WORD[match[1]] if match else None


def draw_split(photo_id: str, page_url: str | None, fractions: SplitSettings) -> str:
    """Return a split drawn according to `fractions` from the hash of `page_url`, or else of `photo_id`.

    The result does not depend on the order of arrival, or on the URL's scheme, port or "www." prefix.
    """
    url_parts = urlsplit(page_url or "")
    host = (url_parts.hostname or "").removeprefix("www.")
    page_key = host + url_parts._replace(scheme="", netloc="").geturl()
    quantile = int.from_bytes(_hash_key(page_key.strip("/") or photo_id)[:8]) / 2**64
    return TEST if quantile < fractions.test else VAL if quantile < fractions.test + fractions.val else TRAIN


def assign_stratified_splits(keys: Sequence[str], fractions: SplitSettings) -> dict[str, str]:
    """Map the `keys` of one class's photos to splits, so that each split with a non-zero fraction gets one.

    The result is empty for fewer than `MIN_PHOTOS_TO_STRATIFY` keys, which are left to `draw_split`.
    """
    if len(keys) < MIN_PHOTOS_TO_STRATIFY:
        return {}
    test_count, val_count = (
        max(1, round(fraction * len(keys))) if fraction else 0 for fraction in (fractions.test, fractions.val)
    )
    splits = [TEST] * test_count + [VAL] * val_count + [TRAIN] * len(keys)
    return dict(zip(sorted(keys, key=_hash_key), splits, strict=False))


def assign_group_splits(
    label_counts: Mapping[str, Counter[str | None]], fractions: SplitSettings
) -> dict[str, str]:
    """Map each group key of `label_counts`, which counts its photos by label, to a split.

    Groups are held out in the order of their hashes while that brings a split nearer its fraction. A split
    that would stay empty takes the smallest group. No label loses its last training photos.
    """
    splits, training_counts = dict.fromkeys(sorted(label_counts, key=_hash_key), TRAIN), Counter[str | None]()
    for counts in label_counts.values():
        training_counts.update(counts)
    sizes, photo_count = {key: label_counts[key].total() for key in splits}, training_counts.total()

    def try_hold_out(key: str, split: str) -> bool:
        counts = label_counts[key]
        if splits[key] != TRAIN or any(count >= training_counts[label] for label, count in counts.items()):
            return False
        splits[key] = split
        training_counts.subtract(counts)
        return True

    for split, fraction in ((TEST, fractions.test), (VAL, fractions.val)):
        remaining_count = fraction * photo_count
        for key, size in sizes.items():
            if size < 2 * remaining_count and try_hold_out(key, split):
                remaining_count -= size
        if fraction and split not in splits.values() and len(splits) >= len(SPLITS):
            any(try_hold_out(key, split) for key in sorted(sizes, key=sizes.__getitem__))
    return splits


def choose_group_split(members: Sequence[GroupMember]) -> str:
    """Return the common split for `members`, which are in order of arrival.

    The earliest of `SPLITS` with a fixed member takes precedence, since a model may have learnt from that
    member. Otherwise it is the latest among the given splits, or else the finalised ones, or else the first.
    """
    if fixed_splits := [member.split for member in members if member.is_fixed]:
        return min(fixed_splits, key=SPLITS.index)
    given_splits = [member.given_split for member in members if member.given_split]
    finalised_splits = [member.split for member in members if not member.is_new]
    return max(given_splits or finalised_splits or [members[0].split], key=SPLITS.index)


def can_join_split(member: GroupMember, split: str) -> bool:
    """Return whether `member` may be in `split`. A given split may change only towards test."""
    if member.is_fixed:
        return member.split == split
    return SPLITS.index(member.given_split or TRAIN) <= SPLITS.index(split)


def _hash_key(key: str) -> bytes:
    return hashlib.sha256(key.encode(errors="replace")).digest()
