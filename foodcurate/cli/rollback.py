"""The `rollback` command."""

from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_result
from foodcurate.workflows.summaries.training import format_ensemble_weight


def roll_back_model(
    context: typer.Context,
    model_number: Annotated[
        int | None, typer.Option("--to", metavar="N", help="Use this model.", show_default="the one before")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Go back to an earlier classifier.

    Example: foodcurate rollback
    """
    project = open_project(context)
    model = project.rollback(model_number)
    summary = (
        f"Model {model.number} is now the classifier. {format_ensemble_weight(model.weight)}\n"
        f"`predict` uses {'it' if model.predicts else 'the suggester, which this model does not beat'}."
    )
    print_result(project, model, summary, as_json)
