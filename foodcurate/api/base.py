"""The state and the argument conversions that the mixins of `Project` share."""

from collections.abc import Sequence
from pathlib import Path

from foodcurate.core.errors import FoodcurateError


class ProjectBase:
    """Opens the project in the directory `root`."""

    def __init__(self, root: str | Path = ".") -> None:
        from foodcurate.storage.workspace import Workspace

        self.workspace = Workspace(Path(root))
        self.root = self.workspace.project_directory

    @property
    def classes(self) -> list[str]:
        """The class names that a photo can be labelled with."""
        return self.workspace.load_config().class_list.names


def validate_result_count(result_count: int) -> None:
    """Raise unless `result_count`, which methods receive as `n`, is positive."""
    if result_count < 1:
        raise FoodcurateError(f"n must be 1 or more, got {result_count}.")


def resolve_path(path: str | Path) -> Path:
    """Return `path` as an absolute path, with `~` expanded."""
    return Path(path).expanduser().resolve()


def resolve_optional_path(path: str | Path | None) -> Path | None:
    """Return `path` as an absolute path, or None if it is None or empty."""
    return resolve_path(path) if path else None


def to_list(values: str | Sequence[str]) -> list[str]:
    """Return `values` as a list, in which a single string is one item."""
    return [values] if isinstance(values, str) else list(values)
