"""The `classes` command and its subcommands."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated, Any

import typer

from foodcurate.api.project import Project
from foodcurate.cli.options import AnnotatorOption, JsonOption, open_project
from foodcurate.cli.output import print_json_lines, print_message, print_result, print_table
from foodcurate.core.formatting import SHORT_ID_LENGTH, format_count
from foodcurate.workflows.summaries.labelling import format_example_counts

if TYPE_CHECKING:
    from foodcurate.labelling.class_edits import ClassEdit
    from foodcurate.workflows.class_edits import ClassEditResult

EXAMPLES_PER_CLUSTER = 3

NameArgument = Annotated[str, typer.Argument(metavar="name")]
AliasesOption = Annotated[list[str] | None, typer.Option("--alias", help="Another name for it. Repeatable.")]
DescriptionOption = Annotated[str | None, typer.Option(help="What annotators should count as this dish.")]
ExamplesOption = Annotated[
    list[str] | None,
    typer.Option("--example", metavar="PHOTO", help="A photo of it: a file, a folder or an id. Repeatable."),
]
TargetOption = Annotated[
    int | None,
    typer.Option("--target", min=0, help="Labelled photos wanted.", show_default="labelling.target"),
]


def list_classes(context: typer.Context, as_json: JsonOption = False) -> None:
    """List, add, rename, merge or nest classes, or undo a change. No label is lost.

    Example: foodcurate classes add "aloo paratha"
    """
    if context.invoked_subcommand:
        return
    rows = open_project(context).class_details()
    if as_json:
        print_json_lines(rows)
    else:
        print_table(row | {key: ", ".join(row[key]) for key in ("aliases", "former_names")} for row in rows)


def add_class(
    context: typer.Context,
    class_name: NameArgument,
    aliases: AliasesOption = None,
    description: DescriptionOption = None,
    parent: Annotated[str | None, typer.Option(help="Nest it under this class.")] = None,
    target_count: TargetOption = None,
    examples: ExamplesOption = None,
    annotator: AnnotatorOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add a class, by name or from example photos, and send the labels that it may claim back to review."""
    from foodcurate.labelling.class_edits import build_add_edit

    settings = _drop_unset_options(
        aliases=aliases, description=description, parent=parent, target=target_count
    )
    edit = build_add_edit(class_name, **settings)
    _run_edit(context, edit, f"Added {class_name}.", as_json, class_name, examples or (), annotator)


def edit_class(
    context: typer.Context,
    class_name: NameArgument,
    aliases_to_add: AliasesOption = None,
    aliases_to_drop: Annotated[
        list[str] | None, typer.Option("--drop-alias", help="Remove this alias. Repeatable.")
    ] = None,
    description: DescriptionOption = None,
    target_count: TargetOption = None,
    examples: ExamplesOption = None,
    annotator: AnnotatorOption = None,
    as_json: JsonOption = False,
) -> None:
    """Change a class's aliases, description or target count, or give it example photos."""
    from foodcurate.labelling.class_edits import build_update_edit

    settings = _drop_unset_options(
        add_aliases=aliases_to_add, drop_aliases=aliases_to_drop, description=description, target=target_count
    )
    if not settings and not examples:
        raise typer.BadParameter(
            "Say what to change, with --alias, --drop-alias, --description, --target or --example."
        )
    edit = build_update_edit(class_name, **settings)
    _run_edit(context, edit, f"Changed {class_name}.", as_json, class_name, examples or (), annotator)


def list_unnamed_clusters(context: typer.Context, as_json: JsonOption = False) -> None:
    """List clusters that no known class name fits, with typical photos to give as examples."""
    project = open_project(context)
    clusters = project.list_unnamed_clusters()
    if as_json:
        print_json_lines(map(asdict, clusters))
        return
    print_table(
        {
            "cluster": cluster.number,
            "photos": cluster.size,
            "typical photo": photo_id[:SHORT_ID_LENGTH],
            "file": project.workspace.get_original_path(photo_id),
        }
        for cluster in clusters
        for photo_id in cluster.photos[:EXAMPLES_PER_CLUSTER]
    )
    print_message(
        "\nLook at a cluster's photos, and name them with `foodcurate classes edit NAME --example ID`. "
        "The app's Classes tab shows them too."
        if clusters
        else "No cluster lacks labels."
    )


def rename_class(
    context: typer.Context,
    old_name: Annotated[str, typer.Argument(metavar="old")],
    new_name: Annotated[str, typer.Argument(metavar="new")],
    as_json: JsonOption = False,
) -> None:
    """Rename a class. Its old name still resolves in files, until another class takes it."""
    from foodcurate.labelling.class_edits import build_rename_edit

    _run_edit(context, build_rename_edit(old_name, new_name), f"Renamed {old_name} to {new_name}.", as_json)


def merge_classes(
    context: typer.Context,
    source_class: NameArgument,
    target_class: Annotated[str, typer.Argument(metavar="into")],
    as_json: JsonOption = False,
) -> None:
    """Merge the first class into the second, which gets its labels."""
    from foodcurate.labelling.class_edits import build_merge_edit

    summary = f"Merged {source_class} into {target_class}."
    _run_edit(context, build_merge_edit(source_class, target_class), summary, as_json)


def nest_class(
    context: typer.Context,
    class_name: NameArgument,
    parent: Annotated[str | None, typer.Argument(show_default="the top level")] = None,
    as_json: JsonOption = False,
) -> None:
    """Put a class under another, which then is a group and no longer a label."""
    from foodcurate.labelling.class_edits import build_update_edit

    summary = f"{class_name} is now {f'under {parent}' if parent else 'at the top level'}."
    _run_edit(context, build_update_edit(class_name, parent=parent), summary, as_json)


def remove_class(context: typer.Context, class_name: NameArgument, as_json: JsonOption = False) -> None:
    """Remove a class that has no labels."""
    from foodcurate.labelling.class_edits import build_remove_edit

    _run_edit(context, build_remove_edit(class_name), f"Removed {class_name}.", as_json)


def undo_class_change(context: typer.Context, as_json: JsonOption = False) -> None:
    """Undo the latest change of the classes, wherever it was made. Repeat it to go further back."""
    from foodcurate.workflows.class_edits import undo_class_edit

    project = open_project(context)
    result = undo_class_edit(project.workspace)
    _print_edit_result(project, result, f"Undone: {result.change.description}.", as_json)


def _drop_unset_options(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _run_edit(
    context: typer.Context,
    edit: ClassEdit,
    summary: str,
    as_json: bool,
    class_name: str = "",
    examples: Sequence[str] = (),
    annotator: str | None = None,
) -> None:
    from foodcurate.workflows.class_edits import edit_class_with_examples

    project = open_project(context)
    result = edit_class_with_examples(project.workspace, edit, class_name, examples, annotator=annotator)
    _print_edit_result(project, result, summary, as_json)


def _print_edit_result(project: Project, result: ClassEditResult, summary: str, as_json: bool) -> None:
    unlabelled_count, sent_back_count = result.change.unlabelled_count, result.sent_back_count
    if result.examples:
        summary += f" {format_example_counts(result.examples)}"
    if unlabelled_count:
        summary += (
            f" This takes away {format_count(unlabelled_count, 'label')}, since a class with others under it "
            "is not a label. `foodcurate classes undo` restores them."
        )
    if sent_back_count:
        summary += f" Sent back to the app's Review tab, in all: {format_count(sent_back_count, 'label')}."
    fields = {
        "classes": project.classes,
        "sent_back": sent_back_count,
        "unlabelled": unlabelled_count,
        "examples": result.examples and asdict(result.examples),
    }
    print_result(project, fields, summary, as_json)


SUBCOMMANDS: dict[str, Callable[..., None]] = {
    "add": add_class,
    "edit": edit_class,
    "rename": rename_class,
    "merge": merge_classes,
    "nest": nest_class,
    "remove": remove_class,
    "clusters": list_unnamed_clusters,
    "undo": undo_class_change,
}
