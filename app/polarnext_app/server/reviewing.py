"""FiftyOne for the page: a sync while someone waits, then the assessment in the background."""

import threading
from typing import Literal

from polarnext.errors import UserError
from polarnext.records import Record, new_id
from polarnext.reporting import Progress
from polarnext_app.jobs.scheduler import Scheduler
from polarnext_app.jobs.workers import Worker
from polarnext_app.terminal import say
from polarnext_datasets.store.project import Location, Project


class Assessment(Record):
    id: str
    state: Literal["running", "done", "failed"] = "running"
    progress: Progress = Progress("Starting", 0)
    account: tuple[str, ...] = ()


class Reviewing:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._worker = scheduler, Worker(19)
        # Where the App's "Open in annotator" leads. The server fills it in.
        self.annotator_address = ""
        self.assessments: dict[Location, Assessment] = {}
        self._waiting: set[Location] = set()
        self._turn, self._closed = threading.Lock(), False

    def sync(self, location: Location) -> list[str]:
        lines = self._scheduler.review("sync", location)
        if location not in self._waiting:
            self._waiting.add(location)
            threading.Thread(target=self._assess, args=(location,), daemon=True).start()
        return lines

    def open_app(self, project: Project, key: str) -> str:
        """Returns the address of the project's dataset. `key` names the project to the editor."""
        project.set_setting("annotator_address", f"{self.annotator_address}?project={key}")
        return self._scheduler.review("open_app", project.location)

    def close(self) -> None:
        self._closed = True
        self._worker.stop()

    def _assess(self, location: Location) -> None:
        def update(**changes: object) -> None:
            self.assessments[location] = self.assessments[location].model_copy(update=changes)

        with self._turn:
            self._waiting.discard(location)
            if self._closed:
                return
            self.assessments[location] = Assessment(id=new_id())
            try:
                account = self._worker.call(
                    "polarnext_app.workflows.assess:assess",
                    location,
                    on_progress=lambda progress: update(progress=progress),
                )
                update(state="done", account=tuple(account))
            except UserError as error:
                update(state="failed", account=(str(error),))
            # Ending the process gives its networks' memory back.
            self._worker.stop()
            if not self._closed:
                say(self.assessments[location].account)
