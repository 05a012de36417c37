"""The `restore` command."""

from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import print_result
from foodcurate.core.formatting import format_count


def restore_photos(
    context: typer.Context,
    photo_ids: Annotated[list[str], typer.Argument(metavar="ID...")],
    as_json: JsonOption = False,
) -> None:
    """Bring back photos that were set aside as copies or junk.

    Example: foodcurate restore 9f86d081884c
    """
    project = open_project(context)
    restored_count = project.restore(photo_ids)
    summary = f"Restored {format_count(restored_count, 'photo')}."
    print_result(project, {"restored": restored_count}, summary, as_json)
