"""The `check` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_result
from foodcurate.workflows.summaries.recovery import format_check_summary


def check_project(
    context: typer.Context,
    source_directories: Annotated[
        list[Path] | None,
        typer.Option("--from", metavar="FOLDER", help="Look for lost photos here too. Repeatable."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what is wrong.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Verify the project, put back damaged photos, and rebuild what can be derived.

    Example: foodcurate check --from /media/drive/snacks
    """
    project = open_project(context)
    result = project.check(source_directories or (), dry_run=dry_run)
    print_result(project, result, format_check_summary(result), as_json)
    if not result.is_healthy:
        raise typer.Exit(1)
