"""The `compare` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.api.project import Project
from foodcurate.cli.options import DirectoryEmbedderOption, JsonOption, PhotoDirectoryArgument, open_project
from foodcurate.cli.output import print_json, print_message, print_table
from foodcurate.experiments.compare.summary import (
    build_summary_rows,
    format_comparison_summary,
    format_estimate_summary,
)

SYSTEMS_HELP = (
    "With commas between: plain-cnn, plain-cnn-bn, vgg16, mobilenetv3, densenet121, inceptionv3, xception, "
    "resnet50-svm, resnet50, fruit-cnn, nrlbp-shape-early, nrlbp-shape-late, nrlbp, lbp, colour-histogram, "
    "bag-of-sift, classifier, suggester; or the groups paper1 to paper4, and foodcurate."
)


def compare_systems(
    context: typer.Context,
    photo_directory: PhotoDirectoryArgument = None,
    systems: Annotated[
        list[str] | None, typer.Option(metavar="NAMES", help=SYSTEMS_HELP, show_default="all")
    ] = None,
    output_directory: Annotated[
        Path | None, typer.Option("--out", help="Where the report and tables go.", show_default="comparison")
    ] = None,
    ablate: Annotated[
        bool, typer.Option("--ablate", help="Also train with each preprocessing step alone.")
    ] = False,
    robustness: Annotated[bool, typer.Option("--robustness", help="Also score spoiled photos.")] = False,
    epochs: Annotated[int | None, typer.Option(min=1, show_default="each network's own")] = None,
    views: Annotated[
        int | None,
        typer.Option(min=0, help="Augmentations of each photo for a frozen backbone.", show_default="3"),
    ] = None,
    all_layers: Annotated[
        bool, typer.Option("--all-layers", help="Fine-tune the backbones that are otherwise frozen.")
    ] = False,
    retime: Annotated[bool, typer.Option("--retime", help="Measure latency again.")] = False,
    estimate_only: Annotated[
        bool, typer.Option("--estimate", help="Only say how long it would take.")
    ] = False,
    embedder: DirectoryEmbedderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Train four papers' systems and foodcurate's own on one split, and write a report and tables.

    Example: foodcurate compare --systems paper1,foodcurate --robustness
    """
    systems = systems or []
    options: dict[str, object] = {"ablate": ablate, "robustness": robustness, "all_layers": all_layers}
    options |= {"epochs": epochs, "views": views}
    if photo_directory and not photo_directory.exists():
        raise typer.BadParameter(f"{photo_directory} does not exist. Systems are named with --systems.")
    if photo_directory:
        output_directory = output_directory or Path("comparison")
        project_directory = Project.folder_for_comparison(output_directory, systems)
        project = Project.from_folder(photo_directory, project_directory, embedder=embedder)
    elif embedder:
        raise typer.BadParameter("--embedder goes with a folder.")
    else:
        project = open_project(context)
    if estimate_only:
        estimate = project.estimate_comparison(systems, **options)
        if as_json:
            print_json(estimate)
        else:
            print_message(format_estimate_summary(estimate))
        return
    result = project.compare(systems, output_directory, retime=retime, **options)
    if as_json:
        print_json(result)
    else:
        print_table(build_summary_rows(result))
    print_message(format_comparison_summary(result), to_stderr=as_json)
