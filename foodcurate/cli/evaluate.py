"""The `evaluate` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, LabelFileOption, open_project
from foodcurate.cli.output import print_blocks, print_json
from foodcurate.core.choices import Split, UnknownLabels
from foodcurate.workflows.summaries.evaluation import summarise_evaluation


def evaluate_model(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="Labelled photos, in any layout that `import` reads.")],
    model_names: Annotated[
        list[str] | None,
        typer.Option(
            "--model",
            metavar="MODEL",
            help="A model's number, or suggester. Of two, the first is the baseline.",
            show_default="the one that predict uses",
        ),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(metavar="MODEL|FILE", help="Compare with this model, or with a table of predictions."),
    ] = None,
    label_file: LabelFileOption = None,
    split: Annotated[Split | None, typer.Option(help="Score only this split of the photos.")] = None,
    column_names: Annotated[
        list[str] | None,
        typer.Option("--by", metavar="COLUMN", help="Break the accuracy down by this column of the labels."),
    ] = None,
    unknown_classes: Annotated[
        UnknownLabels, typer.Option(help="What to do if a label names no class.")
    ] = "skip",
    list_photos: Annotated[bool, typer.Option("--list", help="Print each photo's prediction.")] = False,
    report_path: Annotated[
        Path | None, typer.Option("--out", help="The HTML report.", show_default="NAME-evaluation.html")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Score a model on labelled photos, which do not join the project.

    Example: foodcurate evaluate ~/new-photos --model 3 --baseline suggester
    """
    model_names = model_names or []
    baselines = model_names[:-1]
    if len(baselines) + bool(baseline) > 1:
        raise typer.BadParameter("Compare two models: give --model twice, or once with --baseline.")
    result = open_project(context).evaluate_model(
        path,
        model=model_names[-1] if model_names else None,
        baseline=next(iter(baselines), baseline),
        labels=label_file,
        split=split,
        by=column_names or (),
        unknown_classes=unknown_classes,
        out=report_path,
    )
    if as_json:
        print_json(result)
    else:
        print_blocks(summarise_evaluation(result, list_photos=list_photos))
