"""Calls that take turns in one worker."""

import threading
from collections import deque
from concurrent.futures import Future
from typing import Any

from polarnext.errors import UserError
from polarnext_app.jobs.workers import Worker

# Someone paging quickly through images no longer needs the ones that they passed.
_MOST_PREPARATIONS = 4

_Call = tuple[str, tuple[Any, ...]]


class Queue:
    def __init__(self, worker: Worker) -> None:
        self._worker = worker
        self._questions: deque[tuple[_Call, Future[Any]]] = deque()
        self._preparations: deque[_Call] = deque(maxlen=_MOST_PREPARATIONS)
        self._work_waits = threading.Condition()
        self._closed = False
        threading.Thread(target=self._feed, daemon=True).start()

    def ask(self, function: str, *arguments: Any) -> Any:
        """Runs it ahead of every preparation, and waits for it."""
        answer: Future[Any] = Future()
        with self._work_waits:
            self._questions.append(((function, arguments), answer))
            self._work_waits.notify()
        return answer.result()

    def prepare(self, function: str, *arguments: Any) -> None:
        """Runs it when no question waits, without waiting for it."""
        with self._work_waits:
            if (function, arguments) not in self._preparations:
                self._preparations.append((function, arguments))
            self._work_waits.notify()

    def close(self) -> None:
        with self._work_waits:
            self._closed = True
            self._work_waits.notify()
        self._worker.stop()

    def _feed(self) -> None:
        while True:
            with self._work_waits:
                self._work_waits.wait_for(
                    lambda: self._questions or self._preparations or self._closed
                )
                if self._closed:
                    return
                (function, arguments), answer = (
                    self._questions.popleft()
                    if self._questions
                    else (self._preparations.popleft(), Future())
                )
            try:
                answer.set_result(self._worker.call(function, *arguments))
            except UserError as error:
                # A failed preparation fails again, aloud, when its image is opened.
                answer.set_exception(error)
