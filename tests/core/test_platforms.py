"""Windows and macOS behaviour that can be simulated on any platform."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from foodcurate import Project
from foodcurate.core import files
from foodcurate.storage.vectors import VectorFile
from tests.support import SMALL_EMBEDDER, run_cli


def start_python(script, **options):
    command = [sys.executable, "-u", "-c", script]
    return subprocess.Popen(command, stdout=subprocess.PIPE, encoding="utf-8", **options)


@pytest.mark.slow
def test_cli_piped_output_with_legacy_code_page_is_utf8(tmp_path):
    project = Project.init(tmp_path, ["डोसा", "idli"], embedder=SMALL_EMBEDDER)
    assert (
        "डोसा"
        in run_cli("-p", project.root, "status", env=os.environ | {"PYTHONIOENCODING": "cp1252"}).stdout
    )


def test_parent_exit_callback_pipe_closed_runs_without_blocking_stdin():
    script = (
        "import os, sys, time; from foodcurate.core.child_process import register_parent_exit_callback;"
        "register_parent_exit_callback(lambda: os._exit(7)); print(len(sys.stdin.read())); time.sleep(60)"
    )
    with start_python(script, stdin=subprocess.PIPE) as child:
        assert (child.stdout.readline(), child.poll()) == ("0\n", None)
    assert child.returncode == 7


@pytest.mark.parametrize(
    ("platform", "expected"), [("darwin", "TRUE None"), ("win32", "TRUE None"), ("linux", "None None")]
)
def test_import_on_each_platform_sets_openmp_variables(platform, expected):
    variable_names = ("KMP_DUPLICATE_LIB_OK", "OMP_NUM_THREADS")
    script = (
        f"import os, sys, foodcurate, importlib; [os.environ.pop(name, 0) for name in {variable_names}];"
        f"sys.platform = {platform!r}; importlib.reload(foodcurate);"
        f"print(*map(os.environ.get, {variable_names}))"
    )
    assert start_python(script).communicate()[0].strip() == expected


def test_write_atomic_target_temporarily_open_retries(tmp_path, monkeypatch):
    pending_errors, original_replace = [PermissionError(13, "Access is denied")] * 2, Path.replace

    def replace_or_raise(source, target):
        if pending_errors:
            raise pending_errors.pop()
        return original_replace(source, target)

    monkeypatch.setattr(files, "MOVE_TIMEOUT_SECONDS", 30)
    monkeypatch.setattr(Path, "replace", replace_or_raise)
    files.write_atomic(tmp_path / "settings", b"new")
    assert ((tmp_path / "settings").read_bytes(), pending_errors) == (b"new", [])


def test_erase_vectors_trailing_bytes_preserves_file_size(empty_project):
    vector_file = VectorFile(empty_project.workspace, "any")
    vector_file.write_vectors(0, np.ones((2, 4)))
    with vector_file.path.open("ab") as stream:
        stream.write(b"partial record")
    vector_file.erase_vectors([0])
    assert vector_file.path.read_bytes() == bytes(8) + np.ones(4, np.float16).tobytes() + bytes(14)
