"""Who gets the processor: prompts, then preparing the next images, then training."""

import contextlib
import functools
import threading
from collections import deque
from concurrent.futures import Future
from typing import Any, Literal

from polarnext.errors import UserError
from polarnext.recipes import QUICK
from polarnext.records import Record, new_id
from polarnext.reporting import Progress
from polarnext_app.jobs.workers import Worker
from polarnext_datasets.store.project import Location

_WORKFLOWS = "polarnext_app.workflows"
# Someone paging quickly through images no longer needs the ones that they passed.
_MOST_PREPARATIONS = 3

_Call = tuple[str, tuple[Any, ...]]


class TrainingJob(Record):
    id: str
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    progress: Progress = Progress("Starting", 0)
    account: list[str] = []  # noqa: RUF012


class Scheduler:
    def __init__(self) -> None:
        self._model, self._training, self._review = Worker(0), Worker(15), Worker(5)
        self._prompts: deque[tuple[_Call, Future[Any]]] = deque()
        self._preparations: deque[_Call] = deque(maxlen=_MOST_PREPARATIONS)
        self._work_waits = threading.Condition()
        self._review_turn, self._training_turn = threading.Lock(), threading.Lock()
        self._jobs: dict[Location, TrainingJob] = {}
        self._closed = False
        threading.Thread(target=self._feed_model, daemon=True).start()

    def prompt(self, function: str, *arguments: Any) -> Any:
        """Runs a function of `workflows.prompts` ahead of all else, and waits for it."""
        answer: Future[Any] = Future()
        with self._work_waits:
            self._prompts.append(((function, arguments), answer))
            self._work_waits.notify()
        return answer.result()

    def prepare(self, function: str, *arguments: Any) -> None:
        """Likewise, but when no prompt waits, and without waiting."""
        with self._work_waits:
            if (function, arguments) not in self._preparations:
                self._preparations.append((function, arguments))
            self._work_waits.notify()

    def review(self, function: str, location: Location) -> Any:
        """Runs a function of `workflows.sync` in the process that stays connected to FiftyOne."""
        with self._review_turn:
            return self._review.call(f"{_WORKFLOWS}.sync:{function}", location)

    def start_training(self, location: Location, minutes: float) -> None:
        """Trains, then proposes for the remaining images, in the background."""
        if not self._training_turn.acquire(blocking=False):
            raise UserError("A model is already being trained; wait for it or cancel it.")
        self._jobs[location] = TrainingJob(id=new_id())
        threading.Thread(target=self._train, args=(location, minutes), daemon=True).start()

    def cancel_training(self, location: Location) -> None:
        if (job := self._jobs.get(location)) and job.state == "running":
            self._update(location, state="cancelled")
            self._training.stop()

    def training_job(self, location: Location) -> TrainingJob | None:
        return self._jobs.get(location)

    def close(self) -> None:
        with self._work_waits:
            self._closed = True
            self._work_waits.notify()
        for worker in (self._model, self._training, self._review):
            worker.stop()

    def _feed_model(self) -> None:
        while True:
            with self._work_waits:
                self._work_waits.wait_for(
                    lambda: self._prompts or self._preparations or self._closed
                )
                if self._closed:
                    return
                (function, arguments), answer = (
                    self._prompts.popleft()
                    if self._prompts
                    else (self._preparations.popleft(), Future())
                )
            try:
                answer.set_result(self._model.call(f"{_WORKFLOWS}.prompts:{function}", *arguments))
            except UserError as error:
                # A failed preparation fails again, aloud, when its image is opened.
                answer.set_exception(error)

    def _train(self, location: Location, minutes: float) -> None:
        # Once training is under way, the process that answers clicks loads on the spare core.
        warm_up = functools.cache(lambda: self.prepare("warm_up", location))

        def report(progress: Progress) -> None:
            # A cancel may have come before the process existed.
            if self._jobs[location].state == "cancelled":
                self._training.stop()
            if progress.seconds_left is not None:
                warm_up()
            self._update(location, progress=progress)

        with contextlib.ExitStack() as afterwards:
            afterwards.callback(self._training_turn.release)
            # Ending the process gives its gigabyte of cached features back.
            afterwards.callback(self._training.stop)
            try:
                train = f"{_WORKFLOWS}.retrain:train_project"
                account = self._training.call(train, location, QUICK, minutes, on_progress=report)
                self._update(location, account=account)
                prelabel = f"{_WORKFLOWS}.prelabel:prelabel"
                account = account + self._training.call(prelabel, location, on_progress=report)
                self._update(location, state="done", account=account)
            except UserError as error:
                self._update(location, state="failed", account=[str(error)])

    def _update(self, location: Location, **changes: Any) -> None:
        with self._work_waits:
            if self._jobs[location].state == "running":
                self._jobs[location] = self._jobs[location].model_copy(update=changes)
