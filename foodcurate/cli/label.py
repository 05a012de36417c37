"""The `label` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.cli.options import AnnotatorOption, JsonOption, open_project
from foodcurate.cli.output import print_result
from foodcurate.workflows.summaries.labelling import format_label_summary


def record_labels(
    context: typer.Context,
    label_file: Annotated[Path, typer.Argument(metavar="FILE.csv", help="Has the columns id and label.")],
    annotator: AnnotatorOption = None,
    scripted: Annotated[bool, typer.Option("--scripted", help="A program chose these labels.")] = False,
    verdict: Annotated[bool, typer.Option("--verdict", help="A reviewer settles these labels.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Record labels from a CSV file.

    Example: foodcurate label answers.csv
    """
    project = open_project(context)
    result = project.record_labels(label_file, annotator=annotator, scripted=scripted, verdict=verdict)
    print_result(project, result, format_label_summary(result), as_json)
