"""Progress bars and log messages on standard error."""

import sys
import warnings
from collections.abc import Iterable
from typing import Any

with warnings.catch_warnings():  # In a notebook without ipywidgets, it falls back to text bars.
    warnings.filterwarnings("ignore", "IProgress not found")
    from tqdm.auto import tqdm


def create_progress_bar(
    description: str,
    total: int | None,
    *,
    unit: str = "photo",
    initial: int = 0,
    iterable: Iterable[Any] | None = None,
) -> Any:
    """Return a tqdm bar that counts from `initial` to `total`, and wraps `iterable` if there is one.

    In a notebook, a short task prints nothing, and a finished bar is removed. If standard error is neither
    that nor a terminal, the bar updates every ten seconds.
    """
    is_notebook = hasattr(sys.stderr, "parent_header")  # As IPython's kernel replaces it.
    interval = 1 if is_notebook else 0.2 if sys.stderr.isatty() else 10
    return tqdm(
        iterable,
        description,
        total,
        initial=initial,
        unit=unit,
        mininterval=interval,
        delay=1 if is_notebook else interval / 5,
        leave=not is_notebook,
    )


def log_message(message: str) -> None:
    """Print `message` to standard error without corrupting an active progress bar."""
    tqdm.write(message, file=sys.stderr)
