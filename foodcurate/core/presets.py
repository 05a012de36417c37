"""The project configurations that ship in datasets/."""

from functools import cache
from importlib.resources import files
from pathlib import Path

from foodcurate.core.config import Config, load_config


@cache
def load_presets() -> dict[str, Config]:
    """Return each bundled configuration, keyed by its file name without the suffix."""
    paths = sorted(Path(str(entry)) for entry in files("foodcurate_datasets").iterdir())
    return {path.stem: load_config(path) for path in paths if path.suffix == ".toml"}
