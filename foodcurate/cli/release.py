"""The `release` command."""

from typing import Annotated

import typer

from foodcurate.cli.filter_options import ExcludedColumnsOption
from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_result
from foodcurate.workflows.summaries.release import format_release_summary


def create_release(
    context: typer.Context,
    name: Annotated[str, typer.Argument(help="Such as v1.0 or 2027-01. It is written to releases/NAME.")],
    leave_out_disputed: Annotated[
        bool, typer.Option("--leave-out-disputed", help="Release without the photos that await a verdict.")
    ] = False,
    new_benchmark: Annotated[
        bool,
        typer.Option("--new-benchmark", help="Freeze this release's test photos in place of earlier ones."),
    ] = False,
    format_name: Annotated[str, typer.Option("--format", help="The dataset's, as for `export`.")] = "folders",
    licences: Annotated[
        list[str] | None,
        typer.Option("--licence", "--license", help="Only photos under these, as for `export`."),
    ] = None,
    machine_labels: Annotated[
        bool, typer.Option("--machine-labels", help="Include scripted labels, and those from `accept`.")
    ] = False,
    excluded_columns: ExcludedColumnsOption = None,
    title: Annotated[str | None, typer.Option(help="The dataset's title, for its card and citation.")] = None,
    creator: Annotated[str | None, typer.Option(help="Who made it.")] = None,
    url: Annotated[str | None, typer.Option(help="Where it will be published.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Write the dataset, the model, and what has changed since the last release.

    Example: foodcurate release 2027-01
    """
    project = open_project(context)
    result = project.create_release(
        name,
        leave_out_disputed=leave_out_disputed,
        new_benchmark=new_benchmark,
        format=format_name,
        licences=licences or (),
        machine_labels=machine_labels,
        exclude_columns=excluded_columns or (),
        title=title,
        creator=creator,
        url=url,
    )
    print_result(project, result, format_release_summary(result), as_json)
