"""Embedding and training on a local Ray cluster, and the errors of connecting to one."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress

import numpy as np
import psutil
import pytest

from foodcurate import FoodcurateError
from foodcurate.storage.vectors import VectorFile
from foodcurate.training.history import count_completed_epochs, read_history
from tests.support import SMALL_EMBEDDER, edit_config, run_cli

pytestmark = pytest.mark.slow


def wait_until(condition, command_process):
    """Return the first truthy value of `condition()`. Fail if `command_process` exits before that."""
    deadline = time.monotonic() + 300
    while not (value := condition()):
        assert command_process.poll() is None, command_process.communicate()
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return value


def wait_for_result(command_process):
    """Return the parsed JSON output and the standard error of `command_process`, which must succeed."""
    try:
        stdout, stderr = command_process.communicate(timeout=400)
    finally:
        command_process.kill()
    assert command_process.returncode == 0, stderr
    return json.loads(stdout), stderr


def filter_by_command_line(processes, substring):
    matches = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            if substring in " ".join(process.cmdline()):
                matches.append(process)
    return matches


def collect_socket_ips(processes):
    """Return the local and remote IP addresses of every socket of `processes`."""
    endpoints = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            for connection in process.net_connections():
                endpoints += filter(None, (connection.laddr, connection.raddr))
    return {endpoint.ip.removeprefix("::ffff:") for endpoint in endpoints}


def curate_in_subprocess(cluster, project, preamble):
    script = f"{preamble}\nfoodcurate.Project({str(project.root)!r}).curate(cluster={cluster.address!r})"
    command = [sys.executable, "-c", script]
    return subprocess.run(command, env=cluster.environment, capture_output=True, text=True, timeout=300)


def test_node_on_loopback_starts_no_dashboard_and_uses_no_other_address(cluster):
    processes = cluster.list_processes()
    assert len(filter_by_command_line(processes, "--raylet_socket_name")) == 2
    assert not filter_by_command_line(processes, "dashboard.py")
    assert collect_socket_ips(processes) == {"127.0.0.1"}


def test_connect_with_wrong_token_is_rejected(cluster, empty_project):
    environment = cluster.environment | {"RAY_AUTH_TOKEN": "of another cluster"}
    arguments = ["-p", empty_project.root, "curate", "--cluster", cluster.address]
    assert "lacks the token" in run_cli(*arguments, env=environment, expect_success=False).stderr


def test_curate_with_killed_worker_matches_local_vectors(cluster, labelled_project):
    vector_file = VectorFile(labelled_project.workspace, SMALL_EMBEDDER)
    local_vectors = np.array(vector_file.read_vectors(), np.float32)
    shutil.rmtree(vector_file.directory)
    command_process = cluster.start_command(labelled_project, "curate")
    workers = wait_until(
        lambda: filter_by_command_line(cluster.list_processes(), "ray::Map(encode_block)"), command_process
    )
    workers[0].kill()
    result, _ = wait_for_result(command_process)
    assert result["embedded"] == len(local_vectors) == 42
    np.testing.assert_allclose(vector_file.read_vectors(), local_vectors, atol=1e-3)


def test_curate_with_worker_error_prints_its_message(cluster, labelled_project):
    edit_config(labelled_project, SMALL_EMBEDDER, "timm/no_such_network")
    arguments = ["-p", labelled_project.root, "curate", "--cluster", cluster.address]
    process = run_cli(*arguments, env=cluster.environment, expect_success=False)
    assert process.stderr.splitlines()[-1].startswith("Error: Cannot load the model 'timm/no_such_network'")


def test_curate_with_worker_error_stops_ray_threads_before_shutdown(cluster, labelled_project):
    """A remaining thread crashes the process only intermittently, so the test inspects the threads."""
    edit_config(labelled_project, SMALL_EMBEDDER, "timm/no_such_network")
    shutdown_spy = "ray.shutdown = lambda shutdown=ray.shutdown: (print(threading.enumerate()), shutdown())"
    preamble = f"import threading, foodcurate.cluster, ray\n{shutdown_spy}"
    process = curate_in_subprocess(cluster, labelled_project, preamble)
    assert "Cannot load the model" in process.stderr
    assert "MainThread" in process.stdout
    assert "StreamingExecutor" not in process.stdout
    assert "iter_threaded" not in process.stdout


def test_connect_after_importing_ray_first_explains_import_order(cluster, empty_project):
    process = curate_in_subprocess(cluster, empty_project, "import ray, foodcurate")
    assert "above `import ray`" in process.stderr


def test_retrain_with_killed_node_resumes_from_last_epoch(cluster, labelled_project):
    model_directory = labelled_project.workspace.get_model_directory(1)
    command_process = cluster.start_command(labelled_project, "retrain", "--epochs=2")
    wait_until(lambda: count_completed_epochs(model_directory), command_process)
    first_epoch = read_history(model_directory).epochs[0]
    for node in cluster.nodes:
        assert filter_by_command_line(node.children(recursive=True), "ray::RayTrainWorker")
    processes = [*cluster.list_processes(), psutil.Process(command_process.pid)]
    assert collect_socket_ips(processes) == {"127.0.0.1"}

    cluster.kill_node(cluster.nodes[1])
    result, stderr = wait_for_result(command_process)
    assert "Going on from epoch 2" in stderr
    assert (result["promoted"], result["trained_on"]) == (True, 36)
    assert result["test"]["classifier"]["accuracy"] == 1
    assert read_history(model_directory).epochs[0] == first_epoch
    assert count_completed_epochs(model_directory) == 2


def test_connect_to_unreachable_address_names_it(empty_project, unreachable_address):
    process = run_cli("node", unreachable_address, expect_success=False)
    assert f"No cluster answers at {unreachable_address}" in process.stderr
    for method in (empty_project.curate, empty_project.watch):
        with pytest.raises(FoodcurateError, match="No cluster answers"):
            method(cluster=unreachable_address)


@pytest.mark.parametrize("address", ["", "auto", "127.0.0.1", "127.0.0.1:port", "ray://127.0.0.1:10001"])
def test_connect_to_malformed_address_raises(empty_project, address):
    with pytest.raises(FoodcurateError, match="HOST:PORT"):
        empty_project.curate(cluster=address)


def test_retrain_without_ray_prints_install_command(empty_project, unreachable_address):
    script = "import sys; sys.modules['ray'] = None; from foodcurate.cli.main import main; main()"
    arguments = ["-p", empty_project.root, "retrain", "--cluster", unreachable_address]
    process = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, encoding="utf-8"
    )
    expected_error = "Error: A cluster needs Ray. Run `uv sync --extra ray` in the clone on every node.\n"
    assert process.stderr == expected_error
