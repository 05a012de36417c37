"""Usage: python -m benchmarks.kills [--kills 200] [--seed 0] [--at-once 1]"""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.kills.harness import run_rounds
from benchmarks.kills.scenario import COMMANDS
from benchmarks.reporting import report_metric

parser = argparse.ArgumentParser()
parser.add_argument("--kills", type=int, default=200)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--at-once", type=int, default=1, help="Concurrent rounds, each in its own project.")
options = parser.parse_args()

directory = Path(tempfile.mkdtemp(prefix="foodcurate-kills-"))
statistics = run_rounds(directory, options.kills, options.seed, concurrency=options.at_once)
for name in COMMANDS:
    print(
        f"{name}: {statistics.kills[name, 'alone']} alone, {statistics.kills[name, 'concurrent']} concurrent"
    )
print(f"Commands that exited before their kill time, and do not count: {statistics.missed_count}")
print(f"Saves and uploads that the app acknowledged: {statistics.acknowledged_count}")
print(f"Rounds whose kills left partial work: {dict(statistics.partial_work)}")
report_metric("Kills", statistics.kills.total(), at_least=200)
report_metric("Rounds that failed", len(statistics.failures), at_most=0)
if statistics.failures:
    raise SystemExit(f"Their projects and logs are in {directory}.")
shutil.rmtree(directory)
