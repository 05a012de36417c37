"""Schedules the rounds, and aggregates their results."""

import shutil
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from random import Random

from benchmarks.kills.rounds import Round
from benchmarks.kills.scenario import COMMANDS, create_scenario, snapshot_project
from foodcurate import FoodcurateError
from foodcurate.core.progress import create_progress_bar, log_message

COMMAND_SETS = [*((name,) for name in COMMANDS), COMMANDS]
SURVIVAL_PROBABILITY = 0.2  # For a concurrent command, which must then succeed while others are killed.
MAX_FAILURES = 5


@dataclass
class KillStatistics:
    kills: Counter = field(default_factory=Counter)  # By command, and "alone" or "concurrent".
    missed_count: int = 0
    acknowledged_count: int = 0
    partial_work: Counter = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)

    def add_round(self, kill_round, kill_times, failure):
        mode = "alone" if len(kill_round.commands) == 1 else "concurrent"
        self.kills.update((name, mode) for name in kill_round.killed_commands)
        self.missed_count += len(kill_times) - len(kill_round.killed_commands)
        self.acknowledged_count += kill_round.acknowledged_count
        self.partial_work.update(kill_round.partial_work)
        if failure:
            self.failures.append(f"{kill_round.project.root}, killing {kill_times}: {failure}")
            log_message(self.failures[-1])


def run_rounds(directory, kill_count, seed, *, command_sets=COMMAND_SETS, concurrency=1):
    """Return the statistics of `kill_count` kills. `seed` fixes each one's fraction of a whole run's time."""

    def run_reference(commands):
        reference = Round(scenario, commands, directory / f"reference {' '.join(commands)}", seed)
        return reference.run_commands(commands), snapshot_project(reference.project)

    def run_round(round_number, commands, kill_times):
        kill_round = Round(scenario, commands, directory / f"round {round_number}", f"{seed} {round_number}")
        try:
            kill_round.kill_and_verify(kill_times, references[commands][1])
        except (AssertionError, FoodcurateError) as error:
            return kill_round, kill_times, repr(error)
        shutil.rmtree(kill_round.project.root.parent)
        return kill_round, kill_times, None

    statistics, pending_kill_counts, round_number = KillStatistics(), {}, 0
    with create_scenario(directory) as scenario, ThreadPoolExecutor(concurrency) as executor:
        references = dict(zip(command_sets, executor.map(run_reference, command_sets), strict=True))
        progress_bar = create_progress_bar("Killing", kill_count, unit="kill")
        while True:
            remaining_count = kill_count - statistics.kills.total() - sum(pending_kill_counts.values())
            if (
                remaining_count > 0
                and len(pending_kill_counts) < concurrency
                and len(statistics.failures) < MAX_FAILURES
            ):
                commands = command_sets[round_number % len(command_sets)]
                kill_times = _sample_kill_times(
                    Random(f"{seed} {round_number}"), references[commands][0], remaining_count
                )
                pending_kill_counts[executor.submit(run_round, round_number, commands, kill_times)] = len(
                    kill_times
                )
                round_number += 1
            elif pending_kill_counts:
                for future in wait(pending_kill_counts, return_when=FIRST_COMPLETED).done:
                    del pending_kill_counts[future]
                    statistics.add_round(*future.result())
                progress_bar.update(statistics.kills.total() - progress_bar.n)
            else:
                progress_bar.close()
                return statistics


def _sample_kill_times(random, durations, max_count):
    names = [name for name in durations if len(durations) == 1 or random.random() > SURVIVAL_PROBABILITY]
    return {name: random.random() * durations[name] for name in random.sample(names, len(names))[:max_count]}
