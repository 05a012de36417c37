"""Scrapy's settings, which no scrapy.cfg or environment variable overrides."""

from typing import Any

from foodcurate.core.version import __version__
from foodcurate_crawlers.middlewares.blocklist import BlocklistMiddleware
from foodcurate_crawlers.middlewares.opt_outs import OptOutMiddleware
from foodcurate_crawlers.middlewares.private_addresses import DNS_TIMEOUT_SECONDS, PrivateAddressMiddleware
from foodcurate_crawlers.middlewares.proxies import ProxyMiddleware
from foodcurate_crawlers.middlewares.redirects import RefererPreservingRedirectMiddleware
from foodcurate_crawlers.middlewares.robots import RobotsMiddleware
from foodcurate_crawlers.parsing.opt_outs import AGENT_NAME
from foodcurate_crawlers.pipelines import PhotoStoragePipeline
from foodcurate_crawlers.throttling import ThrottledDownloadHandler

# The only built-in middlewares that are enabled. Cookies are off.
_BUILTIN_MIDDLEWARES = {
    "downloadtimeout.DownloadTimeoutMiddleware": 350,
    "defaultheaders.DefaultHeadersMiddleware": 400,
    "useragent.UserAgentMiddleware": 500,
    "retry.RetryMiddleware": 550,
    "redirect.MetaRefreshMiddleware": 580,
    "httpcompression.HttpCompressionMiddleware": 590,
}


def build_scrapy_settings(contact: str) -> dict[str, Any]:
    """Return the settings of a crawl whose User-Agent header includes `contact`."""
    user_agent_comment = "; ".join(filter(None, ["collects food photos to train classifiers", contact]))
    return {
        "BOT_NAME": AGENT_NAME,
        "USER_AGENT": f"{AGENT_NAME}/{__version__} ({user_agent_comment})",
        "LOG_LEVEL": "INFO",
        "LOG_VERSIONS": [],
        "ITEM_PIPELINES": {PhotoStoragePipeline: 100},
        "DOWNLOADER_MIDDLEWARES": {
            BlocklistMiddleware: 90,
            RobotsMiddleware: 100,
            OptOutMiddleware: 110,
            ProxyMiddleware: 120,
            RefererPreservingRedirectMiddleware: 600,
            PrivateAddressMiddleware: 950,
        },
        "DOWNLOADER_MIDDLEWARES_BASE": {
            f"scrapy.downloadermiddlewares.{name}": order for name, order in _BUILTIN_MIDDLEWARES.items()
        },
        "EXTENSIONS_BASE": {},  # The defaults include two consoles that listen on a port.
        "DOWNLOADER_MIDDLEWARE_RESPONSE_EXCEPTIONS": True,
        # No handler for file: or ftp: URLs.
        "DOWNLOAD_HANDLERS_BASE": dict.fromkeys(("http", "https"), ThrottledDownloadHandler),
        "DOWNLOAD_TIMEOUT": 30,
        "DNS_TIMEOUT": DNS_TIMEOUT_SECONDS,
        "DOWNLOAD_MAXSIZE": 10 * 2**20,
        "DOWNLOAD_VERIFY_CERTIFICATES": True,
        "REDIRECT_MAX_TIMES": 8,
        "METAREFRESH_MAXDELAY": 1,  # A page with a delayed refresh is displayed first, so it is parsed.
    }
