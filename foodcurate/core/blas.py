"""A single-thread BLAS limit for workloads of many small matrix products.

The OpenBLAS builds of NumPy and SciPy spin-wait for their worker threads. While a retrain or a crawl
occupies a core, that makes a refit tens of times slower than it is with one thread.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from threadpoolctl import ThreadpoolController

_lock, _active_limit, _reference_count = threading.Lock(), ExitStack(), 0


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Limit BLAS to one thread, as a context manager or a decorator.

    The limit is process-wide, so it is reference-counted and removed when the last caller exits.
    """
    global _reference_count
    with _lock:
        if not _reference_count:
            _active_limit.enter_context(_get_controller("scipy.linalg" in sys.modules).limit(limits=1))
        _reference_count += 1
    try:
        yield
    finally:
        with _lock:
            _reference_count -= 1
            if not _reference_count:
                _active_limit.close()


@cache
def _get_controller(_is_scipy_loaded: bool) -> ThreadpoolController:
    """A controller detects only the libraries that are already loaded, and SciPy is slow to import."""
    return ThreadpoolController().select(threading_layer="pthreads")
