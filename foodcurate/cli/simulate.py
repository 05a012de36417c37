"""The `simulate` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.api.project import Project
from foodcurate.cli.options import DirectoryEmbedderOption, JsonOption, PhotoDirectoryArgument, open_project
from foodcurate.cli.output import print_json, print_message, print_table


def simulate_labelling(
    context: typer.Context,
    photo_directory: PhotoDirectoryArgument = None,
    output_directory: Annotated[Path, typer.Option("--out", help="Where the report goes.")] = Path(
        "simulation"
    ),
    seed_count: Annotated[int, typer.Option("--seeds", help="How many runs to average.")] = 3,
    known_classes: Annotated[
        str | None, typer.Option("--known", metavar="CLASSES", help="These start fully labelled.")
    ] = None,
    classes: Annotated[
        str | None, typer.Option(help="With a folder: count all other dishes as other food.")
    ] = None,
    embedder: DirectoryEmbedderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Replay labelled photos to plot accuracy against labelling effort, beside the usual methods.

    Example: foodcurate simulate ~/photos --known dosa,idli
    """
    if photo_directory:
        project = Project.from_folder(
            photo_directory, output_directory / "project", classes=classes, embedder=embedder
        )
    elif classes or embedder:
        raise typer.BadParameter("--classes and --embedder go with a folder.")
    else:
        project = open_project(context)
    result = project.simulate(output_directory, seeds=seed_count, known=known_classes)
    if as_json:
        print_json(result)
        return
    print_table(
        {"labels per class": strategy_name}
        | {
            str(budget): f"{point.accuracy:.1%} ({point.labels:.1f})"
            for budget, point in zip(result.budgets, curve, strict=True)
        }
        for strategy_name, curve in result.curves.items()
    )
    print_message(f"\nBrackets give the labels per class really used. The curves are in {result.report}")
