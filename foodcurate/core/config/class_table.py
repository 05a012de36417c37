"""Writes the `[classes]` table of foodcurate.toml, in time that is linear in the number of classes."""

from collections.abc import Mapping
from typing import Any

import tomlkit
from tomlkit.items import InlineTable, Item, Key, Table

type ClassSettings = Mapping[str, Mapping[str, Any]]  # The non-default settings of each class, by name.
type _TableBody = list[tuple[Key | None, Item]]  # A comment or blank line has no key.


def update_class_table(document: tomlkit.TOMLDocument, classes: ClassSettings) -> None:
    """Make `[classes]` in `document` equal `classes`, preserving comments. Afterwards, only dump `document`.

    The order of `classes` is applied only to the default layout, which has one line for each class.
    """
    table: Any = document["classes"]
    if (
        isinstance(table, Table)
        and not table.is_super_table()
        and all(isinstance(item, InlineTable) for key, item in table.value.body if key is not None)
    ):
        # tomlkit cannot rename or move a key, and scans the table for each key that it appends.
        table.value.body[:] = _rebuild_body(table.value.body, classes)
        return
    previous_classes = table.unwrap()
    for name in previous_classes.keys() - classes.keys():
        del table[name]
    for name, settings in classes.items():
        if settings != previous_classes.get(name):
            table[name] = _build_inline_table(settings)


def _rebuild_body(body: _TableBody, classes: ClassSettings) -> _TableBody:
    """Return a line for each of `classes`, after the comments that precede its line in `body`."""
    previous_names = [key.key for key, _ in body if key is not None]
    unchanged_names = classes.keys() & previous_names
    renames = {
        old_name: new_name
        for old_name, new_name in zip(previous_names, classes, strict=False)
        if old_name not in unchanged_names and new_name not in unchanged_names
    }
    previous_lines: dict[str, tuple[_TableBody, Key, Item]] = {}
    comments: _TableBody = []
    for key, item in body:
        if key is None:
            comments.append((key, item))
        elif (name := renames.get(key.key, key.key)) in classes:
            previous_lines[name], comments = (comments, key, item), []
    new_body: _TableBody = []
    for name, settings in classes.items():
        leading_comments, key, item = previous_lines.get(name) or ([], None, tomlkit.inline_table())
        if item.unwrap() != settings:
            previous_trivia, item = item.trivia, _build_inline_table(settings)
            vars(item.trivia).update(vars(previous_trivia))
        if not item.trivia.trail.endswith("\n"):
            item.trivia.trail += "\n"
        new_body += [*leading_comments, (key if name in unchanged_names else tomlkit.key(name), item)]
    return new_body + comments


def _build_inline_table(settings: Mapping[str, Any]) -> InlineTable:
    inline_table = tomlkit.inline_table()
    inline_table.update(settings)
    return inline_table
