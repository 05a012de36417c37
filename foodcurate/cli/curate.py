"""The `curate` command."""

import typer

from foodcurate.cli.options import ClusterOption, JsonOption, open_project
from foodcurate.cli.output import print_result
from foodcurate.workflows.summaries.curation import format_curation_summary


def curate_photos(
    context: typer.Context, cluster_address: ClusterOption = None, as_json: JsonOption = False
) -> None:
    """Embed new photos, set aside copies and junk, cluster, and suggest labels.

    Example: foodcurate curate
    """
    project = open_project(context)
    result = project.curate(cluster=cluster_address)
    print_result(project, result, format_curation_summary(result), as_json)
