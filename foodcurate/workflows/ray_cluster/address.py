"""Parses and probes a head node's address, since Ray takes minutes to time out on an unreachable one."""

import socket
from contextlib import suppress
from urllib.parse import urlsplit

from foodcurate.core.errors import FoodcurateError

CONNECT_TIMEOUT_SECONDS = 5
MIN_PORT = 1024


def parse_address(address: str) -> tuple[str, int]:
    """Return the host and port of `address`, which must have the form HOST:PORT."""
    with suppress(ValueError):
        url = urlsplit(f"//{address}")
        if url.hostname and url.netloc == address and (port := url.port or 0) >= MIN_PORT:
            return url.hostname, port
    raise FoodcurateError(
        f"{address!r} is not a cluster's address. Give its head node as HOST:PORT, such as 10.0.0.5:6379, "
        f"with a port from {MIN_PORT}."
    )


def probe_head_node(address: str) -> str:
    """Check that `address` accepts a TCP connection, and return the local IP address of that connection."""
    try:
        with socket.create_connection(parse_address(address), CONNECT_TIMEOUT_SECONDS) as connection:
            return str(connection.getsockname()[0])
    except OSError as error:
        raise FoodcurateError(
            f"No cluster answers at {address}: {error.strerror or error}. "
            f"Check the address, or start one there with `foodcurate node --head {address}`."
        ) from error
