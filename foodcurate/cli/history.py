"""The `history` command."""

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_rows


def list_runs(context: typer.Context, as_json: JsonOption = False) -> None:
    """List every crawl, import, label file, retrain and export, with its result and yield by source.

    Example: foodcurate history
    """
    from foodcurate.workflows.summaries.pipeline import build_history_table

    rows = open_project(context).list_runs()
    print_rows(rows if as_json else build_history_table(rows), as_json, "Nothing has run yet.")
