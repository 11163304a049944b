"""What the benchmarks share."""

import importlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

COMMAND = [sys.executable, "-m", "polarnext_app"]


def polarnext(*arguments: object) -> str:
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@contextmanager
def running(*arguments: object) -> Iterator[str]:
    """The address of `polarnext annotate` with these arguments."""
    command = [*COMMAND, "annotate", *map(str, arguments), "--no-browser", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def report(case: str, result: str) -> None:
    print(f"| {case} | {result} |", flush=True)


def seconds_for(action: Callable[..., object], *arguments: object, **options: object) -> float:
    started = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - started


def best_seconds(repeats: int, action: Callable[..., object], *arguments: object) -> float:
    return min(seconds_for(action, *arguments) for _ in range(repeats))


def from_tests(module: str) -> Any:
    sys.path.append(str(Path(__file__).parents[1] / "tests"))
    return importlib.import_module(module)


def spread(milliseconds: Sequence[float]) -> str:
    high = statistics.quantiles(milliseconds, n=20, method="inclusive")[-1]
    return f"median {statistics.median(milliseconds):.0f} ms, p95 {high:.0f} ms"
