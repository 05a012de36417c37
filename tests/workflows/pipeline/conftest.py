"""The crawler tests' fixtures: loopback servers, and an environment that sets up no real source."""

from tests.crawlers.conftest import no_real_credentials_or_proxies, site, start_server

__all__ = ["no_real_credentials_or_proxies", "site", "start_server"]
