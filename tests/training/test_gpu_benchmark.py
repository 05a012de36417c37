import subprocess
import sys

import pytest

from tests.support import REPOSITORY

pytestmark = pytest.mark.slow

# An entry of None in sys.modules makes its import fail, as on a host that lacks the library.
BARE_HOST_SCRIPT = """
import runpy, sys
sys.modules.update(dict.fromkeys(["duckdb", "faiss", "pydantic", "pillow_heif", "platformdirs", "tomlkit"]))
sys.argv = ["gpu", "--tiny", "--photos", "16", "--epochs", "1"]
runpy.run_module("benchmarks.gpu", run_name="__main__")
"""


def test_gpu_benchmark_without_project_libraries_agrees_with_reference():
    output = subprocess.check_output([sys.executable, "-c", BARE_HOST_SCRIPT], cwd=REPOSITORY, text=True)
    agreement_lines = [line for line in output.splitlines() if "the CPU's" in line]
    assert [line.endswith("met)") for line in agreement_lines] == [True] * 4
    assert output.count("speed ratio") == 4
