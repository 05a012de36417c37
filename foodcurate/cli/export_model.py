"""The `export-model` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_result


def export_model(
    context: typer.Context,
    output_path: Annotated[Path, typer.Argument(metavar="FILE.onnx", help="The file to write.")],
    model_number: Annotated[
        int | None,
        typer.Option("--model", metavar="N", help="Write this model.", show_default="the one that predicts"),
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write the classifier as one file that needs only ONNX Runtime, with a model card.

    Example: foodcurate export-model snacks.onnx
    """
    project = open_project(context)
    result = project.export_model(output_path, model=model_number)
    summary = (
        f"Wrote {result.path} ({result.model}, {result.size_bytes / 1e6:.0f} MB).\n"
        f"Its card, with its test figures and the lines that run it, is {result.card}"
    )
    print_result(project, result, summary, as_json)
