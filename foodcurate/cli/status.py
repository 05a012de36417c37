"""The `status` command."""

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import format_command, print_json, print_message, print_table
from foodcurate.workflows.summaries.status import format_status_summary


def show_status(context: typer.Context, as_json: JsonOption = False) -> None:
    """Show counts by stage and class, the current model, and what to do next.

    Example: foodcurate status
    """
    project = open_project(context)
    status = project.status()
    if as_json:
        print_json(status)
        return
    print_message(format_status_summary(status) + "\n")
    print_table({"class": class_name} | counts for class_name, counts in status.classes.items())
    print_message(f"\nNext: {format_command(project, status.next)}")
