"""The `accept` command."""

from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_result
from foodcurate.workflows.summaries.labelling import format_accept_summary


def accept_suggestions(
    context: typer.Context,
    precision: Annotated[
        float | None, typer.Option(help="The share that must be right.", show_default="0.95")
    ] = None,
    min_confidence: Annotated[
        float | None,
        typer.Option(help="Consider only suggestions this confident.", show_default="the precision"),
    ] = None,
    undo: Annotated[
        bool, typer.Option("--undo", help="Drop the open audit, or take back the last acceptance.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Accept confident suggestions as machine labels, once a person has audited a sample.

    Example: foodcurate accept --precision 0.97
    """
    project = open_project(context)
    if undo:
        undone_count = project.undo_accept()
        summary = f"Took back {undone_count:,} machine labels." if undone_count else "Dropped the audit."
        print_result(project, {"undone": undone_count}, summary, as_json)
    else:
        result = project.accept(precision, min_confidence=min_confidence)
        print_result(project, result, format_accept_summary(result), as_json)
