"""Grouping and ranking of the sizes and crops of a photo, from the URL conventions of image servers."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from urllib.parse import parse_qsl, unquote, urlsplit

_SIZE_WORDS = "thumb(?:nail)?s?|small|medium|large|full|original|scaled|square|wide|crop(?:ped)?"
_SIZE_PATTERN = rf"\d+x\d*|\d+[wh]|[wh]\d+|\dx|{_SIZE_WORDS}"
_SIZE_SUFFIX = re.compile(rf"(?:[-_.@](?:{_SIZE_PATTERN}|e\d{{13}}))+$|[-_]\d{{3,4}}x\d{{3,4}}(?![a-z\d])")
_RESIZE_OPTIONS = re.compile(r"(?:,\w+=|=[swh]\d|~).*")
_UNIQUE_ID = re.compile(r"\d{8}|(?=[a-f]*\d)[a-f\d]{12}|(?=[a-z_-]*\d)[\w-]{60}")
_SIZE_SEGMENT = re.compile(rf"{_SIZE_PATTERN}|.*\b(?:[wh]|width|height)[_=:-]\d+.*")
_IMAGE_EXTENSION = re.compile(r"(?:\.(?:jpe?g|png|webp|avif|gif))+$")
# Query parameters, as "name=value", that select a rendition of a photo. Any other may identify the photo.
_RENDITION_PARAMETER = re.compile(
    r"(?:w|h|q|mw|mh|sw|sh|wid|hei|qlt|(?:max|im)?[-_]?(?:width|height))=[\d.]{0,5}(?:px|auto)?"
    r"|(?:resize|size|fit|crop|rect|quality|format|fm|fmt|auto|dpr|ssl|strip|zoom|ar|(?:aspect_?)?ratio|mode"
    r"|scale|gravity|anchor|fp-[xyz]|webp|optimize|impolicy|im|tr|ixlib|lossy|enable|disable|upscale)=.*",
    re.IGNORECASE,
)
# Signatures and cache busters, which usually differ between the renditions of one photo.
_VOLATILE_PARAMETER = re.compile(
    r"(?i)(?:v|ver|version|t|ts|timestamp|rev|lastmodified|itok|h|s|sig|signature|auth|token|hash)=.*"
)
_WIDTH_IN_URL = re.compile(
    r"\b(?:w|width|resize|fit)[_=:-](\d{2,4})|(?<![a-z\d])(\d{2,4})(?:x\d{2,4}|x|w)(?![a-z\d])"
)
_THUMBNAIL_WORD = re.compile(r"(?<![a-z])(thumb(nail)?s?|small|medium)([/.]|$)")
_WIDTH_PREFIX = re.compile(r"^\d{2,4}px-")
_MIN_UNIQUE_NAME_LENGTH = 12  # Different photos may share a shorter file name, such as main.jpg.
_THUMBNAIL_WIDTH = 300


@dataclass(frozen=True)
class ImageVariant:
    """One size or crop of a photo."""

    url: str
    declared_width: int | None = None


def compute_photo_key(url: str) -> str:
    """Return a key for `url` that is equal for all the variants of one photo."""
    segments, parameters, is_image_file = _split_photo_url(url)
    file_name = segments[-1]
    has_unique_id = _UNIQUE_ID.search(file_name)
    if has_unique_id or is_image_file:
        parameters = [parameter for parameter in parameters if not _VOLATILE_PARAMETER.fullmatch(parameter)]
    if has_unique_id or (is_image_file and len(file_name) >= _MIN_UNIQUE_NAME_LENGTH):
        segments = [file_name]
    return repr([segments, parameters])


def compute_strict_photo_key(url: str) -> str:
    """Like `compute_photo_key`, but directories and signatures count too, unless the file name is an id.

    Use it to match an image that may show another dish, such as /2/featured-image.jpg.
    """
    segments, parameters, _ = _split_photo_url(url)
    return compute_photo_key(url) if _UNIQUE_ID.search(segments[-1]) else repr([segments, parameters])


def get_source_path(url: str) -> str:
    """Return the decoded path of `url`, or the original image's URL if `url` is a resizing proxy's."""
    proxied_urls = (value for _, value in _parse_query(url) if _IMAGE_EXTENSION.search(value.lower()))
    return next(proxied_urls, unquote(urlsplit(url).path, errors="backslashreplace"))


def estimate_width(variant: ImageVariant) -> float:
    """Return the width of `variant` in pixels. One with no hint of a size is the original, so infinity."""
    url_parts = urlsplit(variant.url.lower())
    if width_matches := _WIDTH_IN_URL.findall(unquote(f"{url_parts.path}?{url_parts.query}")):
        return int("".join(width_matches[-1]))
    return variant.declared_width or (
        _THUMBNAIL_WIDTH if _THUMBNAIL_WORD.search(url_parts.path) else math.inf
    )


def rank_variant_urls(variants: Iterable[ImageVariant]) -> list[str]:
    """Return the distinct URLs of `variants`, the widest first, and uncropped before cropped."""
    ranked_variants = sorted(variants, key=lambda variant: (-estimate_width(variant), _is_crop(variant.url)))
    return list(dict.fromkeys(variant.url for variant in ranked_variants))


def _split_photo_url(url: str) -> tuple[list[str], list[str], bool]:
    """Return the path segments and query parameters of `url` without sizes, and whether it names an image."""
    source_path = get_source_path(url)
    path = source_path.lower()
    parameters = (f"{name}={value}" for name, value in _parse_query(url) if value != source_path)
    return (
        list(filter(None, map(_strip_size, path.split("/")))) or [path],
        sorted(parameter for parameter in parameters if not _RENDITION_PARAMETER.fullmatch(parameter)),
        bool(_IMAGE_EXTENSION.search(path)),
    )


def _parse_query(url: str) -> list[tuple[str, str]]:
    # With the default error handler, all names in a legacy encoding would decode to U+FFFD.
    return parse_qsl(urlsplit(url).query, keep_blank_values=True, errors="backslashreplace")


def _strip_size(path_segment: str) -> str:
    """Return `path_segment` without its extension and size, or "" if it only specifies a size."""
    stem = _SIZE_SUFFIX.sub("", _RESIZE_OPTIONS.sub("", _IMAGE_EXTENSION.sub("", path_segment)))
    return "" if _SIZE_SEGMENT.fullmatch(stem) else _WIDTH_PREFIX.sub("", stem)


def _is_crop(url: str) -> bool:
    return bool(re.search(r"(?<![a-z\d])(\d+x\d+|square|crop)", url))
