"""What routes are given: the project that a request names, who is asking, and the workers."""

from typing import Annotated

from fastapi import Depends, Query, Request

from polarnext_app.jobs.scheduler import Scheduler
from polarnext_app.server.workspace import Workspace
from polarnext_datasets.store.people import Person
from polarnext_datasets.store.project import Project

# These are async only so that each does not cost a trip to a thread.


async def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


async def _project(key: str, request: Request) -> Project:
    return request.app.state.workspace.project(key)


async def _scheduler(request: Request) -> Scheduler:
    return request.app.state.workspace.scheduler


async def _person(request: Request) -> Person:
    return request.state.person


Server = Annotated[Workspace, Depends(_workspace)]
OpenProject = Annotated[Project, Depends(_project)]
Jobs = Annotated[Scheduler, Depends(_scheduler)]
Asker = Annotated[Person, Depends(_person)]
Offset = Annotated[int, Query(ge=0, lt=2**31)]
Limit = Annotated[int, Query(ge=1, le=500)]
