"""The projects that a server has open."""

from polarnext.errors import UserError
from polarnext.records import derived_id
from polarnext.reporting import Notes
from polarnext_app.jobs.scheduler import Scheduler
from polarnext_app.server.handouts import Handouts
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.scanning import scan_folder


class UnknownProjectError(UserError):
    """A page from an earlier run asks for a project that this server has not opened."""


class Workspace:
    """Every request names its project, so an old tab can never write to the wrong one."""

    def __init__(self, shared: bool) -> None:
        # A shared server has one project, and everybody logs in.
        self.shared = shared
        self.scheduler, self.handouts = Scheduler(), Handouts()
        self._projects: dict[str, Project] = {}
        self.latest_key = ""

    def open(self, location: Location) -> list[str]:
        """Makes it the project that new pages show. Returns what the scan has to say."""
        project, notes = Project(location, create=True), Notes()
        # With the place in it, since a copied project has its original's id.
        key = derived_id(project.id, str(location.state))
        if self._projects.setdefault(key, project) is not project:
            project.close()
        scan_folder(self._projects[key], notes)
        self.latest_key = key
        if current_model(self._projects[key]):
            self.scheduler.prepare("warm_up", location)
        return notes.lines()

    def project(self, key: str) -> Project:
        if key not in self._projects:
            raise UnknownProjectError(
                "This page's folder is not open on the server; open it again."
            )
        return self._projects[key]

    def close(self) -> None:
        self.scheduler.close()
        for project in self._projects.values():
            project.close()
