"""The `accounts` command and its subcommands."""

import sys
from collections.abc import Callable
from dataclasses import asdict
from typing import Annotated

import typer

from foodcurate.cli.options import JsonOption, open_project
from foodcurate.cli.output import format_command, print_message, print_rows
from foodcurate.core.choices import Role

NameArgument = Annotated[str, typer.Argument(metavar="NAME")]


def list_accounts(context: typer.Context, as_json: JsonOption = False) -> None:
    """List, add or remove the accounts that may log in to the app.

    Example: foodcurate accounts add lead
    """
    if context.invoked_subcommand:
        return
    rows = [asdict(account) for account in open_project(context).accounts().all()]
    print_rows(rows, as_json, "No accounts. `foodcurate accounts add NAME` makes the first, an admin.")


def add_account(
    context: typer.Context,
    account_name: NameArgument,
    role: Annotated[Role | None, typer.Option(show_default="admin for the first, then annotator")] = None,
) -> None:
    """Add an account. The password is asked for, or read from standard input."""
    project = open_project(context)
    account = project.accounts().add(account_name, _read_password(), role)
    next_command = format_command(project, "foodcurate ui --host 0.0.0.0")
    print_message(f"Added {account.name} as an {account.role}.\nNext: {next_command}")


def change_password(context: typer.Context, account_name: NameArgument) -> None:
    """Change a password, which ends that account's logins."""
    account = open_project(context).accounts().change(account_name, password=_read_password())
    print_message(f"Changed the password of {account.name}.")


def change_role(
    context: typer.Context, account_name: NameArgument, role: Annotated[Role, typer.Argument()]
) -> None:
    """Make someone an admin or an annotator."""
    account = open_project(context).accounts().change(account_name, role=role)
    print_message(f"{account.name} is now an {account.role}.")


def remove_account(context: typer.Context, account_name: NameArgument) -> None:
    """Remove an account. Its labels stay."""
    open_project(context).accounts().remove(account_name)
    print_message(f"Removed {account_name}. Their labels stay.")


def _read_password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")


SUBCOMMANDS: dict[str, Callable[..., None]] = {
    "add": add_account,
    "password": change_password,
    "role": change_role,
    "remove": remove_account,
}
