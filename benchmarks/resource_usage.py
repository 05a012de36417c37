"""Measures wall time, CPU time and peak memory. As a script, it measures the command in its arguments.

A child's peak memory starts at its parent's size, so this small process is run between the two.
"""

import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

MAX_MEGABYTES = round(6e9 / 2**20)  # The target at a million photos.


class ResourceUsage(NamedTuple):
    """Wall time, CPU time and peak resident memory."""

    seconds: float
    cpu_seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.cpu_seconds:.2f} processor s, {self.megabytes:,.0f} MB"


def measure_call(function, scopes=(resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)):
    """Return the usage of calling `function`. The peak memory is that of `scopes[0]` since it started."""

    def read_cpu_seconds():
        return sum(usage.ru_utime + usage.ru_stime for usage in map(resource.getrusage, scopes))

    start_time, start_cpu_seconds = time.perf_counter(), read_cpu_seconds()
    function()
    megabytes = resource.getrusage(scopes[0]).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return ResourceUsage(time.perf_counter() - start_time, read_cpu_seconds() - start_cpu_seconds, megabytes)


def measure_command(*command):
    """Return the usage of running `command`, and the last lines of its output."""
    result = subprocess.run([sys.executable, __file__, *map(str, command)], capture_output=True, text=True)
    if result.returncode:
        raise SystemExit(f"{command} failed:\n{result.stderr[-2000:]}")
    *output_lines, usage_json = result.stdout.splitlines()
    return ResourceUsage(*json.loads(usage_json)), output_lines


def measure_process(pid):
    """Return the CPU seconds and peak megabytes of the running process `pid`. Linux only."""
    clock_ticks = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:15]
    peak_kilobytes = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return sum(map(int, clock_ticks)) / 100, int(peak_kilobytes) / 2**10


def _run_and_print_tail(command):
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        tail = b""
        while chunk := process.stdout.read(2**20):
            tail = (tail + chunk)[-10_000:]
    if process.returncode:
        raise SystemExit(process.returncode)
    print(tail.decode(errors="replace").rstrip())


if __name__ == "__main__":
    print(json.dumps(measure_call(lambda: _run_and_print_tail(sys.argv[1:]), [resource.RUSAGE_CHILDREN])))
