"""The editor's traffic. Plain routes, because they are fast and fail with real error codes."""

from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, UploadFile
from fastapi.responses import FileResponse, Response

from polarnext.errors import UserError
from polarnext.images import displayable_copy
from polarnext.records import Proposal, StartingPoint
from polarnext_app.jobs.scheduler import Scheduler
from polarnext_app.server.messages import (
    ImageState,
    ModelSummary,
    OutlinePrompt,
    Overview,
    PointPrompt,
    ProposalSet,
)
from polarnext_app.server.workspace import Workspace
from polarnext_app.workflows.adding_images import add_image_file
from polarnext_app.workflows.labels import local_author
from polarnext_datasets.store import images
from polarnext_datasets.store.annotations import annotations_of, rejections_of
from polarnext_datasets.store.classes import PALETTE, classes_of
from polarnext_datasets.store.edit_log import apply_operation, latest_revision
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.operations import Operation, Receipt
from polarnext_datasets.store.project import Project
from polarnext_datasets.store.proposals import answers_to, proposals_of

router = APIRouter(prefix="/editor-api")


def _workspace(request: Request) -> Workspace:
    return request.app.state.workspace


def _project(key: str, request: Request) -> Project:
    return _workspace(request).project(key)


def _scheduler(request: Request) -> Scheduler:
    return _workspace(request).scheduler


OpenProject = Annotated[Project, Depends(_project)]
Jobs = Annotated[Scheduler, Depends(_scheduler)]


def export_path(project: Project) -> Path:
    """Where the page's latest export waits to be downloaded."""
    return project.location.state / "export.json"


@router.get("/latest")
def latest_project(request: Request) -> str:
    return _workspace(request).latest_key


@router.get("/{key}")
def overview(project: OpenProject, jobs: Jobs) -> Overview:
    # The job first: if it says that training is done, the model read after it is the new one.
    job = jobs.training_job(project.location)
    with project.transaction(writing=False):
        model = current_model(project)
        return Overview(
            name=project.location.images.name,
            folder=str(project.location.images),
            revision=latest_revision(project),
            counts=images.count_by_status(project),
            first_image=images.first_image(project),
            classes=classes_of(project),
            palette=PALETTE,
            model=None
            if model is None
            else ModelSummary(
                id=model.id,
                recipe=model.card.recipe.name,
                class_ids=model.class_ids,
                **model.card.model_dump(exclude={"recipe", "classes"}),
            ),
            job=job,
        )


@router.post("/{key}/operations")
def apply(project: OpenProject, operation: Operation) -> Receipt:
    return apply_operation(project, operation, local_author())


@router.get("/{key}/export")
def download_export(project: OpenProject) -> FileResponse:
    if not export_path(project).is_file():
        raise UserError("Nothing has been exported from the page yet.")
    name = f"{project.location.images.name}-coco.json"
    return FileResponse(export_path(project), filename=name, headers={"Cache-Control": "no-store"})


@router.get("/{key}/images")
def list_images(
    project: OpenProject,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=500)] = 100,
) -> list[images.ListedImage]:
    return images.list_images(project, offset, limit)


@router.post("/{key}/images")
def add_image(project: OpenProject, file: UploadFile) -> int:
    return add_image_file(project, file.filename or "", file.file)


@router.get("/{key}/images/{image_id}")
def image_state(project: OpenProject, image_id: int) -> ImageState:
    with project.transaction(writing=False):
        return ImageState(
            image=images.image_by_id(project, image_id),
            annotations=annotations_of(project, image_id),
            rejections=rejections_of(project, image_id),
            neighbours=images.neighbours_of(project, image_id),
        )


@router.get("/{key}/images/{image_id}/pixels")
def pixels(project: OpenProject, image_id: int) -> Response:
    image = images.image_by_id(project, image_id)
    # Measured now, an image can be followed through a rename once it has labels.
    images.size_of(project, image)
    file, headers = images.file_of(project, image), {"Cache-Control": "no-cache"}
    if (copy := displayable_copy(file)) is None:
        return FileResponse(file, headers=headers)
    return Response(copy[0], headers=headers, media_type=f"image/{copy[1]}")


@router.post("/{key}/images/{image_id}/proposals")
def proposals(project: OpenProject, jobs: Jobs, image_id: int) -> ProposalSet:
    """The current model's, made now if need be. The next images are prepared meanwhile."""
    if model := current_model(project):
        if images.image_by_id(project, image_id).proposed_by != model.id:
            jobs.prompt("propose", project.location, image_id)
        for upcoming in (image_id, *images.neighbours_of(project, image_id).to_do):
            jobs.prepare("propose", project.location, upcoming)
    with project.transaction(writing=False):
        model_id = images.image_by_id(project, image_id).proposed_by
        stored = proposals_of(project, image_id)
    answers = answers_to(project, image_id, stored)
    return ProposalSet(model_id=model_id, proposals=stored, answers=answers)


@router.post("/{key}/images/{image_id}/outline-from")
def outline_from(
    project: OpenProject, jobs: Jobs, image_id: int, prompt: PointPrompt
) -> Proposal | None:
    return jobs.prompt("proposal_from", project.location, image_id, prompt.point)


@router.post("/{key}/images/{image_id}/candidates")
def candidates(
    project: OpenProject, jobs: Jobs, image_id: int, prompt: OutlinePrompt
) -> list[StartingPoint]:
    return jobs.prompt("candidates_in", project.location, image_id, prompt.outline)
