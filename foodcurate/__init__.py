"""Turn a list of dish names into a clean, attributed food-image dataset and a trained classifier."""

import os
import sys
from typing import TYPE_CHECKING

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.version import __version__

if TYPE_CHECKING:
    from foodcurate.api.project import Project

__all__ = ["FoodcurateError", "Project", "__version__"]

# The Hugging Face client and ONNX Runtime send telemetry unless these are set before they are imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Read once, when PyTorch or FAISS loads. By default OpenMP's idle threads spin so long that training
# all but stops when the labelling app or a crawl wants a core.
os.environ.setdefault("GOMP_SPINCOUNT", "1000")
# Outside Linux, the wheels of PyTorch and FAISS each bring an OpenMP, and the second to start ends the
# process.
if sys.platform in ("darwin", "win32"):
    os.environ.setdefault("KMP_DUPLICATE_LIB_OK", "TRUE")


def __getattr__(name: str) -> "type[Project]":
    """Import `Project` on first use, so that the encoding and training loops can be imported without it."""
    if name != "Project":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from foodcurate.api.project import Project

    return Project
