"""The paths that an export must not take, since a project writes them itself."""

from pathlib import Path

from foodcurate.core.errors import FoodcurateError
from foodcurate.storage.workspace import CATALOG_NAME, CONFIG_NAME, RESERVED_NAMES, Workspace

# The names at the top of a project directory, including those that are created on first use.
PROJECT_ENTRY_NAMES = (
    *RESERVED_NAMES,
    *(CONFIG_NAME, f"{CATALOG_NAME}.wal", f"{CATALOG_NAME}.tmp"),
    *("accounts.json", "nutrition.json", "self-signed.pem", "comparison", "logs", "releases"),
)


def validate_output_path(workspace: Workspace, output_directory: Path) -> None:
    """Raise if the resolved `output_directory` is among the files of `workspace` or of any other project."""
    project_directory = workspace.project_directory
    # An entry may be a symbolic link to another disk.
    entry_paths = [
        Path(name, output_directory.relative_to(target))
        for name in PROJECT_ENTRY_NAMES
        if output_directory.is_relative_to(target := (project_directory / name).resolve())
    ]
    entry_paths += [
        output_directory.relative_to(parent)
        for parent in output_directory.parents
        if (parent / CONFIG_NAME).is_file() and (parent / CATALOG_NAME).is_file()
    ]
    if any(map(_is_reserved_path, entry_paths)):
        raise FoodcurateError(
            f"{output_directory} is reserved for the project's own files. "
            "Name another folder, such as `dataset`."
        )


def _is_reserved_path(relative_path: Path) -> bool:
    """Return whether a project writes `relative_path`. In exports/, those are numeric and hidden names."""
    match [part.casefold() for part in relative_path.parts]:  # Most disks on macOS and Windows ignore case.
        case ["exports", name, *_]:
            return name.isdecimal() or name.startswith(".")
        case [name, *_]:
            return name in PROJECT_ENTRY_NAMES or name.startswith(".")
    return False
