"""The `train` command."""

from pathlib import Path
from typing import Annotated

import typer

from foodcurate.api.project import Project
from foodcurate.cli.output import print_message
from foodcurate.core.choices import Device


def train_packed_job(
    job_directory: Annotated[
        Path, typer.Argument(metavar="job", help="A folder from `foodcurate retrain --pack`.")
    ],
    device: Device = "auto",
) -> None:
    """Train a packed job, offline and with no project. Under torchrun it uses several GPUs.

    Example: foodcurate train job
    """
    if Project.train(job_directory, device=device):
        print_message(
            f"The model is in {job_directory / 'model'}\n"
            f"Next, in the project: foodcurate retrain --from {job_directory}"
        )
