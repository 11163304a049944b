"""The projects that a server has open."""

import threading

from polarnext.errors import UserError
from polarnext.records import derived_id
from polarnext.reporting import Notes
from polarnext_app.garbage import without_collection
from polarnext_app.jobs.scheduler import Scheduler
from polarnext_app.server.handouts import Handouts
from polarnext_app.server.reviewing import Reviewing
from polarnext_app.terminal import say
from polarnext_datasets.store.backups import back_up
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.scanning import scan_folder

_SECONDS_BETWEEN_BACKUPS = 300


class UnknownProjectError(UserError):
    """A page from an earlier run asks for a project that this server has not opened."""


class Workspace:
    """Every request names its project, so an old tab can never write to the wrong one."""

    def __init__(self, shared: bool) -> None:
        # A shared server has one project, and everybody logs in.
        self.shared = shared
        self.scheduler, self.handouts = Scheduler(), Handouts()
        self.reviewing = Reviewing(self.scheduler)
        self._projects: dict[str, Project] = {}
        self.latest_key = ""
        self._closing = threading.Event()
        self._backups = threading.Thread(target=self._keep_backing_up, daemon=True)
        self._backups.start()

    def open(self, location: Location) -> list[str]:
        """Makes it the project that new pages show. Returns what the scan has to say."""
        project, notes = Project(location, create=True), Notes()
        # With the place in it, since a copied project has its original's id.
        key = derived_id(project.id, str(location.state))
        with project, without_collection():
            scan_folder(project, notes)
            back_up(project, notes)
        if key not in self._projects:
            self._projects[key] = Project(location)
        self.latest_key = key
        if current_model(self._projects[key]):
            self.scheduler.prepare("proposing:warm_up", location)
        return notes.lines()

    def project(self, key: str) -> Project:
        if key not in self._projects:
            raise UnknownProjectError(
                "This page's folder is not open on the server; open it again."
            )
        return self._projects[key]

    def close(self) -> None:
        self.reviewing.close()
        self.scheduler.close()
        self._closing.set()
        self._backups.join()
        for project in self._projects.values():
            project.close()

    def _keep_backing_up(self) -> None:
        """And once more on closing."""
        closing = False
        while not closing:
            closing, notes = self._closing.wait(_SECONDS_BETWEEN_BACKUPS), Notes()
            for project in list(self._projects.values()):
                back_up(project, notes)
            say(notes.lines())
