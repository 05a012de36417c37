"""The `export` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.cli import filter_options as filters
from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_result
from foodcurate.workflows.summaries.datasets import format_export_summary


def export_dataset(
    context: typer.Context,
    output_directory: Annotated[
        Path, typer.Argument(metavar="out", help="A new folder, or an earlier export to replace.")
    ],
    format_name: Annotated[
        str,
        typer.Option(
            "--format",
            help="folders, numbered-folders, imagefolder, parquet, webdataset, csv, label-studio, "
            "or urls for a list with no photos.",
        ),
    ] = "folders",
    licences: filters.LicencesOption = None,
    sources: filters.SourcesOption = None,
    classes: filters.ClassesOption = None,
    label_kinds: filters.LabelKindsOption = None,
    split: filters.SplitOption = None,
    annotator: filters.LabelledByOption = None,
    runs: filters.RunsOption = None,
    since: filters.SinceOption = None,
    until: filters.UntilOption = None,
    where: filters.WhereOption = None,
    excluded_columns: filters.ExcludedColumnsOption = None,
    negatives: Annotated[
        bool, typer.Option("--negatives", help="Include photos labelled other_food or junk.")
    ] = False,
    parents: Annotated[bool, typer.Option("--parents", help="List each label's parent classes.")] = False,
    machine_labels: Annotated[
        bool, typer.Option("--machine-labels", help="Include scripted labels, and those from `accept`.")
    ] = False,
    max_image_size: Annotated[
        int | None, typer.Option("--max-side", "--resize", metavar="PIXELS", help="Scale larger photos down.")
    ] = None,
    version: Annotated[int | None, typer.Option(help="Write this earlier version again.")] = None,
    name: Annotated[str | None, typer.Option(help="The dataset's title, for its card.")] = None,
    creator: Annotated[str | None, typer.Option(help="Who made it.")] = None,
    url: Annotated[str | None, typer.Option(help="Where it will be published.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Write the labelled photos as a dataset, with their origins, attribution and a dataset card.

    Example: foodcurate export ~/datasets/snacks --format parquet --licence commercial
    """
    project = open_project(context)
    result = project.export(
        output_directory,
        format=format_name,
        licences=licences or (),
        sources=sources or (),
        classes=classes or (),
        label_kinds=label_kinds or (),
        machine_labels=machine_labels,
        max_side=max_image_size,
        version=version,
        name=name,
        creator=creator,
        url=url,
        exclude_columns=excluded_columns or (),
        negatives=negatives,
        parents=parents,
        split=split,
        annotator=annotator,
        runs=runs or None,
        since=since,
        until=until,
        where=where,
    )
    print_result(project, result, format_export_summary(result), as_json)
