"""Times downloading, decoding, thumbnailing and recording a list of photos, against img2dataset.

Usage: python -m benchmarks.download IMG2DATASET_VENV

Requires nginx. img2dataset pins older libraries, so it needs a separate virtual environment:
python -m venv IMG2DATASET_VENV && IMG2DATASET_VENV/bin/pip install img2dataset
"""

import argparse
import os
import resource
import shutil
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from benchmarks.common import DATA_DIRECTORY, list_photo_files, report_metric
from foodcurate import Project
from foodcurate.core.parallel import CPU_COUNT

NGINX_CONFIG_TEMPLATE = """
daemon off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off; log_not_found off; sendfile on; default_type image/jpeg;
    client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
    server {{ listen 127.0.0.1:{port}; root www; }}
}}
"""
TOOL_ENVIRONMENT = {
    # No update checks or telemetry.
    "NO_ALBUMENTATIONS_UPDATE": "1",
    "WANDB_MODE": "disabled",
    "WANDB_ERROR_REPORTING": "false",
    # The warm-up round writes both tools' bytecode, as pip would.
    "PYTHONDONTWRITEBYTECODE": "",
}
WARM_UP_PHOTO_COUNT = 20


@contextmanager
def run_nginx(directory):
    """Serve `directory`/www on a free loopback port, and yield the base URL."""
    with socket.create_server(("127.0.0.1", 0)) as probe_socket:
        port = probe_socket.getsockname()[1]
    (directory / "nginx.conf").write_text(NGINX_CONFIG_TEMPLATE.format(port=port))
    directory.chmod(0o755)  # Its worker processes may run as another user.
    executable = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([executable, "-p", directory, "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            while server.poll() is None and not (directory / "nginx.pid").exists():
                time.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            server.terminate()


def write_unique_photos(source_directory, output_directory, photo_count):
    """Write `photo_count` files by cycling through `source_directory`, and return their total bytes.

    Trailing bytes make each file unique, so that none is skipped as a duplicate.
    """
    photos = [path.read_bytes() for path in list_photo_files(source_directory)]
    output_directory.mkdir()
    return sum(
        (output_directory / f"{index}.jpg").write_bytes(photos[index % len(photos)] + b"%d" % index)
        for index in range(photo_count)
    )


def time_foodcurate(list_path, output_directory, photo_count):
    """Return the wall-clock and CPU seconds that foodcurate takes to download `list_path`."""
    Project.init(output_directory, "dosa,idli")
    arguments = ["-p", output_directory, "crawl", "--source=urls", "--delay=0", "--url", list_path]
    timings = time_command([sys.executable, "-m", "foodcurate", *arguments])
    thumbnail_count = len(list(output_directory.glob("thumbnails/*/*.jpg")))
    assert thumbnail_count == Project(output_directory).status().photos == photo_count
    return timings


def time_img2dataset(venv_directory, list_path, output_directory, photo_count):
    """Return the wall-clock and CPU seconds that img2dataset takes to download `list_path`."""
    options = {
        "url_list": list_path,
        "output_folder": output_directory,
        "processes_count": CPU_COUNT,
        "thread_count": 16,
        "number_sample_per_shard": -(-photo_count // CPU_COUNT),  # One shard would use only one process.
        "image_size": 256,
        "resize_mode": "keep_ratio",
        "resize_only_if_bigger": True,
        "encode_quality": 88,
    }
    arguments = [f"--{name}={value}" for name, value in options.items()]
    timings = time_command([venv_directory / "bin" / "img2dataset", *arguments])
    assert len(list(output_directory.glob("*/*.jpg"))) == photo_count
    return timings


def time_command(command):
    """Run `command`, and return its wall-clock and CPU seconds, process start-up included."""
    os.sync()
    start_cpu_seconds, start_time = get_child_cpu_seconds(), time.perf_counter()
    process = subprocess.run(command, env=os.environ | TOOL_ENVIRONMENT, capture_output=True, text=True)
    if process.returncode:
        raise SystemExit(process.stderr)
    return time.perf_counter() - start_time, get_child_cpu_seconds() - start_cpu_seconds


def get_child_cpu_seconds():
    """Return the user and system CPU seconds of all terminated child processes."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("venv", type=Path)
    parser.add_argument("--photos", type=Path, default=DATA_DIRECTORY / "raw_crawl")
    parser.add_argument("--count", type=int, default=2_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    timers = {"foodcurate": time_foodcurate, "img2dataset": partial(time_img2dataset, arguments.venv)}
    durations = {tool_name: [] for tool_name in timers}
    with tempfile.TemporaryDirectory() as directory_name, run_nginx(Path(directory_name)) as base_url:
        directory = Path(directory_name)
        list_path, output_directory = directory / "urls.txt", directory / "output"
        byte_count = write_unique_photos(arguments.photos, directory / "www", arguments.count)
        print(f"{arguments.count:,} photos, {byte_count / 1e6:.0f} MB, {CPU_COUNT} cores")
        for round_index, photo_count in enumerate(
            [WARM_UP_PHOTO_COUNT] + [arguments.count] * arguments.rounds
        ):
            list_path.write_text("".join(f"{base_url}/{index}.jpg\n" for index in range(photo_count)))
            for tool_name, time_tool in timers.items():
                seconds, cpu_seconds = time_tool(list_path, output_directory, photo_count)
                shutil.rmtree(output_directory)
                if round_index:  # Round 0 is the warm-up.
                    durations[tool_name].append(seconds)
                    print(
                        f"{tool_name}: {seconds:.1f} s, {photo_count / seconds:.0f} photos/s, "
                        f"{cpu_seconds:.1f} CPU s",
                        flush=True,
                    )
    speedup = statistics.median(durations["img2dataset"]) / statistics.median(durations["foodcurate"])
    report_metric("Times as fast as img2dataset", speedup, at_least=1.5)


if __name__ == "__main__":
    main()
