"""The `diff` command."""

from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_blocks, print_json, print_message, print_table
from foodcurate.workflows.summaries.datasets import format_diff_summary
from foodcurate.workflows.summaries.evaluation import summarise_version_comparison


def diff_versions(
    context: typer.Context,
    old_version: Annotated[
        str | None,
        typer.Argument(
            metavar="old",
            help="A version's number, a release's name or an export's folder.",
            show_default="the last but one",
        ),
    ] = None,
    new_version: Annotated[
        str | None, typer.Argument(metavar="new", help="Another.", show_default="the latest")
    ] = None,
    evaluate: Annotated[
        bool, typer.Option("--evaluate", help="Also measure whether the changes made the model better.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Show what was added, relabelled and removed between two versions of the dataset.

    Example: foodcurate diff 3 7 --evaluate
    """
    diff = open_project(context).diff(old_version, new_version, evaluate=evaluate)
    if as_json:
        print_json(diff)
        return
    print_message(format_diff_summary(diff))
    print_table({"class": class_name} | counts for class_name, counts in diff.classes.items())
    if comparison := getattr(diff, "evaluation", None):
        print_message("")
        print_blocks(summarise_version_comparison(comparison))
