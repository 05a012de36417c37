"""The `clusters` command."""

from dataclasses import asdict

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import format_command, print_json_lines, print_message, print_table
from foodcurate.core.formatting import SHORT_ID_LENGTH, format_count


def list_clusters(context: typer.Context, as_json: JsonOption = False) -> None:
    """List the groups of similar photos, starting with dishes that the class list lacks.

    Example: foodcurate clusters
    """
    project = open_project(context)
    clusters = project.clusters()
    if as_json:
        print_json_lines(map(asdict, clusters))
        return
    print_table(
        {
            "dish": cluster.name,
            "new": "new" if cluster.new else "",
            "photos": len(cluster.photos),
            "named by": cluster.named_by,
            "typical photo": cluster.photos[0][:SHORT_ID_LENGTH],
        }
        for cluster in clusters
    )
    if new_cluster_count := sum(cluster.new for cluster in clusters):
        print_message(
            f"\n{format_count(new_cluster_count, 'dish', 'dishes')} may be missing from the classes. "
            f"Add those you want under [classes] in {project.workspace.config_path}\n"
            f"Next: {format_command(project, 'foodcurate ui')}"
        )
    else:
        print_message("\nNo cluster looks like a new dish.")
