"""The `list` command."""

import typer

from foodcurate.cli import filter_options as filters
from foodcurate.cli.options import HeldOutSuggestionsOption, JsonOption, open_project
from foodcurate.cli.output import print_photo_rows


def list_photos(
    context: typer.Context,
    classes: filters.ClassesOption = None,
    split: filters.SplitOption = None,
    state: filters.StateOption = None,
    labelled: filters.LabelledOption = None,
    label_kinds: filters.LabelKindsOption = None,
    annotator: filters.LabelledByOption = None,
    sources: filters.SourcesOption = None,
    licences: filters.LicencesOption = None,
    runs: filters.RunsOption = None,
    since: filters.SinceOption = None,
    until: filters.UntilOption = None,
    where: filters.WhereOption = None,
    held_out_suggestions: HeldOutSuggestionsOption = False,
    as_json: JsonOption = False,
) -> None:
    """List photos with their state, label, suggestion and your own columns.

    Example: foodcurate list --since 2027-01-01 --where restaurant=Saravana --json
    """
    rows = open_project(context).rows(
        classes=classes,
        split=split,
        state=state,
        labelled=labelled,
        label_kinds=label_kinds,
        annotator=annotator,
        sources=sources,
        licences=licences,
        runs=runs or None,
        since=since,
        until=until,
        where=where,
        held_out_suggestions=held_out_suggestions,
    )
    print_photo_rows(rows, as_json)
