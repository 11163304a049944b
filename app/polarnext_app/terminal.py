"""Output for the command line. Names from users are never read as markup."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, TextColumn
from rich.progress import Progress as Bars

from polarnext.reporting import OnProgress, Progress

# How much further a job must get before a log, which has no bar, gets another line.
_LOGGED_STEP = 0.1


def say(lines: Iterable[str]) -> None:
    for line in lines:
        print(line, flush=True)


@contextmanager
def progress_shown() -> Iterator[OnProgress]:
    """On standard error: a bar in a terminal, an occasional line anywhere else."""
    # Of the processes that torchrun starts, one speaks for all.
    quiet = os.environ.get("RANK", "0") != "0"
    console = Console(stderr=True, markup=False, highlight=False, quiet=quiet)
    columns = (TextColumn("{task.description}", markup=False), BarColumn())
    logged = Progress("", 0)
    with Bars(*columns, console=console, transient=True, disable=not console.is_terminal) as bars:
        bar = bars.add_task("Starting", total=1)

        def show(progress: Progress) -> None:
            nonlocal logged
            text = f"{progress.stage}: {progress.fraction:.0%}"
            if progress.seconds_left is None:
                text = progress.stage
            else:
                text += ", {}:{:02} left".format(*divmod(round(progress.seconds_left), 60))
            bars.update(bar, description=text, completed=progress.fraction)
            further = progress.fraction >= logged.fraction + _LOGGED_STEP
            # Only timed stages are logged, so that an early mistake stays a single sentence.
            if not console.is_terminal and progress.seconds_left is not None and further:
                console.print(text)
                logged = progress

        yield show
