"""The options that select photos and columns, which `list`, `export` and `release` share."""

from typing import Annotated, Any

import typer


def _declare_filter(*names: str, help: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Filters")


ClassesOption = Annotated[
    list[str] | None, _declare_filter("--class", "--classes", help="Only these classes.")
]
SplitOption = Annotated[list[str] | None, _declare_filter("--split", help="Only these: train, val or test.")]
SourcesOption = Annotated[list[str] | None, _declare_filter("--source", help="Only these, such as import.")]
LicencesOption = Annotated[
    list[str] | None,
    _declare_filter(
        "--licence", "--license", help="Only these: open, commercial, shareable, or names like CC0."
    ),
]
LabelKindsOption = Annotated[
    list[str] | None, _declare_filter("--label-kind", help="Only these: person, machine, or a label method.")
]
LabelledByOption = Annotated[str | None, _declare_filter("--annotator", help="Only this person's labels.")]
RunsOption = Annotated[
    list[int] | None, _declare_filter("--run", help="Only photos that this run added. `history` lists runs.")
]
SinceOption = Annotated[
    str | None, _declare_filter("--since", metavar="DATE", help="Only photos added on or after it, in UTC.")
]
UntilOption = Annotated[
    str | None, _declare_filter("--until", metavar="DATE", help="Only photos added on or before it, in UTC.")
]
WhereOption = Annotated[
    list[str] | None,
    _declare_filter(
        "--where", metavar="CONDITION", help="On any field or own column, such as 'weight>=200'."
    ),
]
StateOption = Annotated[
    list[str] | None, _declare_filter("--state", help="Only these: active, duplicate or rejected.")
]
LabelledOption = Annotated[
    bool | None, _declare_filter("--labelled/--unlabelled", help="Only photos with a label, or without.")
]
ExcludedColumnsOption = Annotated[
    list[str] | None,
    typer.Option("--exclude-column", metavar="NAME", help="Leave out this own column, or '*' for all."),
]
