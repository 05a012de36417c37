"""Parsing of free-text licence names and URLs into permissions."""

import re
from dataclasses import dataclass, replace
from functools import lru_cache

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Licence:
    """A licence's canonical name and the uses that it permits."""

    name: str
    family: str  # The name without its version.
    url: str | None = None
    is_known: bool = False  # If False, no permission may be assumed.
    allows_redistribution: bool = False
    allows_commercial_use: bool = False
    allows_adaptation: bool = False
    hub_id: str = "other"  # The licence identifier on the Hugging Face Hub.

    @property
    def is_open(self) -> bool:
        """Whether both commercial use and adaptation are permitted."""
        return self.allows_commercial_use and self.allows_adaptation

    @property
    def permissions(self) -> tuple[bool, ...]:
        """A sort key that is greater for a more permissive licence."""
        return self.allows_commercial_use, self.allows_adaptation, self.allows_redistribution, self.is_known


def _create_open_licence(name: str, family: str, url: str | None = None, hub_id: str = "other") -> Licence:
    return Licence(
        name,
        family,
        url,
        is_known=True,
        allows_redistribution=True,
        allows_commercial_use=True,
        allows_adaptation=True,
        hub_id=hub_id,
    )


_CREATIVE_COMMONS_URL = "https://creativecommons.org"
_LICENCES_BY_PATTERN = {
    r"(cc ?0|(cc )?zero|cc public ?domain zero)( 1\.0)?( universal)?( public domain( dedication)?)?": (
        _create_open_licence("CC0 1.0", "CC0", f"{_CREATIVE_COMMONS_URL}/publicdomain/zero/1.0/", "cc0-1.0")
    ),
    r"(cc )?(public ?domain|pdm?)( mark| owner)?( 1\.0)?|(us|u s|united states) government work": (
        _create_open_licence(
            "Public domain", "Public domain", f"{_CREATIVE_COMMONS_URL}/publicdomain/mark/1.0/"
        )
    ),
    r"mit": _create_open_licence("MIT", "MIT", "https://opensource.org/license/mit", "mit"),
    r"apache( 2(\.0)?)": _create_open_licence(
        "Apache 2.0", "Apache", "https://www.apache.org/licenses/LICENSE-2.0", "apache-2.0"
    ),
    # Wikimedia Commons' names for permissions that have no licence text.
    r"attribution( only( licen[cs]e)?)?": _create_open_licence("Attribution", "Attribution"),
    r"copyrighted free use": _create_open_licence("Copyrighted free use", "Copyrighted free use"),
    r"no restrictions": _create_open_licence("No restrictions", "No restrictions"),
    r"(.* )?all rights reserved|copyright(ed)?|proprietary": Licence(
        "All rights reserved", "All rights reserved", is_known=True
    ),
    r"|unknown": Licence(UNKNOWN, UNKNOWN, hub_id=UNKNOWN),
}
# Open licences whose name may be followed by a version.
_VERSIONED_LICENCES_BY_PATTERN = {
    r"gfdl|gnu free documentation|gnu( org (copyleft|licenses( old licenses)?))? fdl": _create_open_licence(
        "GFDL", "GFDL", "https://www.gnu.org/licenses/fdl.html", "gfdl"
    ),
    r"fal|lal|free art|art libre|artlibre org lal( [a-z]{2})?": _create_open_licence(
        "FAL", "FAL", "https://artlibre.org/licence/lal/en/"
    ),
    r"ogl( uk)?": _create_open_licence(
        "OGL", "OGL", "https://www.nationalarchives.gov.uk/doc/open-government-licence/"
    ),
    r"godl india": _create_open_licence(
        "GODL-India", "GODL-India", "https://data.gov.in/government-open-data-license-india"
    ),
}
_ABBREVIATIONS = {
    r"^(https? )?(www )?| html$": "",
    r"^creativecommons org( licenses)?|creative commons": "cc",
    r" (deed|legalcode)( [a-z]+){0,2}$|\b(licen[cs]ed?|version|international|generic|unported)\b": "",
    r"\battribution\b": "by",
    r"\bnon? ?commercial\b": "nc",
    r"\bno ?deriv(s|atives|ative works)\b": "nd",
    r"\bshare ?alike\b": "sa",
}
_CREATIVE_COMMONS_PATTERN = re.compile(
    r"(?:cc ?)?by(?P<terms>(?: (?:nc|nd|sa))*)"
    r"(?: (?P<version>[1-4](?:\.[05])?|2\.1)(?: (?P<jurisdiction>[a-z]{2}|igo|scotland))?(?: migrated)?)?"
)
_CREATIVE_COMMONS_HUB_IDS = {
    *(f"cc-by-{version}" for version in ("2.0", "2.5", "3.0", "4.0")),
    *(f"cc-by-{terms}-{version}" for terms in ("sa", "nc", "nc-nd", "nc-sa") for version in ("3.0", "4.0")),
    "cc-by-nd-4.0",
}


@lru_cache(4096)
def parse_licence(text: str) -> Licence:
    """Return the licence that `text` names, or a licence with no permissions if it is not recognised.

    All of `text` must match, so that "CC BY, but ask first" is not parsed as CC BY.
    """
    words = " ".join(re.findall(r"\d\.\d|[^\W_]+", re.sub(r"v(?=\d)", " ", text[:300].casefold())))
    abbreviated_text = _abbreviate_licence_words(words)
    for pattern, licence in _LICENCES_BY_PATTERN.items():
        if re.fullmatch(pattern, words) or re.fullmatch(pattern, abbreviated_text):
            return licence
    for pattern, licence in _VERSIONED_LICENCES_BY_PATTERN.items():
        if match := re.fullmatch(
            rf"({pattern})( (?P<version>\d(\.\d)?)( only| or later)?)?", abbreviated_text
        ):
            return replace(licence, name=f"{licence.family} {_format_version(match['version'])}".strip())
    return _parse_creative_commons_licence(abbreviated_text) or Licence(text, text)


def _parse_creative_commons_licence(abbreviated_text: str) -> Licence | None:
    match = _CREATIVE_COMMONS_PATTERN.fullmatch(abbreviated_text)
    if not match or match["jurisdiction"] in ("nc", "nd", "sa"):
        return None
    terms = "-".join(["by", *sorted(set(match["terms"].split()))])
    family, jurisdiction = f"CC {terms.upper()}", match["jurisdiction"] or ""
    version = _format_version(match["version"])
    hub_id = f"cc-{terms}-{version}{jurisdiction}"
    url = f"{_CREATIVE_COMMONS_URL}/licenses/{terms}/{version}/{jurisdiction}".rstrip("/") + "/"
    return Licence(
        name=f"{family} {version} {jurisdiction.upper()}".strip(),
        family=family,
        url=url if version else None,
        is_known=True,
        allows_redistribution=True,
        allows_commercial_use="nc" not in terms,
        allows_adaptation="nd" not in terms,
        hub_id=hub_id if hub_id in _CREATIVE_COMMONS_HUB_IDS else "other",
    )


def _format_version(raw_version: str | None) -> str:
    return f"{float(raw_version):.1f}" if raw_version else ""


def _abbreviate_licence_words(text: str) -> str:
    for pattern, abbreviation in _ABBREVIATIONS.items():
        text = re.sub(pattern, abbreviation, text)
    return " ".join(text.split())
