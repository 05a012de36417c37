"""API credentials: read from environment variables, and redacted from all output."""

import os
import re
from dataclasses import dataclass
from typing import Any, TextIO
from urllib.parse import quote, quote_plus

from foodcurate.core.errors import FoodcurateError
from foodcurate_crawlers.urls import get_site_key, is_loopback_url

REDACTED = "[hidden]"
_registered_secrets: set[str] = set()


class AccessError(FoodcurateError):
    """A service denies access, so none of its queries can succeed."""


@dataclass(frozen=True)
class Credential:
    """The environment `variables` that a `service` requires, with `instructions` for obtaining them."""

    service: str
    variables: tuple[str, ...]
    instructions: str

    def describe_missing_variables(self) -> str | None:
        """Return an error message that names the unset variables, or None if all are set."""
        unset_names = [name for name in self.variables if not os.environ.get(name, "").strip()]
        if not unset_names:
            return None
        return f"{self.service} needs {' and '.join(unset_names)} in the environment. {self.instructions}"

    def read_values(self, destination_url: str) -> list[str]:
        """Return the variables' values. `destination_url`, which receives them, must be HTTPS or loopback."""
        if message := self.describe_missing_variables():
            raise AccessError(message)
        if not (destination_url.startswith("https:") or is_loopback_url(destination_url)):
            raise AccessError(
                f"A credential would be sent unencrypted to {destination_url}. Use its https address."
            )
        return [os.environ[name].strip() for name in self.variables]

    def create_rejection_error(self, cause: str) -> AccessError:
        """Return the error to raise when the service rejects this credential for `cause`."""
        names = " and ".join(self.variables)
        return AccessError(f"{self.service} refused {names} ({cause}). {self.instructions}")


BLUESKY_CREDENTIAL = Credential(
    "Bluesky",
    ("BLUESKY_HANDLE", "BLUESKY_APP_PASSWORD"),
    "Make an app password at https://bsky.app/settings/app-passwords.",
)
REDDIT_CREDENTIAL = Credential(
    "Reddit",
    ("REDDIT_CLIENT_ID", "REDDIT_CLIENT_SECRET", "REDDIT_USERNAME"),
    "Register an app at https://www.reddit.com/prefs/apps, which needs Reddit's approval.",
)
FLICKR_CREDENTIAL = Credential(
    "Flickr",
    ("FLICKR_API_KEY",),
    "Request a key at https://www.flickr.com/services/apps/create/, which needs a Pro account.",
)


def create_mastodon_credential(server_url: str) -> Credential:
    """Return the credential for `server_url`. One variable per server keeps tokens from other servers."""
    site_key = get_site_key(server_url)
    return Credential(
        site_key,
        ("MASTODON_TOKEN_" + re.sub(r"\W", "_", site_key).upper(),),
        "Log in there and make an access token: in Mastodon under Preferences, Development, with the scope "
        "read:statuses; in Pixelfed under Settings, Applications, with the scope read.",
    )


def register_secret(value: str) -> str:
    """Register `value` and its URL-encoded and escaped forms for `redact_secrets`, and return it."""
    if value:
        _registered_secrets.update((value, quote(value, safe=""), quote_plus(value), repr(value)[1:-1]))
    return value


def redact_secrets(text: str) -> str:
    """Return `text` with every registered secret replaced by `REDACTED`."""
    for secret in sorted(_registered_secrets, key=len, reverse=True):
        text = text.replace(secret, REDACTED)
    return text


class RedactingStream:
    """Wraps `stream` to redact secrets: Scrapy logs the URLs of failed requests, API keys included."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        return self._stream.write(redact_secrets(text))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)
