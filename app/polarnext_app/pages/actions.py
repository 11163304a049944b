"""What the page's buttons do. Each takes the project's key and returns an outcome to show."""

import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import gradio as gr
from pandas import DataFrame

from polarnext.errors import UserError
from polarnext_app.pages.progress import plot_data
from polarnext_app.server.workspace import Workspace
from polarnext_datasets.store.coverage import finished_work
from polarnext_datasets.store.project import Location

# editor/types.js lists the keys.
Outcome = dict[str, Any]


def _explained[**Arguments](action: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
    @functools.wraps(action)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Outcome:
        try:
            return action(*arguments, **options)
        except UserError as error:
            return {"lines": [str(error)], "failed": True}

    return run


class Actions:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._jobs = workspace, workspace.scheduler

    @_explained
    def open_folder(self, _key: str, path: str) -> Outcome:
        if self._workspace.shared:
            raise UserError("A shared server opens only the folder that it was started with.")
        # File managers copy a path with quotes around it.
        if not (path := path.strip().strip("\"'")):
            raise UserError("Type the path of a folder of images.")
        lines = self._workspace.open(Location.of(Path(path)))
        return {"lines": lines, "project": self._workspace.latest_key}

    @_explained
    def sync(self, key: str) -> Outcome:
        return {"lines": self._workspace.reviewing.sync(self._location(key))}

    @_explained
    def review(self, key: str) -> Outcome:
        reviewing = self._workspace.reviewing
        lines = reviewing.sync(self._location(key))
        address = reviewing.open_app(self._workspace.project(key), key)
        return {"lines": [*lines, "Press Sync to bring changes back."], "link": address}

    @_explained
    def train(self, key: str, minutes: float) -> Outcome:
        if not finished_work(self._workspace.project(key)):
            raise UserError("There is no finished image to train on; finish one first.")
        self._jobs.start_training(self._location(key), minutes)
        return {"lines": []}

    @_explained
    def cancel_training(self, key: str) -> Outcome:
        self._jobs.cancel_training(self._location(key))
        return {"lines": []}

    @_explained
    def load_checkpoint(self, key: str, upload: str, request: gr.Request) -> Outcome:
        location, author = self._location(key), request.state.person.name
        adopt = functools.partial(self._jobs.prompt, "adopting:adopt_checkpoint", location)
        return {"lines": _by_its_name(upload, lambda file: adopt(file, author)), "proposals": True}

    def plots(self, key: str) -> list[DataFrame]:
        return plot_data(self._workspace.project(key or self._workspace.latest_key))

    def _location(self, key: str) -> Location:
        if not key:
            raise UserError("Some edits are not saved yet; try again once they are.")
        return self._workspace.project(key).location


def _by_its_name(upload: str, use: Callable[[Path], list[str]]) -> list[str]:
    """Errors name the file as the person knows it, not by its temporary path."""
    try:
        return use(Path(upload))
    except UserError as error:
        raise UserError(str(error).replace(upload, Path(upload).name)) from error
