"""A process that runs functions one at a time, so that a crash or a cancel harms nothing else."""

import importlib
import multiprocessing
import os
import signal
import threading
import traceback
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import psutil

from polarnext.errors import UserError
from polarnext.reporting import OnProgress, Progress


class WorkerStoppedError(UserError):
    """The process was cancelled, or died, before it answered."""


class Worker:
    """Starts its process on the first call, and again after a stop. One caller at a time."""

    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._running: tuple[BaseProcess, Connection] | None = None

    def call(self, function: str, *arguments: Any, on_progress: OnProgress | None = None) -> Any:
        """`function` is "module:name", so that only the worker pays for importing it."""
        if self._running is None or not self._running[0].is_alive():
            self._running = self._start()
        connection = self._running[1]
        try:
            connection.send((function, arguments, on_progress is not None))
            while isinstance(message := connection.recv(), Progress):
                assert on_progress
                on_progress(message)
        except EOFError, OSError:
            self.stop()
            raise WorkerStoppedError(
                "The work stopped unexpectedly, perhaps for lack of memory; your labels are safe."
            ) from None
        if isinstance(message, UserError):
            raise message
        return message

    def stop(self) -> None:
        """Safe from any thread. Files are written atomically, so nothing is left half done."""
        if running := self._running:
            running[0].kill()
            running[0].join()

    def _start(self) -> tuple[BaseProcess, Connection]:
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        process = context.Process(target=_serve, args=(theirs, self._niceness), daemon=True)
        process.start()
        theirs.close()
        return process, ours


def _serve(connection: Connection, niceness: int) -> None:
    # Ctrl+C reaches the whole terminal; the server decides what stops.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    if niceness:
        # torch's threads wait for each other: losing one core to the editor would stall them all.
        cores = min(psutil.cpu_count(logical=False) or 1, os.process_cpu_count() or 1)
        os.environ.setdefault("OMP_NUM_THREADS", str(max(cores - 1, 1)))
        psutil.Process().nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", niceness))
    while True:
        try:
            function, arguments, reports = connection.recv()
        except EOFError:
            return
        module, name = function.split(":")
        options = {"on_progress": connection.send} if reports else {}
        try:
            connection.send(getattr(importlib.import_module(module), name)(*arguments, **options))
        except UserError as error:
            connection.send(UserError(str(error)))
        except Exception as error:
            traceback.print_exc()
            connection.send(UserError(f"Something went wrong ({error!r}); the terminal has more."))


def _end_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
