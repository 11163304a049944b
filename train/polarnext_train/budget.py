"""How long a training run may take."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from polarnext.errors import UserError
from polarnext.recipes import Recipe

MOST_MINUTES = 7 * 24 * 60


class Budget:
    """Minutes or epochs. The clock starts when this is made."""

    def __init__(
        self, recipe: Recipe, minutes: float | None = None, epochs: int | None = None
    ) -> None:
        if minutes is not None and epochs is not None:
            raise UserError("Give either minutes or epochs, not both.")
        if minutes is None and epochs is None:
            minutes, epochs = recipe.minutes, None if recipe.minutes else recipe.epochs
        if minutes is not None and not 0 < minutes <= MOST_MINUTES:
            raise UserError(f"Minutes must be above 0 and at most {MOST_MINUTES}, not {minutes:g}.")
        if epochs is not None and epochs < 1:
            raise UserError(f"Epochs must be 1 or more, not {epochs}.")
        self.seconds = math.inf if minutes is None else minutes * 60
        self.epochs = epochs
        self._started = time.monotonic()

    @property
    def spent(self) -> float:
        return time.monotonic() - self._started

    @property
    def left(self) -> float:
        return self.seconds - self.spent

    def spend(self, seconds: float) -> None:
        """For what an interrupted run had used."""
        self._started -= seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For start-up and downloads, which the budget does not cover."""
        before = time.monotonic()
        yield
        self._started += time.monotonic() - before
