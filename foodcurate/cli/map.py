"""The `map` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_json_lines, print_message, print_table
from foodcurate.core.formatting import SHORT_ID_LENGTH, format_count


def show_embedding_map(
    context: typer.Context,
    image_path: Annotated[
        Path | None, typer.Argument(metavar="[FILE.jpg]", help="Draw the map here.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Lay the photos out on a plane, with similar ones together.

    Example: foodcurate map map.jpg
    """
    rows = open_project(context).map(image_path)
    if as_json:
        print_json_lines(rows)
    elif image_path:
        print_message(f"Drew a map of {format_count(len(rows), 'photo')} in {image_path}")
    else:
        print_table(row | {"id": row["id"][:SHORT_ID_LENGTH]} for row in rows)
