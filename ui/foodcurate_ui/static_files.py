"""Access to the app's HTML, JavaScript and CSS files."""

from pathlib import Path

ASSET_DIRECTORY = Path(__file__).parent / "assets"


def read_asset(relative_path: str) -> str:
    """Return the text of the file at `relative_path` in `ASSET_DIRECTORY`."""
    return (ASSET_DIRECTORY / relative_path).read_text(encoding="utf-8")
