"""Crash safety of commands that are killed."""

import pytest

from benchmarks.kills.harness import run_rounds
from benchmarks.kills.scenario import COMMANDS

pytestmark = pytest.mark.slow


def test_concurrent_commands_when_killed_lose_no_acknowledged_data(tmp_path):
    # With this seed, all six commands are killed in one round.
    statistics = run_rounds(tmp_path, kill_count=6, seed=36, command_sets=[COMMANDS])
    assert (statistics.failures, statistics.kills.total()) == ([], 6)
    assert statistics.acknowledged_count
