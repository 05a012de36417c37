"""The `review` command."""

from dataclasses import asdict
from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_rows
from foodcurate.core.choices import ReviewQueue
from foodcurate.core.formatting import SHORT_ID_LENGTH


def list_review_items(
    context: typer.Context,
    queue: Annotated[ReviewQueue, typer.Argument()] = "disagreements",
    as_json: JsonOption = False,
) -> None:
    """List the labels that need a verdict. `label --verdict` or the app's Review tab gives it.

    Example: foodcurate review sent-back
    """
    rows = [
        asdict(item)
        if as_json
        else {"id": item.id[:SHORT_ID_LENGTH], "label": item.label, "reason": item.reason}
        for item in open_project(context).review(queue)
    ]
    print_rows(rows, as_json, f"Nothing waits in {queue}.")
