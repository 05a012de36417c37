"""The `next` command."""

from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, PhotoCountOption, ProbabilitiesOption, open_project
from foodcurate.cli.output import print_message, print_photo_rows


def list_next_photos(
    context: typer.Context,
    photo_count: PhotoCountOption = 30,
    held_out: Annotated[
        bool, typer.Option("--held-out", help="Validation and test photos, in random order.")
    ] = False,
    annotator: Annotated[
        str | None, typer.Option(help="Keep these photos for this person, and leave out other people's.")
    ] = None,
    probabilities: ProbabilitiesOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the photos whose labels would teach the suggester most.

    Example: foodcurate next -n 20 --json
    """
    rows = open_project(context).next(
        photo_count, held_out=held_out, annotator=annotator, probabilities=probabilities
    )
    print_photo_rows(rows, as_json)
    if len(rows) < photo_count and not held_out:
        exception = ", except any that other people hold" if annotator else ""
        print_message(
            f"No other training photo needs a label{exception}. "
            "`--held-out` lists those that measure accuracy.",
            to_stderr=True,
        )
