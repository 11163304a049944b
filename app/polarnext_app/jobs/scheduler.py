"""Who gets the processor: prompts, then preparing the next images, then training."""

import threading
from typing import Any, Literal

from polarnext.errors import UserError
from polarnext.records import Record, new_id
from polarnext.reporting import Progress
from polarnext_app.jobs.queues import Queue
from polarnext_app.jobs.workers import Worker
from polarnext_datasets.store.edit_log import latest_revision
from polarnext_datasets.store.learning import minutes_due, note_training
from polarnext_datasets.store.project import Location, Project

_WORKFLOWS = "polarnext_app.workflows"


class TrainingJob(Record):
    id: str
    # Whether it started by itself.
    automatic: bool
    state: Literal["running", "done", "failed", "cancelled"] = "running"
    progress: Progress = Progress("Starting", 0)
    account: list[str] = []  # noqa: RUF012


class Scheduler:
    """Functions are named "module:function", within `workflows`."""

    def __init__(self) -> None:
        # The coming images have their own process: SAM would hold up a click for a second.
        self._open_image, self._coming_images = Queue(Worker(0)), Queue(Worker(10))
        self._training, self._review = Worker(15), Worker(5)
        self._review_turn, self._training_turn = threading.Lock(), threading.Lock()
        self._job_changes = threading.Lock()
        self._jobs: dict[Location, TrainingJob] = {}
        self._idle_at: dict[Location, int] = {}

    def prompt(self, function: str, *arguments: Any) -> Any:
        """Runs it ahead of all else, and waits for it."""
        return self._open_image.ask(f"{_WORKFLOWS}.{function}", *arguments)

    def prepare(self, function: str, *arguments: Any) -> None:
        """In the process that answers prompts, when none waits."""
        self._open_image.prepare(f"{_WORKFLOWS}.{function}", *arguments)

    def prepare_ahead(self, function: str, *arguments: Any) -> None:
        """In the background, for a function that leaves its result in the project or its cache."""
        self._coming_images.prepare(f"{_WORKFLOWS}.{function}", *arguments)

    def review(self, function: str, location: Location) -> Any:
        """Runs a function of `workflows.sync` in the process that stays connected to FiftyOne."""
        with self._review_turn:
            return self._review.call(f"{_WORKFLOWS}.sync:{function}", location)

    def start_training(self, location: Location, minutes: float) -> None:
        """Trains, then proposes for the remaining images, in the background."""
        if not self._training_turn.acquire(blocking=False):
            raise UserError("A model is already being trained; wait for it or cancel it.")
        self._start(location, minutes, automatic=False)

    def train_if_due(self, project: Project, again: bool = False) -> None:
        """Looks only if the labels changed since the last look, or `again`."""
        location, revision = project.location, latest_revision(project)
        looked = self._idle_at.get(location) == revision and not again
        if looked or not self._training_turn.acquire(blocking=False):
            return
        minutes = None
        try:
            minutes, self._idle_at[location] = minutes_due(project), revision
        finally:
            if minutes:
                self._start(location, minutes, automatic=True)
            else:
                self._training_turn.release()

    def cancel_training(self, location: Location) -> None:
        if (job := self._jobs.get(location)) and job.state == "running":
            self._update(location, state="cancelled")
            self._training.stop()

    def training_job(self, location: Location) -> TrainingJob | None:
        return self._jobs.get(location)

    def close(self) -> None:
        for queue in (self._open_image, self._coming_images):
            queue.close()
        for worker in (self._training, self._review):
            worker.stop()

    def _start(self, location: Location, minutes: float, automatic: bool) -> None:
        self._jobs[location] = TrainingJob(id=new_id(), automatic=automatic)
        threading.Thread(target=self._train, args=(location, minutes), daemon=True).start()

    def _train(self, location: Location, minutes: float) -> None:
        def report(progress: Progress) -> None:
            job = self._jobs[location]
            # A cancel may have come before the process existed.
            if job.state == "cancelled":
                self._training.stop()
            # Once training is under way, the process that answers clicks loads on the spare core.
            if progress.stage == "Training" != job.progress.stage:
                self.prepare("proposing:warm_up", location)
            self._update(location, progress=progress)

        try:
            with Project(location) as project:
                note_training(project)
            train = f"{_WORKFLOWS}.retrain:train_for"
            account = self._training.call(train, location, minutes, on_progress=report)
            # The next automatic run would outdate them, so it leaves images until they come up.
            if not self._jobs[location].automatic:
                self._update(location, account=account)
                prelabel = f"{_WORKFLOWS}.prelabel:prelabel"
                account = account + self._training.call(prelabel, location, on_progress=report)
            self._update(location, state="done", account=account)
        except UserError as error:
            self._update(location, state="failed", account=[str(error)])
        finally:
            # Ending the process gives its gigabyte of cached features back.
            self._training.stop()
            self._training_turn.release()

    def _update(self, location: Location, **changes: Any) -> None:
        with self._job_changes:
            if self._jobs[location].state == "running":
                self._jobs[location] = self._jobs[location].model_copy(update=changes)
