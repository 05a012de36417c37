"""Prints messages, tables and JSON Lines."""

import dataclasses
import json
import shlex
import subprocess
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import typer

from foodcurate.api.project import Project
from foodcurate.core.formatting import SHORT_ID_LENGTH
from foodcurate.core.photo_schema import RESERVED_FIELD_NAMES
from foodcurate.core.user_columns import rename_reserved_columns

MAX_CELL_LENGTH = 40  # Of a value in the user's own columns.
PHOTO_COLUMNS = ("state", "reason", "split", "label", "label_method", "suggestion", "confidence")

# Crawled titles and file names may contain terminal control codes, or surrogates that cannot be encoded.
_UNSAFE_CHARACTER_REPLACEMENTS = {
    code_point: "\ufffd"
    for code_point in (*range(32), *range(127, 160), *range(0xD800, 0xE000))
    if chr(code_point) not in "\n\t"
}


def print_message(message: str, *, to_stderr: bool = False) -> None:
    """Print `message` with its control characters replaced, on standard error if `to_stderr`."""
    typer.echo(message.translate(_UNSAFE_CHARACTER_REPLACEMENTS), err=to_stderr)


def format_command(project: Project, command: str) -> str:
    """Return `command` with the `-p` option that it needs to reach `project` from the current directory."""
    working_directory, project_directory = Path.cwd(), project.root
    if project_directory == working_directory:
        return command
    if project_directory.is_relative_to(working_directory):
        project_directory = project_directory.relative_to(working_directory)
    quote_arguments = subprocess.list2cmdline if sys.platform == "win32" else shlex.join
    return command.replace(
        "foodcurate", f"foodcurate -p {quote_arguments([project_directory.as_posix()])}", 1
    )


def print_result(project: Project, result: Any, summary: str, as_json: bool) -> None:
    """Print `summary` and the next command for `project`.

    With `as_json`, they go to standard error, and `result` goes to standard output.
    """
    from foodcurate.workflows.status import count_project

    if as_json:
        print_json(result)
    next_command = format_command(project, count_project(project.workspace).next)
    print_message(f"{summary}\nNext: {next_command}", to_stderr=as_json)


def print_json(result: Any) -> None:
    """Print `result`, a dataclass instance or a dict, as one line of JSON."""
    print_json_lines([result if isinstance(result, dict) else dataclasses.asdict(result)])


def print_json_lines(rows: Iterable[Mapping[str, Any]]) -> None:
    """Print each of `rows` as one line of JSON."""
    sys.stdout.writelines(json.dumps(row) + "\n" for row in rows)
    sys.stdout.flush()


def print_table(rows: Iterable[Mapping[str, Any]]) -> None:
    """Print `rows` as aligned columns, with the first row's keys as the header."""
    # A rich table takes over 100 times as long, which is minutes for `list` on a large project.
    text_rows = [{key: "-" if value is None else str(value) for key, value in row.items()} for row in rows]
    if not text_rows:
        return
    table = [list(text_rows[0]), *(list(row.values()) for row in text_rows)]
    column_widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    print_message(
        "\n".join("  ".join(map(str.ljust, cells, column_widths, strict=False)).rstrip() for cells in table)
    )


def print_blocks(blocks: Iterable[str | Sequence[Mapping[str, Any]]]) -> None:
    """Print `blocks`, which are paragraphs and the rows of tables, with a blank line between them."""
    for index, block in enumerate(blocks):
        if index:
            print_message("")
        if isinstance(block, str):
            print_message(block)
        else:
            print_table(block)


def print_rows(rows: Sequence[Mapping[str, Any]], as_json: bool, empty_message: str) -> None:
    """Print `rows` as JSON Lines if `as_json`, or else as a table, or `empty_message` if there are none."""
    if as_json:
        print_json_lines(rows)
    elif rows:
        print_table(rows)
    else:
        print_message(empty_message)


def print_photo_rows(rows: Iterable[dict[str, Any]], as_json: bool) -> None:
    """Print the photo `rows` whole as JSON Lines if `as_json`, or else their main columns as a table."""
    if as_json:
        print_json_lines(rows)
        return
    table_rows = [
        {
            "id": row["id"][:SHORT_ID_LENGTH],
            **{column: row[column] for column in PHOTO_COLUMNS},
            **_format_user_columns(row),
            "origin": row["origins"][0],
        }
        for row in rows
    ]
    if table_rows:
        print_table(table_rows)
    else:
        print_message("No photos.", to_stderr=True)


def _format_user_columns(row: Mapping[str, Any]) -> dict[str, str | None]:
    """Return the user's own columns of `row`, each as one short line."""
    names = rename_reserved_columns([name for name in row if name not in RESERVED_FIELD_NAMES], ["origin"])
    return {
        new_name: None if row[name] is None else " ".join(str(row[name]).split())[:MAX_CELL_LENGTH]
        for name, new_name in names.items()
    }
