"""Data-parallel training in the processes that torchrun or Ray started."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import distributed, nn


@dataclass(frozen=True)
class DistributedContext:
    """This process's device and rank. The defaults describe training in one process."""

    device: torch.device
    rank: int = 0
    world_size: int = 1
    local_world_size: int = 1

    @property
    def is_primary(self) -> bool:
        """Whether this is rank 0, which alone writes files."""
        return self.rank == 0

    def select_shard(self, item_count: int) -> Sequence[int]:
        """Return the indices below `item_count` that this process trains on. There is at least one."""
        return range(self.rank, item_count, self.world_size) or [self.rank % item_count]

    def wrap_module(self, module: nn.Module) -> nn.Module:
        """Return `module` with rank 0's weights in every process, and with gradients averaged across them."""
        return nn.parallel.DistributedDataParallel(module) if self.world_size > 1 else module

    def broadcast_scalar(self, value: float) -> float:
        """Return rank 0's `value`, as float32."""
        tensor = torch.tensor([value], dtype=torch.float32, device=self.device)
        if self.world_size > 1:
            distributed.broadcast(tensor, src=0)
        return tensor.item()


@contextmanager
def join_torchrun_group(device: torch.device) -> Iterator[DistributedContext]:
    """Yield the context that torchrun's environment gives this process on `device`, or a lone one."""
    if (world_size := int(os.environ.get("WORLD_SIZE", "1"))) == 1:
        yield DistributedContext(device)
        return
    if device.type == "cuda":
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    rank, local_world_size = int(os.environ["RANK"]), int(os.environ.get("LOCAL_WORLD_SIZE", "1"))
    with init_process_group(DistributedContext(device, rank, world_size, local_world_size)) as context:
        yield context


@contextmanager
def init_process_group(
    context: DistributedContext, store_path: Path | None = None
) -> Iterator[DistributedContext]:
    """Yield `context` once all ranks have joined, through a new shared file `store_path` or else torchrun."""
    if is_cuda := context.device.type == "cuda":
        torch.cuda.set_device(context.device)
    store = distributed.FileStore(str(store_path), context.world_size) if store_path else None  # type: ignore[attr-defined]
    distributed.init_process_group(
        "nccl" if is_cuda else "gloo", store=store, rank=context.rank, world_size=context.world_size
    )
    try:
        yield context
    finally:
        distributed.destroy_process_group()
