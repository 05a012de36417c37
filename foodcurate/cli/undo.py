"""The `undo` command."""

from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_result
from foodcurate.core.errors import FoodcurateError
from foodcurate.workflows.summaries.undo import format_undo_result


def undo_changes(
    context: typer.Context,
    run_id: Annotated[int | None, typer.Argument(metavar="run", help="An id from `history`.")] = None,
    annotator: Annotated[str | None, typer.Option(help="Undo this person's labels instead.")] = None,
    since: Annotated[
        str | None, typer.Option(metavar="DATE", help="With --annotator: only those from this date on.")
    ] = None,
    review: Annotated[
        bool, typer.Option("--review", help="Send the labels to Review instead of undoing them.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Undo a run or one annotator's labels, or send them to Review.

    Example: foodcurate undo --annotator sam --since 2027-02-01 --review
    """
    project = open_project(context)
    if run_id is not None and annotator is None and since is None:
        result = project.undo_run(run_id, review=review)
    elif run_id is None and annotator is not None:
        result = project.undo_labels(annotator, since=since, review=review)
    else:
        raise FoodcurateError(
            "Give either a run's id from `foodcurate history`, or --annotator with any --since."
        )
    print_result(project, result, format_undo_result(result, review=review), as_json)
