"""The `suspects` command."""

from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, PhotoCountOption, ProbabilitiesOption, open_project
from foodcurate.cli.output import print_photo_rows


def list_suspect_labels(
    context: typer.Context,
    photo_count: PhotoCountOption = 30,
    include_held_out: Annotated[
        bool,
        typer.Option(
            "--include-held-out",
            help="Validation and test labels too. Correcting only these inflates accuracy.",
        ),
    ] = False,
    probabilities: ProbabilitiesOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the training labels that are most likely wrong.

    Example: foodcurate suspects -n 50
    """
    project = open_project(context)
    rows = project.suspects(photo_count, include_held_out=include_held_out, probabilities=probabilities)
    print_photo_rows(rows, as_json)
