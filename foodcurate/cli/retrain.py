"""The `retrain` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.cli.options import ClusterOption, JsonOption, open_project
from foodcurate.cli.output import print_message, print_result
from foodcurate.workflows.summaries.training import format_retrain_summary


def retrain_classifier(
    context: typer.Context,
    backbone: Annotated[
        str | None,
        typer.Option(
            help="Distil into this small timm model, in place of fine-tuning the embedder.",
            show_default="train.backbone",
        ),
    ] = None,
    epochs: Annotated[int | None, typer.Option(min=1, show_default="train.epochs")] = None,
    watch: Annotated[bool, typer.Option("--watch", help="Keep retraining as labels come in.")] = False,
    every_labels: Annotated[int | None, typer.Option(min=1, show_default="train.every_labels")] = None,
    every_minutes: Annotated[float | None, typer.Option(min=0.01, show_default="train.every_minutes")] = None,
    new_job_directory: Annotated[
        Path | None, typer.Option("--pack", metavar="JOB", help="Write a job for `foodcurate train`.")
    ] = None,
    trained_job_directory: Annotated[
        Path | None, typer.Option("--from", metavar="JOB", help="Take a trained job's model.")
    ] = None,
    cluster_address: ClusterOption = None,
    as_json: JsonOption = False,
) -> None:
    """Fine-tune the classifier, score it on held-out photos, and write the next export.

    Example: foodcurate retrain --watch
    """
    project = open_project(context)
    watch = watch or bool(every_labels or every_minutes)
    mode_count = sum(map(bool, (watch, new_job_directory, trained_job_directory)))
    if mode_count > 1 or (trained_job_directory and (backbone or epochs)):
        raise typer.BadParameter(
            "Give only one of --watch, --pack and --from, and no other option with --from."
        )
    if cluster_address is not None and (new_job_directory or trained_job_directory):
        raise typer.BadParameter("A packed job does not run on --cluster. Leave out one of the two.")
    if new_job_directory:
        packed_job = project.pack(new_job_directory, backbone=backbone, epochs=epochs)
        photo_count = packed_job.train + packed_job.val
        summary = (
            f"Packed {photo_count:,} photos and {packed_job.backbone} in {packed_job.path}\n"
            "Run `foodcurate train` on it anywhere, copy it back, and run `foodcurate retrain --from` on it."
        )
        print_result(project, packed_job, summary, as_json)
        return
    if watch:
        print_message("Waiting for new labels. Ctrl-C stops.", to_stderr=True)
        results = project.watch(
            every_labels=every_labels,
            every_minutes=every_minutes,
            backbone=backbone,
            epochs=epochs,
            cluster=cluster_address,
        )
    elif trained_job_directory:
        results = iter([project.retrain_from(trained_job_directory)])
    else:
        results = iter([project.retrain(backbone=backbone, epochs=epochs, cluster=cluster_address)])
    for result in results:
        print_result(project, result, format_retrain_summary(result), as_json)
