"""The `backup` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_result
from foodcurate.workflows.summaries.recovery import format_backup_summary


def back_up_project(
    context: typer.Context,
    output_directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or an earlier backup to update.")
    ],
    as_json: JsonOption = False,
) -> None:
    """Take a consistent copy of the project, even while people label.

    Example: foodcurate backup /media/drive/snacks
    """
    project = open_project(context)
    result = project.backup(output_directory)
    print_result(project, result, format_backup_summary(result), as_json)
    if result.missing or result.damaged:
        raise typer.Exit(1)
