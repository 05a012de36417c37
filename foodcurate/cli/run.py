"""The `run` command."""

from typing import Annotated

import typer

from foodcurate.cli.crawl import PARTIAL_EXIT_CODE
from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_json, print_message, print_result


def run_pipeline(
    context: typer.Context,
    watch: Annotated[bool, typer.Option("--watch", help="Repeat it each run.every_hours.")] = False,
    as_json: JsonOption = False,
) -> None:
    """Crawl, curate, retrain, export and back up, as [run] in foodcurate.toml says.

    Exits with 3 if it finished, but a source failed or stopped yielding.

    Example: foodcurate run --watch
    """
    from foodcurate.workflows.pipeline.results import PipelineError, PipelineResult
    from foodcurate.workflows.summaries.pipeline import format_pipeline_summary

    def print_pass(result: PipelineResult) -> None:
        # Unlike `print_result`, it does not read the project, which may be what failed.
        if as_json:
            print_json(result)
        print_message(format_pipeline_summary(result), to_stderr=as_json)

    project = open_project(context)
    if watch:
        for result in project.watch_pipeline():
            print_pass(result)
        return
    try:
        result = project.run_pipeline()
    except PipelineError as error:
        print_pass(error.result)
        raise
    print_result(project, result, format_pipeline_summary(result), as_json)
    if result.status == "partial":
        raise typer.Exit(PARTIAL_EXIT_CODE)
