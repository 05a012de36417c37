"""The entry point: its imports, and signals and memory errors in it and in catalog queries."""

import os
import signal
import subprocess
import sys
import threading

import pytest

from foodcurate.cli import main as main_module


@pytest.mark.slow
def test_query_on_sigint_raises_keyboard_interrupt_and_rolls_back(empty_project):
    with pytest.raises(KeyboardInterrupt) as error_info, empty_project.workspace.write() as catalog:
        catalog.execute("INSERT INTO marks VALUES ('interrupted', '1')")
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        catalog.execute("SELECT sleep_ms(500)")
    assert str(error_info.value.__context__) == "Query interrupted"
    with empty_project.workspace.read() as catalog:
        assert catalog.fetch_value("SELECT count(*) FROM marks WHERE name = 'interrupted'") == 0


def test_main_on_sigterm_completes_clean_up_despite_second_signal(monkeypatch):
    events = []

    def run_command(**_):
        try:
            signal.raise_signal(signal.SIGTERM)
            events.append("continued")
        finally:
            signal.raise_signal(signal.SIGTERM)
            events.append("cleaned up")

    monkeypatch.setattr(main_module, "app", run_command)
    with pytest.raises(SystemExit) as error_info:
        main_module.main()
    assert (error_info.value.code, events) == (143, ["cleaned up"])


def test_main_on_memory_error_prints_one_line(monkeypatch, capsys):
    monkeypatch.setattr(main_module, "app", lambda **_: bytearray(2**60))
    with pytest.raises(SystemExit) as error_info:
        main_module.main()
    (line,) = capsys.readouterr().err.splitlines()
    assert error_info.value.code == 1
    assert line.startswith("Error: Out of memory.")


def test_help_option_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "foodcurate", "--help"]
    import_log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    modules = {line.rpartition("|")[2].strip() for line in import_log.splitlines()}
    assert "typer" in modules
    assert not modules & {"PIL", "duckdb", "gradio", "numpy", "pyarrow", "pydantic", "scrapy", "torch"}
