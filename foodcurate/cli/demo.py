"""The `demo` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.api.project import Project
from foodcurate.cli.options import PortOption
from foodcurate.cli.output import format_command, print_message
from foodcurate.cli.ui import serve_until_interrupted


def run_demo(
    context: typer.Context,
    photo_directory: Annotated[
        Path | None,
        typer.Option("--from", metavar="FOLDER", help="Use your photos; sub-folders name the dishes."),
    ] = None,
    start_ui: Annotated[bool, typer.Option("--ui/--no-ui", help="End in the labelling app.")] = True,
    port: PortOption = None,
) -> None:
    """Run the whole loop on a small sample, in a new folder.

    Example: foodcurate demo --from ~/Pictures/food
    """
    project = Project.demo(context.obj or "foodcurate-demo", photos=photo_directory)
    if start_ui:
        serve_until_interrupted(project, open_browser=True, port=port)
    else:
        print_message(f"\nThe demo is done.\nNext: {format_command(project, 'foodcurate ui')}")
