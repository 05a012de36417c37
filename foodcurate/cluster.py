"""Sets Ray's environment variables. Import this module before Ray, which reads them only once."""

import os
import sys
from importlib.util import find_spec

from foodcurate.core.errors import FoodcurateError

if not find_spec("ray"):
    raise FoodcurateError("A cluster needs Ray. Run `uv sync --extra ray` in the clone on every node.")

TELEMETRY_OPT_OUT_VARIABLES = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_DATA_USAGE_DISABLED": "1"}
# A Ray client that was imported without token authentication would retry its connection for ever.
RAY_WAS_IMPORTED_FIRST = "ray" in sys.modules and "RAY_AUTH_MODE" not in os.environ

os.environ.update(TELEMETRY_OPT_OUT_VARIABLES)
# Despite its name, this only stops Ray from finding its own address by a route to a public DNS server.
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
# Without a token, any host that can connect to a node can run code on it.
os.environ.setdefault("RAY_AUTH_MODE", "token")
# A node need not drain before it stops, since its tasks are retried on other nodes.
os.environ.setdefault("RAY_GRACEFUL_SHUTDOWN_DRAIN_TIMEOUT_S", "0")
# Saves one process. Training resumes from its own checkpoint, so it needs no notice of preemption.
os.environ.setdefault("RAY_TRAIN_ENABLE_PREEMPTION_WATCHER", "0")
# Under `uv run`, Ray would upload the working directory to every node and build a new environment there.
os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
