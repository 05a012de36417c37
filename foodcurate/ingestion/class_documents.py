"""Parsing of class lists in JSON and YAML."""

import re
from pathlib import Path
from typing import Any

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.tables.records import iterate_json_values
from foodcurate.core.tables.rows import find_columns

type ClassDefinition = tuple[str, list[str]]  # A name and its aliases.

_NAME_STEMS = ("name", "class", "dish", "food", "label", "category", "categories", "classes", "dishes")
NAME_COLUMNS = (
    *(stem + suffix for suffix in (" name", " names") for stem in _NAME_STEMS),
    *(stem + suffix for stem in _NAME_STEMS for suffix in ("", "s")),
)
ALIAS_COLUMNS = ("aliases", "alias")
MAX_YAML_CHARACTERS = 1_000_000
_LIST_KEYS = ("id2label", "label2id", "class_to_idx", *NAME_COLUMNS)


def parse_json_classes(text: str, path: Path | str) -> list[ClassDefinition]:
    """Return the classes in the JSON or JSON Lines `text`."""
    values = [value for _, value in iterate_json_values(text, path)]
    return _parse_document(values[0] if len(values) == 1 else values, path)


def parse_yaml_classes(text: str, path: Path | str) -> list[ClassDefinition]:
    """Return the classes in the YAML `text`. Every scalar is a string, so `no` and `null` are names."""
    import yaml

    class UniqueKeyLoader(yaml.BaseLoader):  # type: ignore[misc]
        def construct_mapping(self, node: Any, deep: bool = False) -> Any:
            mapping = super().construct_mapping(node, deep)
            if len(mapping) < len(node.value):
                raise ValueError(f"the mapping on line {node.start_mark.line + 1} repeats a key")
            return mapping

    if len(text) > MAX_YAML_CHARACTERS:
        raise FoodcurateError(
            f"{path} is over the limit of {MAX_YAML_CHARACTERS // 10**6} MB for YAML. Keep only the classes."
        )
    try:
        document = yaml.load(re.sub("(?m)^```.*", "", text).replace("\xa0", " "), UniqueKeyLoader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        raise FoodcurateError(f"{path} is not valid YAML ({cause}). Correct it.") from error
    return _parse_document(document or [], path)


def split_aliases(text: str) -> list[str]:
    """Return the aliases in the cell `text`, which may be a serialised list."""
    if text.startswith("[") and text.endswith("]"):
        return [alias for part in text[1:-1].split(",") if (alias := part.strip(" '\""))]
    return list(filter(None, map(str.strip, re.split("[,;|\n]", text))))


def _parse_document(document: Any, path: Path | str) -> list[ClassDefinition]:
    """Return the classes in `document`: a list, a mapping to or from indices, or one of these under a key."""
    if isinstance(document, dict):
        keys = find_columns(tuple(document), _LIST_KEYS)
        if containers := [document[key] for key in keys if isinstance(document[key], list | dict)]:
            document = containers[0]
    if isinstance(document, dict):
        if all(map(_is_index, document)):
            document = [document[key] for key in sorted(document, key=int)]
        elif all(map(_is_index, document.values())):
            document = sorted(document, key=lambda name: int(document[name]))
        elif all(isinstance(entry, dict) and entry.keys() <= {*ALIAS_COLUMNS} for entry in document.values()):
            document = [{"name": name, **entry} for name, entry in document.items()]
    if not isinstance(document, list):
        raise FoodcurateError(
            f'{path} has no list of class names. Write one, as in ["dosa", "idli"], '
            'or [{"name": "dosa", "aliases": ["dosai"]}].'
        )
    return [_parse_item(item, f"{path}, item {number},") for number, item in enumerate(document, 1)]


def _parse_item(item: Any, location: str) -> ClassDefinition:
    name, aliases = item, None
    if isinstance(item, dict):
        values = [item[key] for key in find_columns(tuple(item), NAME_COLUMNS)]
        name = next((value for value in values if not _is_index(value)), None)
        aliases = next((item[key] for key in find_columns(tuple(item), ALIAS_COLUMNS)), None)
    aliases = split_aliases(aliases) if isinstance(aliases, str) else aliases or []
    if not isinstance(aliases, list) or not all(isinstance(text, str) for text in (name, *aliases)):
        raise FoodcurateError(
            f'{location} is not a class. Write "dosa", or {{"name": "dosa", "aliases": ["dosai"]}}.'
        )
    return name.strip(), [alias.strip() for alias in aliases]


def _is_index(value: object) -> bool:
    return isinstance(value, int | str) and bool(re.fullmatch(r"\d{1,9}", str(value)))
