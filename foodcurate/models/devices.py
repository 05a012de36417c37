"""Device selection, mixed precision and memory handling for PyTorch."""

import ctypes
import platform
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from foodcurate.core.errors import FoodcurateError
from foodcurate.core.progress import log_message
from foodcurate.models.hub import format_error_cause

type BatchMethod[Encoder] = Callable[[Encoder, NDArray[Any]], NDArray[Any]]

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_MMAP_MAX = -1, -3, -4  # From glibc's malloc.h.


def select_device(device_name: str = "auto") -> torch.device:
    """Return the device `device_name`. For "auto", return the first available of CUDA, MPS and the CPU."""
    if device_name == "cpu":
        return torch.device("cpu")
    availability = {"cuda": _is_cuda_usable(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if device_name == "auto":
        return torch.device(next(name for name, is_available in availability.items() if is_available))
    if not availability[device_name]:
        raise FoodcurateError(
            f'PyTorch finds no usable {device_name} device here. Set train.device to "auto".'
        )
    return torch.device(device_name)


@cache
def _is_cuda_usable() -> bool:
    """PyTorch also reports a GPU as available if it is too old or too new for the kernels in this build."""
    if not torch.cuda.is_available():
        return False
    try:
        with translate_oom_error():
            torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        log_message(
            f"Using the CPU, since this build of PyTorch cannot run on the GPU: {format_error_cause(error)}"
        )
        return False
    return True


def get_memory_format(device: torch.device) -> torch.memory_format:
    """Return the layout for images and convolutions on `device`. Channels-last has known faults on MPS."""
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def get_autocast_dtype(device: torch.device, *, dense: bool = False) -> torch.dtype | None:
    """Return the 16-bit dtype to train in on `device`, or None for float32.

    On a CPU, bfloat16 speeds up `dense` convolutions and slows down depthwise ones.
    """
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    is_faster = dense and device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
    return torch.bfloat16 if is_faster else None


def enable_mixed_precision(device: torch.device, *, dense: bool = False) -> AbstractContextManager[object]:
    """Return a context that autocasts to `get_autocast_dtype(device, dense=dense)`, if there is one."""
    dtype = get_autocast_dtype(device, dense=dense)
    return torch.autocast(device.type, dtype) if dtype else nullcontext()


def count_weight_bytes(network: torch.nn.Module) -> int:
    """Return the size of the parameters and buffers of `network`."""
    return sum(tensor.nbytes for tensor in network.state_dict().values())


@contextmanager
def translate_oom_error() -> Iterator[None]:
    """Turn a GPU out-of-memory error into a `FoodcurateError` that gives the remedies."""
    try:
        yield
    except RuntimeError as error:
        if not _is_oom_error(error):
            raise
        raise FoodcurateError(
            "The GPU ran out of memory. Finished work is kept. Close what else uses it and run this again, "
            'or choose a smaller model, or set train.device to "cpu". '
            "An empty CUDA_VISIBLE_DEVICES keeps embedding off the GPU too."
        ) from error


def retry_with_smaller_batch[Encoder](method: BatchMethod[Encoder]) -> BatchMethod[Encoder]:
    """Decorate `method`, which maps rows to rows, so that a batch too large for the GPU is split in two."""

    @translate_oom_error()
    def encode_with_retry(encoder: Encoder, batch: NDArray[Any]) -> NDArray[Any]:
        try:
            return method(encoder, batch)
        except RuntimeError as error:
            if len(batch) == 1 or not _is_oom_error(error):
                raise
        # Outside the handler, since the traceback's frames keep the failed batch's tensors allocated.
        return np.concatenate([encode_with_retry(encoder, half) for half in np.array_split(batch, 2)])

    return encode_with_retry


def _is_oom_error(error: RuntimeError) -> bool:
    """Only CUDA's allocator has an exception class for it. The driver, cuBLAS, cuDNN and MPS use text."""
    return isinstance(error, torch.OutOfMemoryError) or bool(
        re.search("out of memory|ALLOC_FAILED", str(error))
    )


@contextmanager
def retain_freed_memory() -> Iterator[None]:
    """Stop glibc from returning large tensors to the kernel, which would page-fault them in on each step."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(M_MMAP_MAX, 0)
    libc.mallopt(M_TRIM_THRESHOLD, -1)
    try:
        yield
    finally:
        # The values to which glibc's dynamic thresholds converge.
        for option, value in ((M_MMAP_MAX, 65_536), (M_MMAP_THRESHOLD, 2**25), (M_TRIM_THRESHOLD, 2**26)):
            libc.mallopt(option, value)
        libc.malloc_trim(0)
