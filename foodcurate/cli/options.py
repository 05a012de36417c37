"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.api.project import Project

JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
AnnotatorOption = Annotated[
    str | None, typer.Option("--annotator", help="Who is labelling.", show_default="your login name")
]
ClusterOption = Annotated[
    str | None,
    typer.Option("--cluster", metavar="HOST:PORT", help="Work on the Ray cluster whose head is there."),
]
PhotoCountOption = Annotated[int, typer.Option("-n", "--count", min=1, help="How many photos.")]
HeldOutSuggestionsOption = Annotated[
    bool,
    typer.Option(
        "--held-out-suggestions", help="Show suggestions for unlabelled validation and test photos too."
    ),
]
PortOption = Annotated[
    int | None, typer.Option("--port", min=0, max=65535, show_default="the first free one from 7860")
]
EmbedderOption = Annotated[str | None, typer.Option("--embedder", help="A SigLIP model, or timm/NAME.")]
LabelFileOption = Annotated[
    Path | None,
    typer.Option(
        "--labels", metavar="FILE", help="A CSV file of file names and labels, or Label Studio's JSON."
    ),
]
ProbabilitiesOption = Annotated[
    Path | None,
    typer.Option(
        "--probabilities",
        metavar="FILE",
        help="Use your own model's: a table with an id column and one for each class, or a .npy array.",
    ),
]
# `simulate` and `compare` can run on a directory of photos instead of the project.
PhotoDirectoryArgument = Annotated[
    Path | None,
    typer.Argument(
        metavar="folder", help="Photos in class sub-folders.", show_default="the project's labels"
    ),
]
DirectoryEmbedderOption = Annotated[
    str | None, typer.Option("--embedder", help="With a folder: a SigLIP model, or timm/NAME.")
]


def open_project(context: typer.Context) -> Project:
    """Return the project that `--project` stored in `context`, or else the current directory's."""
    return Project(context.obj or ".")
