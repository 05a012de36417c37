"""The `init` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.api.project import Project
from foodcurate.cli.options import EmbedderOption, JsonOption
from foodcurate.cli.output import print_result
from foodcurate.core.formatting import format_count


def init_project(
    project_directory: Annotated[Path, typer.Argument(metavar="DIR")],
    classes: Annotated[
        str,
        typer.Option(
            help="a,b,c; a text or CSV file; or indian-13, indian, fast-food, fruit-veg or food-101."
        ),
    ],
    embedder: EmbedderOption = None,
    as_json: JsonOption = False,
) -> None:
    """Start a project.

    Example: foodcurate init snacks --classes "samosa,vada pav,dhokla"
    """
    project = Project.init(project_directory, classes, embedder=embedder)
    summary = (
        f"Started a project with {format_count(len(project.classes), 'class', 'classes')}. "
        f"Its classes, sites and settings are in {project.workspace.config_path}"
    )
    print_result(project, {"project": str(project.root), "classes": project.classes}, summary, as_json)
