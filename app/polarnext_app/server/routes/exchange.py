"""Labels uploaded from the page, and exports downloaded to it."""

import shutil
import tempfile
import time
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Request
from fastapi import Path as PathStep
from fastapi.responses import FileResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from polarnext.errors import ChoiceNeededError, UserError, checked
from polarnext.files import is_plain_path
from polarnext.records import Record, new_id
from polarnext_app.server.routes.context import Asker, OpenProject
from polarnext_app.workflows.labels import export_file, import_file
from polarnext_datasets.exchange.exporting import ExportOptions
from polarnext_datasets.exchange.importing import ImportOptions
from polarnext_datasets.store.project import Location, Project

router = APIRouter(prefix="/{key}")

LARGEST_UPLOAD, MOST_UPLOADED_FILES = 8 * 1024**3, 100_000
_SECONDS_KEPT = 3600


class Question(Record):
    text: str
    option: str
    choices: dict[str, str]


class Account(Record):
    lines: list[str] = Field(default_factory=list)
    # What an import must know first.
    question: Question | None = None
    # An export's address, below the project's.
    download: str = ""


class _ImportForm(ImportOptions):
    finished: bool | None = None


@router.post("/import")
async def import_upload(project: OpenProject, person: Asker, request: Request) -> Account:
    """A form with `files`, named by their paths in a chosen folder, and the import's options."""
    if int(request.headers.get("content-length", 0)) > LARGEST_UPLOAD:
        raise UserError(
            f"The page takes {LARGEST_UPLOAD >> 30} GB at most; use `polarnext import`."
        )
    async with request.form(max_files=MOST_UPLOADED_FILES) as form:
        files = [file for file in form.getlist("files") if isinstance(file, UploadFile)]
        given = {name: value for name, value in form.items() if name != "files" and value}
        options = checked(_ImportForm, given).model_dump()
        return await run_in_threadpool(_import, project.location, files, person.name, options)


def _import(
    location: Location, files: list[UploadFile], author: str, options: dict[str, Any]
) -> Account:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve() / "your upload"
        tops = {_save(file, folder) for file in files if is_plain_path(file.filename or "")}
        if not tops:
            raise UserError("Choose the label files first.")
        labels = folder / tops.pop() if len(tops) == 1 else folder

        def as_known(text: object) -> str:
            """Without the paths on the server."""
            shown = str(text).replace(str(labels), labels.name)
            return shown.replace(str(location.images), location.images.name)

        try:
            lines = import_file(location, labels, author=author, **options)
        except ChoiceNeededError as error:
            text = f"{as_known(error.reason)}."
            return Account(question=Question(text=text, option=error.option, choices=error.choices))
        except UserError as error:
            raise UserError(as_known(error)) from error
        return Account(lines=[as_known(line) for line in lines])


def _save(file: UploadFile, folder: Path) -> str:
    """Returns the first step of its path."""
    path = Path(str(file.filename))
    try:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with (folder / path).open("xb") as copy:
            shutil.copyfileobj(file.file, copy)
    except OSError as error:
        raise UserError(f"Cannot take in {path}: {error.strerror}.") from error
    return path.parts[0]


@router.post("/exports")
def export(project: OpenProject, options: ExportOptions) -> Account:
    """Each export has a file of its own, so that two people never get each other's."""
    folder = _exports_folder(project)
    try:
        folder.mkdir(exist_ok=True)
        for old in folder.glob("[!.]*"):
            if old.stat().st_mtime < time.time() - _SECONDS_KEPT:
                old.unlink()
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}.") from error
    name = f"{new_id()}-{options.format}.{'json' if options.single_file else 'zip'}"
    lines = export_file(project.location, folder / name, **options.model_dump())
    return Account(lines=lines, download=f"/exports/{name}")


@router.get("/exports/{name}")
def download(
    project: OpenProject, name: Annotated[str, PathStep(pattern=r"^[0-9a-f]{24}-[a-z]+\.[a-z]+$")]
) -> FileResponse:
    if not (file := _exports_folder(project) / name).is_file():
        raise UserError("That export is gone; make a new one.")
    saved_as = f"{project.location.images.name}-{name.partition('-')[2]}"
    return FileResponse(file, filename=saved_as, headers={"Cache-Control": "no-store"})


def _exports_folder(project: Project) -> Path:
    return project.location.state / "exports"
