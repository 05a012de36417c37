"""The `forget` command."""

import sys
from functools import partial
from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_message, print_result
from foodcurate.workflows.summaries.forget import format_forget_summary


def forget_photos(
    context: typer.Context,
    ids_or_urls: Annotated[
        list[str] | None,
        typer.Argument(metavar="[PHOTO]...", help="A photo's id, its URL, or its page's URL."),
    ] = None,
    authors: Annotated[
        list[str] | None, typer.Option("--author", help="Everything by this author. Repeatable.")
    ] = None,
    domains: Annotated[
        list[str] | None,
        typer.Option("--domain", help="Everything from this domain and those under it. Repeatable."),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would be erased.")] = False,
    is_confirmed: Annotated[
        bool, typer.Option("--yes", "-y", help="Do not ask first on a terminal.")
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Erase photos for good, set their copies aside, and never fetch them again.

    Example: foodcurate forget --domain example.com
    """
    project = open_project(context)
    forget = partial(project.forget, ids_or_urls or (), authors=authors or (), domains=domains or ())
    if sys.stdin.isatty() and not (dry_run or is_confirmed):
        print_message(format_forget_summary(forget(dry_run=True)), to_stderr=True)
        typer.confirm("This cannot be undone. Go on?", abort=True, err=True)
    result = forget(dry_run=dry_run)
    print_result(project, result, format_forget_summary(result), as_json)
