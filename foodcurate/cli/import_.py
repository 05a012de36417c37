"""The `import` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, LabelFileOption, open_project
from foodcurate.cli.output import print_result
from foodcurate.core.choices import Split, UnknownClasses
from foodcurate.workflows.summaries.imports import format_import_summary, format_undo_summary

LAST_IMPORT = ":last:"


def _make_path_optional(context: typer.Context, is_undo: bool) -> bool:
    """Give the required PATH a default if `is_undo`. The option is eager, so this runs first."""
    if is_undo:
        context.default_map = {"path": LAST_IMPORT}
    return is_undo


def import_photos(
    context: typer.Context,
    path: Annotated[
        Path, typer.Argument(help="A folder, an archive, a photo, an export, or a file of labels.")
    ],
    labels_from_folders: Annotated[
        bool, typer.Option("--labels-from-folders", help="Label each photo with its sub-folder's name.")
    ] = False,
    label_file: LabelFileOption = None,
    unlabelled: Annotated[
        bool, typer.Option("--unlabelled", help="Ignore the labels that it comes with.")
    ] = False,
    unknown_classes: Annotated[
        UnknownClasses, typer.Option(help="What to do if a label names no class.")
    ] = "fail",
    split: Annotated[Split | None, typer.Option(help="Put all of them in this split.")] = None,
    author: Annotated[str | None, typer.Option(help="Who took these photos.")] = None,
    licence: Annotated[str | None, typer.Option(help="Their licence, such as CC-BY-4.0.")] = None,
    check_labels: Annotated[
        bool, typer.Option(help="After a small import, curate and count the labels that look wrong.")
    ] = True,
    group_by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Keep photos with one value of it in one split.")
    ] = None,
    undo: Annotated[
        bool,
        typer.Option(
            "--undo",
            is_eager=True,
            callback=_make_path_optional,
            help="Revert the last import, with its labels; or the one whose path or run id is given.",
        ),
    ] = False,
    as_json: JsonOption = False,
) -> None:
    """Add photos that you already have.

    Example: foodcurate import ~/photos --labels-from-folders
    """
    project = open_project(context)
    if undo:
        is_run_id = str(path).isdecimal() and not path.exists()
        target = int(path.name) if is_run_id else None if str(path) == LAST_IMPORT else path
        undo_result = project.undo_import(target)
        print_result(project, undo_result, format_undo_summary(undo_result), as_json)
        return
    result = project.import_photos(
        path,
        labels_from_folders=labels_from_folders,
        labels=label_file,
        unlabelled=unlabelled,
        unknown_classes=unknown_classes,
        split=split,
        author=author,
        licence=licence,
        check_labels=check_labels,
        group_by=group_by,
    )
    print_result(project, result, format_import_summary(result), as_json)
    if result.unread:
        raise typer.Exit(1)
