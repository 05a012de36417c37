"""Validation of a release's name, which becomes a directory name."""

import unicodedata
from collections.abc import Iterable

from foodcurate.core.errors import FoodcurateError
from foodcurate.export.directory_names import encode_directory_name

MAX_NAME_BYTES = 100


def validate_release_name(name: str) -> None:
    """Raise unless `name` can be a directory's name on every operating system, and a command's argument."""
    if (
        not name
        or not name.isprintable()
        or name.startswith(("-", "~"))
        or encode_directory_name(name) != name
    ):
        raise FoodcurateError(
            f"{name!r} cannot name a directory on every system. "
            "Use letters, digits, hyphens and inner dots, as in v1.0 or 2027-01."
        )
    if (byte_count := len(name.encode())) > MAX_NAME_BYTES:
        raise FoodcurateError(
            f"A release's name may have {MAX_NAME_BYTES} bytes, got {byte_count}. Shorten it."
        )


def find_equivalent_name(name: str, existing_names: Iterable[str]) -> str | None:
    """Return the one of `existing_names` that macOS or Windows takes for `name`, or None."""

    def fold_name(text: str) -> str:
        return unicodedata.normalize("NFC", text).casefold()

    return next((other for other in existing_names if fold_name(other) == fold_name(name)), None)
