"""The `predict` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import format_command, print_json_lines, print_message
from foodcurate.core.formatting import format_count
from foodcurate.workflows.summaries.nutrition import PORTION_NOTE, format_nutrition_total, format_prediction


def predict_photos(
    context: typer.Context,
    paths: Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of them.")],
    portions: Annotated[
        list[str] | None,
        typer.Option(
            "--portion",
            metavar="AMOUNT",
            help='Servings (2), a weight (150g) or a named serving ("2 large"). Once, or once per photo.',
            show_default="one usual serving",
        ),
    ] = None,
    classifier_only: Annotated[
        bool,
        typer.Option("--classifier-only", help="Let the trained model name the dish, whatever the verdict."),
    ] = False,
    collect: Annotated[
        bool, typer.Option("--collect", help="Add the photos that the model is unsure of to the project.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Name the dish in each photo and give its calories. Several photos add up to a total.

    Example: foodcurate predict lunch.jpg dinner.jpg --portion 2 --portion 150g
    """
    project = open_project(context)
    rows = project.predict(*paths, portion=portions, classifier_only=classifier_only, collect=collect)
    predicted_rows = [row for row in rows if not row["error"]]
    if as_json:
        print_json_lines(rows)
    elif predicted_rows:
        print_message("\n".join(map(format_prediction, predicted_rows)))
    if any(row["nutrition"] for row in rows):
        if len(predicted_rows) > 1:
            print_message(format_nutrition_total(project.nutrition_total(predicted_rows)), to_stderr=as_json)
        print_message(PORTION_NOTE, to_stderr=as_json)
    elif not as_json and any(row["verdict"] == "dish" for row in rows):
        print_message(f"Next: {format_command(project, 'foodcurate nutrition')}")
    if collect:
        collected_count = sum(row["collected"] for row in rows)
        print_message(
            f"Added {format_count(collected_count, 'photo')} to the project, to be labelled. The model is "
            "sure of any others, or they are not food, or the project has had them before.",
            to_stderr=as_json,
        )
    if error_lines := [f"{row['path']}: {row['error']}." for row in rows if row["error"]]:
        print_message("\n".join(error_lines), to_stderr=True)
        raise typer.Exit(1)
