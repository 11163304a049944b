"""Pausing Python's garbage collector."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def without_collection() -> Iterator[None]:
    """For making many objects that all stay: it would walk them again and again, and free none."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()
