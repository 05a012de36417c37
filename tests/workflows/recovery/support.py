"""Helpers for the recovery tests."""

import ctypes
import os
from contextlib import contextmanager

CAP_DAC_OVERRIDE, CAPABILITY_VERSION = 1 << 1, 0x20080522  # From linux/capability.h.


def read_durable_state(project):
    """Return the data that no fault may change: each photo's origins, split and label, and the label log."""
    rows = {row["id"]: (row["origins"], row["split"], row["label"]) for row in project.list()}
    return rows, project.label_history()


def list_training_ids(project):
    """Return the ids of the photos in the train split of `project`."""
    return [row["id"] for row in project.list() if row["split"] == "train"]


def corrupt_file(path):
    """Flip one bit near the end of `path`, which leaves a JPEG decodable."""
    data = bytearray(path.read_bytes())
    data[-20] ^= 1
    path.write_bytes(data)


@contextmanager
def make_read_only(directory):
    """Remove write permission from everything in `directory` for the duration of the block."""
    modes = {path: path.stat().st_mode for path in (directory, *directory.rglob("*"))}
    for path, mode in modes.items():
        path.chmod(mode & ~0o222)
    try:
        with _drop_dac_override():
            yield
    finally:
        for path, mode in modes.items():
            path.chmod(mode)


@contextmanager
def _drop_dac_override():
    """Drop this thread's CAP_DAC_OVERRIDE, with which the root user ignores file permissions."""
    if os.geteuid():
        yield
        return
    libc = ctypes.CDLL(None)
    header, capability_sets = (ctypes.c_uint32 * 2)(CAPABILITY_VERSION), (ctypes.c_uint32 * 6)()
    assert libc.capget(header, capability_sets) == 0
    effective_set = capability_sets[0]
    capability_sets[0] = effective_set & ~CAP_DAC_OVERRIDE
    assert libc.capset(header, capability_sets) == 0
    try:
        yield
    finally:
        capability_sets[0] = effective_set
        assert libc.capset(header, capability_sets) == 0
