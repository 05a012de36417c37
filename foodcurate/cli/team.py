"""The `team` command."""

from dataclasses import asdict

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_json, print_message, print_table
from foodcurate.workflows.summaries.labelling import format_agreement_summary


def show_annotator_statistics(context: typer.Context, as_json: JsonOption = False) -> None:
    """Show each person's labels, speed, agreement, and accuracy on known photos.

    Example: foodcurate team
    """
    report = open_project(context).team()
    if as_json:
        print_json(report)
        return
    print_table(map(asdict, report.people))
    print_message(format_agreement_summary(report))
