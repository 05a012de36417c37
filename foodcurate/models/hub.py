"""Loads pretrained models from the Hugging Face hub, and locates the cache of files derived from them."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import quote

from foodcurate.core.errors import DISK_FULL_ERRNOS, DiskError, FoodcurateError

TIMM_PREFIX = "timm/"
# Upper bounds on HF_HUB_ETAG_TIMEOUT and HF_HUB_DOWNLOAD_TIMEOUT. Very large values overflow a socket.
MAX_METADATA_TIMEOUT_SECONDS, MAX_DOWNLOAD_TIMEOUT_SECONDS = 60, 600

_hub_settings_lock = threading.Lock()  # The hub client's settings are global to the process.


def get_cache_directory(name: str) -> Path:
    """Return the cache directory for `name`. All projects share it, and it is safe to delete."""
    import platformdirs  # GPU hosts lack it, and the encoding and training loops use no cache.

    cache_root = os.environ.get("FOODCURATE_CACHE") or platformdirs.user_cache_dir("foodcurate")
    return Path(cache_root) / quote(name, safe="")


def format_error_cause(error: BaseException) -> str:
    """Return the first line of the message of `error`, or its type's name if it has none."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]


def load_timm_model(model_name: str, **options: Any) -> Any:
    """Return the pretrained timm network `model_name`. `options` go to `timm.create_model`."""
    import timm

    return load_pretrained(
        model_name,
        lambda: timm.create_model(model_name.removeprefix(TIMM_PREFIX), pretrained=True, **options),
    )


def load_pretrained[T](model_name: str, load: Callable[[], T]) -> T:
    """Return `load()`, which reads `model_name` through the hub client. A cached model causes no request."""
    from huggingface_hub import constants

    with _hub_settings_lock:
        # timm and transformers report a cache miss with various types. Any other error recurs below.
        with suppress(Exception), _disable_hub_requests():
            return load()
        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, MAX_METADATA_TIMEOUT_SECONDS)
        constants.HF_HUB_DOWNLOAD_TIMEOUT = min(
            constants.HF_HUB_DOWNLOAD_TIMEOUT, MAX_DOWNLOAD_TIMEOUT_SECONDS
        )
        try:
            return load()
        except Exception as error:
            raise _translate_load_error(model_name, error) from error


@contextmanager
def _disable_hub_requests() -> Iterator[None]:
    """Put the hub client in offline mode, since timm has no `local_files_only` option."""
    from huggingface_hub import constants

    was_offline, constants.HF_HUB_OFFLINE = constants.HF_HUB_OFFLINE, True
    try:
        yield
    finally:
        constants.HF_HUB_OFFLINE = was_offline


def _translate_load_error(model_name: str, error: Exception) -> FoodcurateError:
    """Return an error that names the cause of `error`, with a remedy if the disk or the hub is at fault."""
    from huggingface_hub import constants
    from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError

    for cause in (error, error.__cause__):
        if isinstance(cause, OSError) and cause.errno in DISK_FULL_ERRNOS:
            return DiskError(cause.errno, cause.strerror, constants.HF_HUB_CACHE)
        if isinstance(cause, LocalEntryNotFoundError | HfHubHTTPError):
            return FoodcurateError(
                f"Cannot load the model {model_name!r}: it is not on this machine, and {constants.ENDPOINT} "
                f"did not give it: {format_error_cause(cause.__cause__ or cause)}\n"
                "Check its name and your connection, then run this again, "
                f"or copy it into {constants.HF_HUB_CACHE} from a machine that has it."
            )
    return FoodcurateError(f"Cannot load the model {model_name!r}: {format_error_cause(error)}")
