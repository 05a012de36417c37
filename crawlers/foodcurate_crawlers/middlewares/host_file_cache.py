"""A cache of files at a fixed path that apply to a whole host, such as robots.txt."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

TTL_SECONDS = 24 * 3600


class HostFileCache[T]:
    """Calls `load_file` for `path` once per scheme, host, port and TTL, however many requests wait for it."""

    def __init__(self, path: str, load_file: Callable[[str], Awaitable[T]]) -> None:
        self._path = path
        self._load_file = load_file
        self._entries: dict[str, tuple[float, T]] = {}  # Expiry time and content, by file URL.
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def get_content(self, url: str) -> T:
        """Return the parsed content of the file that applies to `url`, loading it if absent or expired."""
        parts = urlsplit(url)
        file_url = f"{parts.scheme}://{parts.netloc}{self._path}"
        async with self._locks[file_url]:
            if file_url not in self._entries or self._entries[file_url][0] < time.monotonic():
                self._entries[file_url] = (time.monotonic() + TTL_SECONDS, await self._load_file(file_url))
        return self._entries[file_url][1]
