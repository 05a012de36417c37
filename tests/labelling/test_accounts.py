"""Tests of accounts and login tokens."""

import os

import pytest

from foodcurate import FoodcurateError
from tests.support import run_cli, run_cli_json

pytestmark = pytest.mark.slow


def test_accounts_after_login_store_passwords_and_tokens_only_as_hashes(empty_project):
    run_cli("-p", empty_project.root, "accounts", "add", "Lead", input="café crème\r\n")
    accounts = empty_project.accounts()
    accounts.add("second", "long enough")
    assert run_cli_json("-p", empty_project.root, "accounts") == [
        {"name": "Lead", "role": "admin"},
        {"name": "second", "role": "annotator"},
    ]
    assert accounts.log_in("lead", "long enough") is accounts.log_in("nobody", "long enough") is None
    token = accounts.log_in("lead ", "cafe\u0301 cre\u0300me")
    assert accounts.find_by_token(token).name == "Lead"
    assert not any(secret in accounts.path.read_text() for secret in (token, "long enough"))
    assert os.name == "nt" or accounts.path.stat().st_mode & 0o077 == 0

    accounts.change("lead", password="a new password")
    assert accounts.find_by_token(token) is None


@pytest.mark.parametrize(
    ("name", "password", "expected_message"),
    [
        ("LEAD", "long enough", "has an account"),
        ("new", "short", "needs 8"),
        ("a/b", "long enough", "not a valid account name"),
    ],
)
def test_add_account_invalid_name_or_password_raises(empty_project, name, password, expected_message):
    empty_project.accounts().add("lead", "long enough")
    with pytest.raises(FoodcurateError, match=expected_message):
        empty_project.accounts().add(name, password)
    assert len(empty_project.accounts().all()) == 1
