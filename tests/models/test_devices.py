import os
import subprocess
import sys

import pytest
import torch

from foodcurate import FoodcurateError
from foodcurate.models import devices


def test_select_device_gpu_without_kernels_falls_back_to_cpu(monkeypatch, capsys):
    def fail_kernel_launch(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch, "ones", fail_kernel_launch)
    monkeypatch.setattr(devices, "_is_cuda_usable", devices._is_cuda_usable.__wrapped__)
    assert devices.select_device().type == "cpu"
    assert "no kernel image" in capsys.readouterr().err
    with pytest.raises(FoodcurateError, match="no usable cuda device"):
        devices.select_device("cuda")


def test_memory_format_on_mps_is_not_channels_last():
    assert devices.get_memory_format(torch.device("mps")) == torch.contiguous_format
    assert devices.get_memory_format(torch.device("cpu")) == torch.channels_last


@pytest.mark.slow
def test_import_on_macos_limits_faiss_and_keeps_users_thread_count():
    script = (
        "import faiss, os, sys, foodcurate.storage.vectors; sys.platform = 'darwin';"
        "import foodcurate.models.neighbours;"
        "print(faiss.omp_get_max_threads(), os.environ['OMP_NUM_THREADS'])"
    )
    environment = os.environ | {"OMP_NUM_THREADS": "6"}
    assert subprocess.check_output([sys.executable, "-c", script], env=environment, text=True) == "1 6\n"
