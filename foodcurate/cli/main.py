"""The `foodcurate` entry point, and the registry of its commands."""

import gc
import io
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from types import FrameType
from typing import Annotated

import typer

from foodcurate.cli import accounts, classes
from foodcurate.cli.accept import accept_suggestions
from foodcurate.cli.audit import audit_dataset
from foodcurate.cli.backup import back_up_project
from foodcurate.cli.check import check_project
from foodcurate.cli.clusters import list_clusters
from foodcurate.cli.compare import compare_systems
from foodcurate.cli.crawl import crawl_photos
from foodcurate.cli.curate import curate_photos
from foodcurate.cli.demo import run_demo
from foodcurate.cli.diff import diff_versions
from foodcurate.cli.evaluate import evaluate_model
from foodcurate.cli.export import export_dataset
from foodcurate.cli.export_model import export_model
from foodcurate.cli.forget import forget_photos
from foodcurate.cli.history import list_runs
from foodcurate.cli.import_ import import_photos
from foodcurate.cli.init import init_project
from foodcurate.cli.label import record_labels
from foodcurate.cli.list import list_photos
from foodcurate.cli.map import show_embedding_map
from foodcurate.cli.next import list_next_photos
from foodcurate.cli.node import run_cluster_node
from foodcurate.cli.nutrition import manage_nutrition
from foodcurate.cli.output import print_message
from foodcurate.cli.predict import predict_photos
from foodcurate.cli.release import create_release
from foodcurate.cli.restore import restore_photos
from foodcurate.cli.retrain import retrain_classifier
from foodcurate.cli.review import list_review_items
from foodcurate.cli.rollback import roll_back_model
from foodcurate.cli.run import run_pipeline
from foodcurate.cli.search import search_photos
from foodcurate.cli.simulate import simulate_labelling
from foodcurate.cli.status import show_status
from foodcurate.cli.suspects import list_suspect_labels
from foodcurate.cli.team import show_annotator_statistics
from foodcurate.cli.train import train_packed_job
from foodcurate.cli.ui import run_ui
from foodcurate.cli.undo import undo_changes
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.version import __version__

# In the order of `--help`.
COMMANDS: dict[str, Callable[..., None]] = {
    "demo": run_demo,
    "init": init_project,
    "import": import_photos,
    "export": export_dataset,
    "release": create_release,
    "diff": diff_versions,
    "audit": audit_dataset,
    "crawl": crawl_photos,
    "run": run_pipeline,
    "history": list_runs,
    "undo": undo_changes,
    "forget": forget_photos,
    "curate": curate_photos,
    "restore": restore_photos,
    "list": list_photos,
    "status": show_status,
    "clusters": list_clusters,
    "search": search_photos,
    "map": show_embedding_map,
    "ui": run_ui,
    "next": list_next_photos,
    "label": record_labels,
    "team": show_annotator_statistics,
    "review": list_review_items,
    "accept": accept_suggestions,
    "suspects": list_suspect_labels,
    "simulate": simulate_labelling,
    "retrain": retrain_classifier,
    "train": train_packed_job,
    "node": run_cluster_node,
    "rollback": roll_back_model,
    "predict": predict_photos,
    "evaluate": evaluate_model,
    "export-model": export_model,
    "nutrition": manage_nutrition,
    "compare": compare_systems,
    "check": check_project,
    "backup": back_up_project,
    "classes": classes.list_classes,
    "accounts": accounts.list_accounts,
}
SUBCOMMANDS = {"classes": classes.SUBCOMMANDS, "accounts": accounts.SUBCOMMANDS}


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print_message(f"foodcurate {__version__}")
        raise typer.Exit


def _store_global_options(
    context: typer.Context,
    project_directory: Annotated[
        Path | None,
        typer.Option(
            "-p", "--project", metavar="DIR", envvar="FOODCURATE_PROJECT", show_default="the current folder"
        ),
    ] = None,
    version: Annotated[bool, typer.Option("--version", callback=_print_version, is_eager=True)] = False,
) -> None:
    """Turn a list of dish names into a clean, attributed food-image dataset and a trained classifier."""
    context.obj = project_directory


def _build_app() -> typer.Typer:
    typer_app = typer.Typer(
        callback=_store_global_options,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )
    for command_name, command in COMMANDS.items():
        if command_name in SUBCOMMANDS:
            group = typer.Typer(callback=command, invoke_without_command=True, rich_markup_mode=None)
            for subcommand_name, subcommand in SUBCOMMANDS[command_name].items():
                group.command(subcommand_name)(subcommand)
            typer_app.add_typer(group, name=command_name)
        else:
            typer_app.command(command_name)(command)
    return typer_app


app = _build_app()


def _exit_on_signal(signal_number: int, frame: FrameType | None) -> None:
    """Unwind the stack as Ctrl-C does, so that temporary files and child processes are cleaned up."""
    # `timeout` signals twice, and the second signal must not interrupt the clean-up.
    signal.signal(signal_number, lambda *_: None)
    raise SystemExit(128 + signal_number)


def main() -> None:
    """Run the command in `sys.argv`. An expected error prints one message and exits with status 1."""
    gc.set_threshold(10_000)  # At the default threshold, garbage collection takes an eighth of start-up.
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        # On Windows, pipes and files default to a code page that cannot encode most scripts.
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    previous_handler = signal.signal(signal.SIGTERM, _exit_on_signal)
    try:
        app(prog_name="foodcurate")
    except FoodcurateError as error:
        print_message(f"Error: {error}", to_stderr=True)
        raise SystemExit(1) from None
    except OSError as error:
        print_message(
            f"Error: {error}. Check the path, its permissions and the free space, then run this again.",
            to_stderr=True,
        )
        raise SystemExit(1) from None
    except MemoryError:
        print_message(
            "Error: Out of memory. What was saved before is safe. "
            "Close other programs or use a machine with more memory, then run this again.",
            to_stderr=True,
        )
        raise SystemExit(1) from None
    finally:
        signal.signal(signal.SIGTERM, previous_handler)
