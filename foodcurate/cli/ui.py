"""The `ui` command."""

import sys
import webbrowser
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from foodcurate.api.project import Project
from foodcurate.cli.options import AnnotatorOption, PortOption, open_project
from foodcurate.cli.output import format_command, print_message


def run_ui(
    context: typer.Context,
    port: PortOption = None,
    host: Annotated[
        str, typer.Option(help="0.0.0.0 shares it with your network, once an account exists.")
    ] = "127.0.0.1",
    certificate: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help="Serve HTTPS with this PEM certificate.",
            show_default="self-signed, off loopback",
        ),
    ] = None,
    key: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Its private key, if in another file.")
    ] = None,
    plain_http: Annotated[
        bool, typer.Option("--plain-http", help="Serve unencrypted off loopback, as behind a TLS proxy.")
    ] = False,
    annotator: AnnotatorOption = None,
    open_browser: Annotated[
        bool, typer.Option("--browser/--no-browser", help="Open the page, when run from a terminal.")
    ] = True,
) -> None:
    """Open the labelling app.

    Example: foodcurate ui --port 8000
    """
    serve_until_interrupted(
        open_project(context),
        open_browser=open_browser,
        host=host,
        port=port,
        annotator=annotator,
        certificate=certificate,
        key=key,
        plain_http=plain_http,
    )


def serve_until_interrupted(project: Project, *, open_browser: bool, **server_options: Any) -> None:
    """Run `project.ui(**server_options)` until Ctrl-C, then print the label count and the next command.

    `open_browser` applies only when standard output is a terminal.
    """
    with closing(project.ui(**server_options)) as server, suppress(KeyboardInterrupt):
        print_message(f"\nLabel at {server.url} (Ctrl-C stops the app)")
        if server.shared_url:
            print_message(f"Others log in at {server.shared_url}")
        if open_browser and sys.stdout.isatty():
            webbrowser.open(server.url)
        server.wait()
    status = project.status()
    next_command = (
        "foodcurate retrain" if status.trainable and status.next == "foodcurate ui" else status.next
    )
    print_message(
        f"\n{status.labelled:,} of {status.active:,} photos are labelled.\n"
        f"Next: {format_command(project, next_command)}"
    )
