"""Parsing of Retry-After and rate-limit headers, and a client-side rate limiter for APIs."""

import asyncio
import time
from collections import deque
from datetime import UTC, datetime
from email.utils import mktime_tz, parsedate_tz

from scrapy.http import Response

_MIN_EPOCH_SECONDS = 10**9  # A smaller reset value is a duration, not a Unix timestamp.


def compute_requested_backoff(response: Response) -> float | None:
    """Return the seconds to wait after `response`, from Retry-After or an exhausted quota, or None."""

    def get_header(*names: str) -> str:
        return next(filter(None, map(response.headers.get, names)), b"").decode("latin-1")

    reset_header = get_header("X-RateLimit-Reset", "RateLimit-Reset")
    retry_header = get_header("Retry-After")
    if not (reset_header or retry_header):
        return None
    # Use the server's clock, since the local clock may be ahead of it.
    now = _parse_http_date(get_header("Date")) or time.time()
    backoffs = [parse_retry_after(retry_header, now)]
    remaining_calls = _parse_number(get_header("X-RateLimit-Remaining", "RateLimit-Remaining"))
    if (response.status == 429 and not retry_header) or (remaining_calls is not None and remaining_calls < 1):
        backoffs.append(parse_quota_reset(reset_header, now))
    return max((seconds for seconds in backoffs if seconds is not None), default=None)


def parse_retry_after(header: str, now: float) -> float | None:
    """Return the seconds from `now` that a Retry-After `header`, a duration or an HTTP date, specifies."""
    timestamp = _parse_http_date(header)
    seconds = _parse_number(header) if timestamp is None else timestamp - now
    return None if seconds is None else max(0.0, seconds)


def parse_quota_reset(header: str, now: float) -> float | None:
    """Return the seconds from `now` until the quota resets, or None if `header` is invalid.

    Mastodon sends an ISO 8601 time, Bluesky a Unix timestamp, and Reddit the remaining seconds.
    """
    if (seconds := _parse_number(header)) is not None:
        return max(0.0, seconds - now if seconds >= _MIN_EPOCH_SECONDS else seconds)
    try:
        reset_time = datetime.fromisoformat(header)
    except ValueError:
        return None
    return max(0.0, reset_time.replace(tzinfo=reset_time.tzinfo or UTC).timestamp() - now)


class RateLimiter:
    """Allows at most `max_calls` in any sliding window of `window_seconds`."""

    def __init__(self, max_calls: int, window_seconds: float) -> None:
        self._window_seconds = window_seconds
        self._call_times: deque[float] = deque(maxlen=max_calls)

    async def wait_for_capacity(self) -> None:
        """Sleep until the window has room for another call."""
        if len(self._call_times) == self._call_times.maxlen:
            await asyncio.sleep(self._call_times[0] + self._window_seconds - time.monotonic())

    def record_call(self) -> None:
        """Count one call at the current time."""
        self._call_times.append(time.monotonic())


def _parse_number(text: str) -> float | None:
    try:
        return float(text)
    except ValueError:
        return None


def _parse_http_date(text: str) -> float | None:
    try:
        return mktime_tz(date) if (date := parsedate_tz(text)) else None
    except ValueError, OverflowError:
        return None
