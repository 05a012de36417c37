"""Runs a Ray node that contacts no host outside its cluster."""

import os
import socket
import sys
import time
from typing import Any

import psutil
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.node import Node
from ray._private.parameter import RayParams

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.progress import log_message
from foodcurate.workflows.ray_cluster.address import parse_address, probe_head_node
from foodcurate.workflows.ray_cluster.connection import translate_connection_errors


class _NodeWithoutApiServer(Node):  # type: ignore[misc]
    def start_api_server(self, **_: Any) -> None:
        """Do nothing. Even with the dashboard and telemetry off, it queries cloud metadata and reports."""


def run_node(address: str, *, is_head: bool, cpu_count: int | None) -> None:
    """Offer `cpu_count` cores to the cluster at `address` until interrupted. With `is_head`, listen there."""
    node_ip = _resolve_listen_ip(address) if is_head else probe_head_node(address)
    for interface_name, interface_addresses in psutil.net_if_addrs().items():
        if any(interface_address.address == node_ip for interface_address in interface_addresses):
            # Gloo would use the host name's address, which other nodes often cannot reach.
            os.environ.setdefault("GLOO_SOCKET_IFNAME", interface_name)
    gcs_options = {"gcs_server_port": parse_address(address)[1]} if is_head else {"gcs_address": address}
    ray_parameters = RayParams(
        node_ip_address=node_ip,
        num_cpus=cpu_count,
        num_gpus=0 if sys.platform == "darwin" else None,  # Ray Train cannot use Apple's GPUs.
        resources={"TPU": 0},  # Ray would query a metadata server about any TPU that it detects.
        no_monitor=True,
        include_log_monitor=False,
        node_manager_port=0,
        min_worker_port=0,
        max_worker_port=0,
        **gcs_options,
    )
    with translate_connection_errors(address):
        ensure_token_if_auth_enabled(create_token_if_missing=is_head)
        node = _NodeWithoutApiServer(ray_parameters, head=is_head)
    try:
        log_message(f"This machine is a node of the cluster at {address}. Ctrl-C stops it.")
        while node.remaining_processes_alive():
            time.sleep(1)
        raise FoodcurateError(f"This node has stopped. Its logs are in {node.get_logs_dir_path()}.")
    finally:
        node.kill_all_processes(check_alive=False, allow_graceful=True)


def _resolve_listen_ip(address: str) -> str:
    """Return the IP address of `address`, after checking that this machine can listen on its port."""
    try:
        family, *_, socket_address = socket.getaddrinfo(*parse_address(address), type=socket.SOCK_STREAM)[0]
        with socket.create_server(socket_address, family=family):
            return str(socket_address[0])
    except OSError as error:
        raise FoodcurateError(
            f"Cannot listen at {address}: {error.strerror}. Give this machine's address, and a free port."
        ) from error
