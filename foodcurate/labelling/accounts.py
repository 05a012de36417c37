"""User accounts and login tokens, stored as hashes in a file that only its owner can read."""

import hashlib
import json
import re
import secrets
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foodcurate.core.choices import Role, validate_choice
from foodcurate.core.errors import FoodcurateError
from foodcurate.core.files import write_atomic
from foodcurate.storage.workspace import Workspace

MIN_PASSWORD_LENGTH, MAX_PASSWORD_LENGTH = 8, 1_000
MAX_NAME_LENGTH = 40
TOKEN_LIFETIME_SECONDS = 30 * 24 * 3600
MAX_TOKENS_PER_ACCOUNT = 20  # The oldest token is revoked first.
SCRYPT_PARAMETERS = {"n": 2**15, "r": 8, "p": 3}  # 32 MB of memory per hash.

type AccountRecords = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Account:
    """A user name and its role."""

    name: str
    role: Role


class Accounts:
    """The accounts of a project. Names are matched case-insensitively."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self.path = workspace.project_directory / "accounts.json"

    def all(self) -> list[Account]:
        """Return every account, in order of creation."""
        return [Account(name, record["role"]) for name, record in self._read_records().items()]

    def add(self, name: str, password: str, role: Role | None = None) -> Account:
        """Create an account. `role` defaults to admin for the first account, and to annotator after it."""
        name = unicodedata.normalize("NFC", name.strip())
        if not name or len(name) > MAX_NAME_LENGTH or not name.isprintable() or re.search("[/:]", name):
            raise FoodcurateError(
                f"{name!r} is not a valid account name: "
                f"use 1 to {MAX_NAME_LENGTH} characters, without / or :."
            )
        with self._edit_records() as records:
            if _find_account_name(records, name):
                raise FoodcurateError(
                    f"{name!r} has an account already. `foodcurate accounts password` changes its password."
                )
            role = role or ("annotator" if records else "admin")
            validate_choice("The role", role, Role)
            records[name] = {"role": role, **_create_password_record(password), "logins": {}}
        return Account(name, role)

    def change(self, name: str, *, password: str | None = None, role: Role | None = None) -> Account:
        """Set the `password` or `role` of account `name`. A new password revokes its login tokens."""
        with self._edit_records() as records:
            name = _require_account_name(records, name)
            if role:
                validate_choice("The role", role, Role)
                records[name]["role"] = role
            if password is not None:
                records[name] |= {**_create_password_record(password), "logins": {}}
        return Account(name, records[name]["role"])

    def remove(self, name: str) -> None:
        """Delete the account `name` and its login tokens."""
        with self._edit_records() as records:
            del records[_require_account_name(records, name)]

    def log_in(self, name: str, password: str) -> str | None:
        """Return a new login token, or None if `name` or `password` is wrong.

        An unknown `name` is checked against a dummy record, so it takes as long as a wrong password.
        """
        records = self._read_records()
        account_name = _find_account_name(records, name)
        record: dict[str, Any] = (
            records[account_name] if account_name else {"salt": "00", "hash": "", "scrypt": SCRYPT_PARAMETERS}
        )
        password_hash = _hash_password(password, record["salt"], record["scrypt"])
        if not secrets.compare_digest(password_hash, record["hash"]):
            return None
        token = secrets.token_urlsafe(32)
        with self._edit_records() as records:
            current_record = records.get(account_name or "")
            if not current_record or current_record["hash"] != record["hash"]:
                return None
            recent_logins = dict(list(current_record["logins"].items())[1 - MAX_TOKENS_PER_ACCOUNT :])
            expiry_time = time.time() + TOKEN_LIFETIME_SECONDS
            current_record["logins"] = recent_logins | {_hash_token(token): expiry_time}
        return token

    def log_out(self, token: str) -> None:
        """Revoke `token`."""
        with self._edit_records() as records:
            for record in records.values():
                record["logins"].pop(_hash_token(token), None)

    def find_by_token(self, token: str) -> Account | None:
        """Return the account that `token` authenticates, or None if it is unknown or has expired."""
        token_hash = _hash_token(token)
        for name, record in self._read_records().items():
            if record["logins"].get(token_hash, 0) > time.time():
                return Account(name, record["role"])
        return None

    def copy_to(self, directory: Path) -> None:
        """Copy the accounts to `directory` without tokens, so that a restore reactivates no revoked one."""
        target_path = directory / self.path.name
        if records := self._read_records():
            _write_records(target_path, {name: record | {"logins": {}} for name, record in records.items()})
        else:
            target_path.unlink(missing_ok=True)

    def _read_records(self) -> AccountRecords:
        try:
            return dict(json.loads(self.path.read_bytes()))
        except FileNotFoundError:
            return {}
        except ValueError as error:
            raise FoodcurateError(
                f"{self.path} is damaged. Restore it from a backup, or delete it and add the accounts again."
            ) from error

    @contextmanager
    def _edit_records(self) -> Iterator[AccountRecords]:
        with self._workspace.acquire_lock("change of accounts", quiet=True):
            yield (records := self._read_records())
            _write_records(self.path, records)


def _write_records(path: Path, records: AccountRecords) -> None:
    write_atomic(path, json.dumps(records, indent=1).encode(), private=True)


def _find_account_name(records: AccountRecords, raw_name: str) -> str | None:
    key = unicodedata.normalize("NFC", raw_name.strip()).casefold()
    return next((name for name in records if name.casefold() == key), None)


def _require_account_name(records: AccountRecords, raw_name: str) -> str:
    if not (name := _find_account_name(records, raw_name)):
        raise FoodcurateError(f"There is no account {raw_name!r}. `foodcurate accounts` lists them.")
    return name


def _create_password_record(password: str) -> dict[str, Any]:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise FoodcurateError(
            f"A password needs {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH:,} characters."
        )
    salt = secrets.token_hex(16)
    password_hash = _hash_password(password, salt, SCRYPT_PARAMETERS)
    return {"scrypt": SCRYPT_PARAMETERS, "salt": salt, "hash": password_hash}


def _hash_password(password: str, salt: str, scrypt_parameters: dict[str, int]) -> str:
    password_bytes = unicodedata.normalize("NFKC", password).encode(errors="replace")
    return hashlib.scrypt(password_bytes, salt=bytes.fromhex(salt), maxmem=2**27, **scrypt_parameters).hex()


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
