"""Working as one of the processes that `torchrun` starts. Alone, all of this is trivial."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
from torch import Tensor, distributed, nn
from torch.nn.parallel import DistributedDataParallel


@contextmanager
def joined() -> Iterator[None]:
    """With the other processes, if there are any. Each takes the GPU of its local rank."""
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or distributed.is_initialized():
        yield
        return
    if on_gpu := torch.cuda.is_available():
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("cpu:gloo,cuda:nccl" if on_gpu else "gloo")
    try:
        yield
    finally:
        distributed.destroy_process_group()


def process_count() -> int:
    return distributed.get_world_size() if distributed.is_initialized() else 1


def rank() -> int:
    """Only the process of rank 0 writes shared files and reports."""
    return distributed.get_rank() if distributed.is_initialized() else 0


def own_share[Value](items: Sequence[Value]) -> Sequence[Value]:
    return items[rank() :: process_count()]


def agreed[Value](value: Value) -> Value:
    """That of rank 0, for what the clock or a local file decides."""
    values = [value]
    if process_count() > 1:
        distributed.broadcast_object_list(values)
    return values[0]


def gathered[Value](value: Value) -> list[Value]:
    """Every process's, by rank."""
    values: list[Any] = [value] * process_count()
    if len(values) > 1:
        distributed.all_gather_object(values, value)
    return values


def averaged(values: Tensor) -> Tensor:
    """Over the processes, without a gradient.

    Gradients are averaged too, so sums divided by an averaged count add up as in one process.
    """
    total = values.detach().clone()
    if process_count() > 1:
        distributed.all_reduce(total)
    return total / process_count()


def replicated(module: nn.Module) -> nn.Module:
    """Its gradients are averaged over the processes. BatchNorm's statistics stay their own."""
    if process_count() == 1:
        return module
    return DistributedDataParallel(module, forward_sync_buffers=False, find_unused_parameters=True)
