"""The `node` command."""

from typing import Annotated

import typer

from foodcurate.api.project import Project


def run_cluster_node(
    address: Annotated[str, typer.Argument(metavar="HOST:PORT", help="The head node.")],
    is_head: Annotated[bool, typer.Option("--head", help="Be the head, and listen there.")] = False,
    cpu_count: Annotated[
        int | None, typer.Option("--cpus", min=0, help="Cores to offer.", show_default="all")
    ] = None,
) -> None:
    """Make this machine a node of a Ray cluster, for `curate --cluster` and `retrain --cluster`.

    Example: foodcurate node --head 10.0.0.5:6379
    """
    Project.node(address, head=is_head, cpus=cpu_count)
