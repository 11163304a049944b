"""How long jobs tell people where they are and what they did."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from polarnext.errors import FetchError, UserError


@dataclass(frozen=True)
class Progress:
    stage: str
    fraction: float
    seconds_left: float | None = None


OnProgress = Callable[[Progress], None]


def ignore_progress(_: Progress) -> None:
    """For callers with nowhere to show it."""


def tracked[Item](items: Sequence[Item], stage: str, on_progress: OnProgress) -> Iterator[Item]:
    started = time.monotonic()
    for done, item in enumerate(items):
        left = (time.monotonic() - started) / done * (len(items) - done) if done else None
        on_progress(Progress(stage, done / len(items), left))
        yield item


def counted(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def some_of(names: Sequence[object], most: int = 3) -> str:
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    # A line break or a terminal's control code in a name is shown, not obeyed.
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", _escaped, ", ".join(map(str, names[:most])))
    return text + rest


def _escaped(character: re.Match[str]) -> str:
    return ascii(character[0])[1:-1]


class Notes:
    """What a job skipped or approximated, grouped by reason."""

    def __init__(self) -> None:
        self._subjects: dict[str, list[object]] = {}

    def add(self, reason: str, subject: object) -> None:
        self._subjects.setdefault(reason, []).append(subject)

    def add_unreadable(self, error: UserError) -> None:
        self.add("Skipped images that cannot be read", error)

    def extend(self, other: Notes) -> None:
        for reason, subjects in other._subjects.items():
            self._subjects.setdefault(reason, []).extend(subjects)

    def lines(self) -> list[str]:
        return [
            f"{reason} ({len(subjects):,}): {some_of(subjects).rstrip('.')}."
            for reason, subjects in self._subjects.items()
        ]


@contextmanager
def skipped_if_unreadable(notes: Notes) -> Iterator[None]:
    """Around the work on one image. A missing model would fail them all, so it ends the job."""
    try:
        yield
    except FetchError:
        raise
    except UserError as error:
        notes.add_unreadable(error)
