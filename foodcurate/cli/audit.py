"""The `audit` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.api.project import Project
from foodcurate.cli.options import EmbedderOption, JsonOption, LabelFileOption
from foodcurate.cli.output import print_json, print_message
from foodcurate.experiments.audit.summary import format_audit_summary


def audit_dataset(
    dataset_path: Annotated[
        Path,
        typer.Argument(metavar="folder", help="Any dataset that `import` reads. Nothing is written there."),
    ],
    report_path: Annotated[
        Path | None, typer.Option("--out", help="The HTML report.", show_default="FOLDER-audit.html")
    ] = None,
    label_file: LabelFileOption = None,
    embedder: EmbedderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check any dataset for copies, leaks between splits, wrong labels, junk and imbalance.

    Example: foodcurate audit ~/datasets/snacks
    """
    result = Project.audit(dataset_path, report_path, labels=label_file, embedder=embedder)
    if as_json:
        print_json(result)
    print_message(format_audit_summary(result), to_stderr=as_json)
