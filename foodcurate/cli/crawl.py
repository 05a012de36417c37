"""The `crawl` command."""

from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_result
from foodcurate.core.errors import FoodcurateError
from foodcurate.workflows.summaries.crawling import format_crawl_summary
from foodcurate.workflows.summaries.recheck import format_recheck_summary

PARTIAL_EXIT_CODE = 3  # The command finished, but a source failed or stopped yielding.


def crawl_photos(
    context: typer.Context,
    source: Annotated[
        str, typer.Option(help="recipes, commons, mastodon, bluesky, reddit, flickr, social or urls.")
    ] = "recipes",
    urls: Annotated[
        list[str] | None,
        typer.Option(
            "--url",
            help="The site, server, API address or list to use in place of the configured ones. Repeatable.",
        ),
    ] = None,
    classes: Annotated[
        list[str] | None, typer.Option("--class", metavar="NAME", help="Fetch only this class. Repeatable.")
    ] = None,
    queries: Annotated[
        list[str] | None, typer.Option("--query", metavar="TEXT", help="Search only for this. Repeatable.")
    ] = None,
    limit: Annotated[int | None, typer.Option(help="Stop after this many new photos.")] = None,
    delay: Annotated[float | None, typer.Option(help="Least seconds between requests to one host.")] = None,
    contact: Annotated[str | None, typer.Option(help="Your URL or email, which sites see.")] = None,
    recheck: Annotated[
        bool,
        typer.Option(
            "--recheck",
            help="List the exported photos' sources that have gone, opted out or changed licence.",
        ),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Fetch photos from the web, with their origins. Exits with 3 if a site failed or stopped yielding.

    Example: foodcurate crawl --source recipes --limit 200
    """
    project = open_project(context)
    if recheck:
        if classes or queries:
            raise FoodcurateError("--recheck fetches no new photos, so it takes no --class or --query.")
        has_source = getattr(context.get_parameter_source("source"), "name", None) == "COMMANDLINE"
        recheck_result = project.recheck_sources(
            source if has_source else None, urls=urls or (), limit=limit, delay=delay, contact=contact
        )
        print_result(project, recheck_result, format_recheck_summary(recheck_result), as_json)
        if recheck_result.unreachable:
            raise typer.Exit(PARTIAL_EXIT_CODE)
        return
    result = project.crawl(
        source,
        urls=urls or (),
        limit=limit,
        delay=delay,
        contact=contact,
        classes=classes or (),
        queries=queries or (),
    )
    print_result(project, result, format_crawl_summary(result), as_json)
    if result.status == "partial":
        raise typer.Exit(PARTIAL_EXIT_CODE)
