"""Two images at a time, each on half of the cores.

Decoding files and tracing outlines use one core, and small layers cannot keep many busy.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager

import torch


def lane_count() -> int:
    return min(torch.get_num_threads(), 2)


def limit_threads(count: int) -> None:
    """For torch's work in the calling thread."""
    # Each thread has its own count, but takes up the latest one set when it first asks.
    torch.get_num_threads()
    torch.set_num_threads(count)


@contextmanager
def on_threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def on_half_the_threads() -> AbstractContextManager[None]:
    """For a quick answer: torch's threads wait for each other, and one may find its core taken."""
    return on_threads(max(torch.get_num_threads() // 2, 1))


def in_lanes[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[Future[Result]]:
    """In the items' order, and never far ahead of the caller."""
    cores, lanes = torch.get_num_threads(), lane_count()
    pool = ThreadPoolExecutor(lanes, initializer=_start_lane, initargs=(cores // lanes, _gpu()))
    started: deque[Future[Result]] = deque()
    try:
        for item in items:
            started.append(pool.submit(work, item))
            if len(started) > 2 * lanes:
                yield started.popleft()
        yield from started
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)


def _gpu() -> int:
    return torch.cuda.current_device() if torch.cuda.is_available() else -1


def _start_lane(threads: int, gpu: int) -> None:
    limit_threads(threads)
    if gpu >= 0:  # Each thread has its own current device.
        torch.cuda.set_device(gpu)
