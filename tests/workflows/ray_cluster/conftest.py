"""A real Ray cluster on the loopback interface, started with `foodcurate node`."""

import os
import secrets
import socket
import subprocess
import tempfile
from contextlib import suppress

import psutil
import pytest

from tests.support import COMMAND


def find_free_address():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"127.0.0.1:{listener.getsockname()[1]}"


class LocalCluster:
    """Starts and kills node processes, which keep Ray's files in `temporary_directory`."""

    def __init__(self, temporary_directory):
        self.address = find_free_address()
        self.nodes = []
        self.environment = os.environ | {
            "HF_HUB_OFFLINE": "1",  # The fixtures cached the model, so only Ray could contact another host.
            "RAY_TMPDIR": temporary_directory,
            "RAY_AUTH_TOKEN": secrets.token_hex(),
            "RAY_worker_niceness": "0",  # At a lower priority, workers get no CPU time on a busy machine.
            "RAY_health_check_initial_delay_ms": "0",
            "RAY_health_check_period_ms": "200",
        }

    def add_node(self, *options):
        node = psutil.Popen(
            [*COMMAND, "node", self.address, "--cpus=1", *options],
            env=self.environment,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self.nodes.append(node)
        stderr_lines = []
        for line in node.stderr:
            if "is a node" in line:
                return
            stderr_lines.append(line)
        pytest.fail("".join(stderr_lines))

    def start_command(self, project, *arguments):
        return subprocess.Popen(
            [*COMMAND, "-p", project.root, *arguments, "--cluster", self.address, "--json"],
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )

    def list_processes(self):
        return [process for node in self.nodes for process in node.children(recursive=True)]

    def kill_node(self, node):
        """Kill `node` and all its child processes, with no graceful shutdown."""
        self.nodes.remove(node)
        for process in [*node.children(recursive=True), node] if node.poll() is None else []:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        node.communicate()


@pytest.fixture(scope="module")
def running_cluster():
    # pytest's temporary directories exceed the length limit of a Unix socket's path.
    with tempfile.TemporaryDirectory() as temporary_directory:
        cluster = LocalCluster(temporary_directory)
        try:
            cluster.add_node("--head")
            yield cluster
        finally:
            for node in cluster.nodes[::-1]:
                cluster.kill_node(node)


@pytest.fixture
def cluster(running_cluster):
    """A cluster of two nodes, with one core each."""
    if len(running_cluster.nodes) < 2:
        running_cluster.add_node()
    return running_cluster


@pytest.fixture
def unreachable_address():
    """A loopback address whose port is bound but not listening."""
    with socket.socket() as bound_socket:
        bound_socket.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{bound_socket.getsockname()[1]}"
