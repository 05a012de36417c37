"""Parsing licence names and URLs."""

import pytest

from foodcurate.core.licences import parse_licence

CC_URL = "https://creativecommons.org"


@pytest.mark.parametrize(
    ("raw_text", "expected_name", "allows_commercial_use", "allows_adaptation"),
    [
        ("CC BY-SA 4.0", "CC BY-SA 4.0", True, True),
        ("cc-by-nc-nd-3.0", "CC BY-NC-ND 3.0", False, False),
        ("Attribution-NoDerivs License", "CC BY-ND", True, False),
        (
            "Creative Commons Attribution Non-Commercial Share Alike 2.0 Generic",
            "CC BY-NC-SA 2.0",
            False,
            True,
        ),
        (f"{CC_URL}/licenses/by/2.5/in/deed.en", "CC BY 2.5 IN", True, True),
        ("http://creativecommons.org/licenses/by-nc/4.0/legalcode", "CC BY-NC 4.0", False, True),
        (f"{CC_URL}/publicdomain/zero/1.0/", "CC0 1.0", True, True),
        (f"{CC_URL}/publicdomain/mark/1.0/", "Public domain", True, True),
        ("CC0", "CC0 1.0", True, True),
        ("Public domain", "Public domain", True, True),
        ("MIT License", "MIT", True, True),
        ("Attribution", "Attribution", True, True),
        ("Attribution only license", "Attribution", True, True),
        ("Attribution 4.0 International", "CC BY 4.0", True, True),
        ("CC BY v4.0", "CC BY 4.0", True, True),
        ("CC BY-SA 2.1 jp", "CC BY-SA 2.1 JP", True, True),
        (f"{CC_URL}/licenses/by-nc/2.1/es/", "CC BY-NC 2.1 ES", False, True),
        ("CC BY 2.5 scotland", "CC BY 2.5 SCOTLAND", True, True),
        ("cc-by-sa-3.0-migrated", "CC BY-SA 3.0", True, True),
        ("GFDL", "GFDL", True, True),
        ("GNU Free Documentation License v1.2 or later", "GFDL 1.2", True, True),
        ("http://www.gnu.org/licenses/old-licenses/fdl-1.2.html", "GFDL 1.2", True, True),
        ("FAL", "FAL", True, True),
        ("Licence Art Libre 1.3", "FAL 1.3", True, True),
        ("OGL 3", "OGL 3.0", True, True),
        ("GODL-India", "GODL-India", True, True),
        ("No restrictions", "No restrictions", True, True),
        ("Copyrighted free use", "Copyrighted free use", True, True),
        ("PDM-owner", "Public domain", True, True),
        ("© 2024 Cook. All Rights Reserved.", "All rights reserved", False, False),
    ],
)
def test_parse_licence_common_spelling_returns_name_and_permissions(
    raw_text, expected_name, allows_commercial_use, allows_adaptation
):
    licence = parse_licence(raw_text)
    assert (licence.name, licence.is_known) == (expected_name, True)
    assert licence.allows_commercial_use == allows_commercial_use
    assert licence.allows_adaptation == allows_adaptation
    assert parse_licence(expected_name) == licence
    if licence.family not in ("MIT", "OGL", "GODL-India"):
        assert parse_licence(licence.url or expected_name).family == licence.family


@pytest.mark.parametrize(
    ("raw_text", "expected_url", "expected_hub_id"),
    [
        ("Attribution", None, "other"),
        ("No restrictions", None, "other"),
        ("CC BY-SA 2.1 jp", f"{CC_URL}/licenses/by-sa/2.1/jp/", "other"),
        ("GFDL", "https://www.gnu.org/licenses/fdl.html", "gfdl"),
    ],
)
def test_parse_licence_commons_name_returns_its_own_url_and_hub_id(raw_text, expected_url, expected_hub_id):
    licence = parse_licence(raw_text)
    assert (licence.url, licence.hub_id) == (expected_url, expected_hub_id)


@pytest.mark.parametrize(
    "raw_text",
    [
        "unknown",
        "",
        "not CC BY",
        "CC BY 4.0 NC",
        "CC BY 4.0, but ask first",
        "not public domain",
        "GFDL, but ask first",
        "No restrictions on personal use",
        "No known copyright restrictions",
        "https://cook.example/licenses/by/4.0/",
    ],
)
def test_parse_licence_unrecognised_text_permits_nothing(raw_text):
    assert not any(parse_licence(raw_text).permissions)
