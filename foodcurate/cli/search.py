"""The `search` command."""

from typing import Annotated

import typer

from foodcurate.cli.options import HeldOutSuggestionsOption, JsonOption, PhotoCountOption, open_project
from foodcurate.cli.output import print_photo_rows


def search_photos(
    context: typer.Context,
    query_words: Annotated[list[str] | None, typer.Argument(metavar="[TEXT]")] = None,
    example_photo: Annotated[
        str | None, typer.Option("--like", metavar="ID|FILE", help="Search by example instead.")
    ] = None,
    photo_count: PhotoCountOption = 30,
    held_out_suggestions: HeldOutSuggestionsOption = False,
    as_json: JsonOption = False,
) -> None:
    """Find the photos nearest to some words, or to an example.

    Example: foodcurate search "dosa on a banana leaf"
    """
    rows = open_project(context).search(
        " ".join(query_words or ()),
        like=example_photo,
        n=photo_count,
        held_out_suggestions=held_out_suggestions,
    )
    print_photo_rows(rows, as_json)
