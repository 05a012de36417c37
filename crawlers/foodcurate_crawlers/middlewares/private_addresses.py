"""Blocks server-side request forgery: links and redirects that point into the user's private network."""

import asyncio
import re
import socket
from collections import defaultdict
from collections.abc import Container
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any, Self, cast

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import CannotResolveHostError
from scrapy.http import Response
from scrapy.utils.defer import maybe_deferred_to_future
from twisted.internet.error import DNSLookupError

from foodcurate_crawlers.fetch_errors import FetchError
from foodcurate_crawlers.spiders.base import get_spider
from foodcurate_crawlers.urls import Endpoint, parse_endpoint

type IpAddress = IPv4Address | IPv6Address

DNS_TIMEOUT_SECONDS = 15
_PRIVATE_ADDRESS_REASON = "private address that you did not name"
_PRIVATE_DOMAINS = (
    "localhost",
    "localdomain",
    "local",
    "internal",
    "intranet",
    "corp",
    "home",
    "lan",
    "arpa",
)
_INTRANET_NETWORKS = [
    ip_network(cidr) for cidr in ("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16")
]


def is_public_address(address: IpAddress) -> bool:
    """Return whether `address`, or the IPv4 address embedded in it, is a global unicast address."""
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address.sixtofour or address
    return address.is_global and not (address.is_multicast or address.is_reserved)


class PrivateAddressMiddleware:
    """Requires a public IP address, both before connecting and on the connection.

    `trusted_endpoints` are exempt. `listed_endpoints` may also have loopback or RFC 1918 addresses. With a
    proxy, the connection has the proxy's address, so only the first check applies.
    """

    def __init__(
        self, trusted_endpoints: Container[Endpoint], listed_endpoints: Container[Endpoint] = ()
    ) -> None:
        self._trusted_endpoints = trusted_endpoints
        self._listed_endpoints = listed_endpoints
        self._lookup_locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._addresses_by_proxied_host: dict[str, list[IpAddress]] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        spider = get_spider(crawler)
        return cls(spider.trusted_endpoints, spider.listed_endpoints)

    async def process_request(self, request: Request) -> None:
        host, _ = endpoint = parse_endpoint(request.url)
        if endpoint in self._trusted_endpoints:
            return
        if re.fullmatch(r"(\d+\.){3}\d+|.*:.*", host):
            self._validate_address(endpoint, _parse_ip_address(host))
        elif not request.meta.get("proxy"):
            self._validate_address(endpoint, _parse_ip_address(await self._resolve_host(host)))
        elif addresses := await self._resolve_proxied_host(host):
            for address in addresses:
                self._validate_address(endpoint, address)
        # In many networks only the proxy can resolve public names.
        elif not (_is_public_host_name(host) or endpoint in self._listed_endpoints):
            raise FetchError(_PRIVATE_ADDRESS_REASON)

    def process_response(self, request: Request, response: Response) -> Response:
        endpoint = parse_endpoint(request.url)
        if endpoint not in self._trusted_endpoints and not request.meta.get("proxy"):
            self._validate_address(endpoint, response.ip_address)
        return response

    def _validate_address(self, endpoint: Endpoint, address: IpAddress | None) -> None:
        is_allowed = address is not None and (
            is_public_address(address)
            or (endpoint in self._listed_endpoints and _is_intranet_address(address))
        )
        if not is_allowed:
            raise FetchError(_PRIVATE_ADDRESS_REASON)

    async def _resolve_host(self, host: str) -> str:
        """Resolve `host` once, into the DNS cache that the connection uses, which prevents DNS rebinding."""
        from twisted.internet import reactor  # An earlier import would install the wrong reactor.

        try:
            async with self._lookup_locks[host]:
                return str(await maybe_deferred_to_future(cast(Any, reactor).resolve(host)))
        except DNSLookupError as error:
            raise CannotResolveHostError(host) from error

    async def _resolve_proxied_host(self, host: str) -> list[IpAddress]:
        """Return every address of `host`, since the proxy may use any, or none if the lookup fails."""
        async with self._lookup_locks[host]:
            if host not in self._addresses_by_proxied_host:
                lookup = asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
                try:
                    records = await asyncio.wait_for(lookup, DNS_TIMEOUT_SECONDS)
                except OSError:
                    records = []
                self._addresses_by_proxied_host[host] = [ip_address(record[4][0]) for record in records]
        return self._addresses_by_proxied_host[host]


def _is_public_host_name(host: str) -> bool:
    """Return whether `host` has a top-level domain that is neither numeric nor for private use."""
    subdomain, _, top_level_domain = host.rstrip(".").rpartition(".")
    return bool(subdomain) and top_level_domain[:1].isalpha() and top_level_domain not in _PRIVATE_DOMAINS


def _is_intranet_address(address: IpAddress) -> bool:
    return any(address in network for network in _INTRANET_NETWORKS)


def _parse_ip_address(text: str) -> IpAddress:
    try:
        return ip_address(text)
    except ValueError as error:
        raise FetchError("invalid IP address") from error
