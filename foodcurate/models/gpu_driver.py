"""Rules out a GPU without importing PyTorch, which takes seconds."""

import ctypes
import sys
from pathlib import Path

CUDA_DRIVER_LIBRARY = "libcuda.so.1"
ROCM_DEVICE_FILE = Path("/dev/kfd")


def may_have_gpu() -> bool:
    """Return False on Linux with neither a CUDA nor a ROCm driver. Otherwise `select_device` decides."""
    if sys.platform != "linux" or ROCM_DEVICE_FILE.exists():
        return True
    try:
        ctypes.CDLL(CUDA_DRIVER_LIBRARY)
    except OSError:
        return False
    return True
