"""Sharing the processor between the training steps and the frozen networks that feed them."""

import itertools
import math
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import torch

from polarnext.inference.lanes import limit_threads, on_threads
from polarnext_train.data.cached_views import CachedViews

# Before the first step: this many views, or as many as this share of the time allows.
_OPENING_VIEWS, _OPENING_SHARE = 24, 0.05
# Where steps and encoding take turns, encoding's share of the time.
_ENCODING_SHARE = 0.3
_CHORES_SHARE = 0.25
# By epochs: until every image has been seen, and from then on.
_VIEWS_PER_FIRST_STEP, _STEPS_PER_VIEW = 8, 4


@contextmanager
def feeding(
    views: CachedViews, chores: Iterator[None], seconds: float, image_count: int, on_processor: bool
) -> Iterator[Callable[[], None]]:
    """Keeps new views coming, and `chores` going. Yields what to call before each step."""
    if math.isinf(seconds):
        steps = itertools.count()
        yield lambda: _add_counted(views, image_count, next(steps))
        return
    feeder = _Feeder(views, chores)
    while not views.added or (
        views.added < _OPENING_VIEWS and feeder.elapsed < _OPENING_SHARE * seconds
    ):
        feeder.work()
    if on_processor and torch.get_num_threads() > 1:
        with _beside_the_steps(feeder.work) as check:
            yield check
    else:
        yield feeder.catch_up


def _add_counted(views: CachedViews, image_count: int, step: int) -> None:
    """Counting steps rather than seconds keeps a run by epochs repeatable."""
    for _ in range(_VIEWS_PER_FIRST_STEP):
        if len(views.seen) < image_count:
            views.add_view()
    if step % _STEPS_PER_VIEW == 0:
        views.add_view()


class _Feeder:
    def __init__(self, views: CachedViews, chores: Iterator[None]) -> None:
        self._views, self._chores = views, chores
        self._started = time.monotonic()
        self._on_views = self._on_chores = 0.0

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    def work(self) -> None:
        before = time.monotonic()
        busy = self._on_views + self._on_chores
        due = self._views.added >= _OPENING_VIEWS and self._on_chores < _CHORES_SHARE * busy
        if due and next(self._chores, True) is None:
            self._on_chores += time.monotonic() - before
        else:
            self._views.add_view()
            self._on_views += time.monotonic() - before

    def catch_up(self) -> None:
        while self._on_views + self._on_chores < _ENCODING_SHARE * self.elapsed:
            self.work()


@contextmanager
def _beside_the_steps(work: Callable[[], None]) -> Iterator[Callable[[], None]]:
    """Steps are too small to keep all cores busy, so half of them do `work` over and over."""
    cores, stop = torch.get_num_threads(), threading.Event()

    def repeat() -> None:
        limit_threads(cores // 2)
        while not stop.is_set():
            work()

    with on_threads(cores - cores // 2), ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield lambda: running.result() if running.done() else None
        finally:
            stop.set()
