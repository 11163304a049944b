"""What the editor needs of a review in FiftyOne."""

from fastapi import APIRouter

from polarnext.errors import UserError
from polarnext_app.server.reviewing import Assessment
from polarnext_app.server.routes.context import OpenProject, Server
from polarnext_datasets.review.conflicts import Conflict, conflicts_of, dismiss_conflict
from polarnext_datasets.store.images import image_by_id

router = APIRouter(prefix="/{key}/review")


@router.get("/assessment")
def assessment(project: OpenProject, server: Server) -> Assessment | None:
    return server.reviewing.assessments.get(project.location)


@router.get("/{image_id}/conflicts")
def conflicts(project: OpenProject, image_id: int) -> dict[int, Conflict]:
    return conflicts_of(project, image_by_id(project, image_id).id)


@router.post("/{image_id}/conflicts/{conflict_id}/dismiss")
def dismiss(project: OpenProject, image_id: int, conflict_id: int) -> None:
    if conflict_id in conflicts(project, image_id):
        dismiss_conflict(project, image_id, conflict_id)


@router.post("/{image_id}/show")
def show(key: str, project: OpenProject, server: Server, image_id: int) -> tuple[str, list[str]]:
    """Syncs. Returns the address of the image in the App, and the sync's account."""
    image = image_by_id(project, image_id)
    lines = server.reviewing.sync(project.location)
    sample_id = project.value("SELECT sample_id FROM exchanges WHERE image_id = ?", image.id)
    if sample_id is None:
        raise UserError(f"{image.path} could not be sent to FiftyOne.")
    return f"{server.reviewing.open_app(project, key)}?id={sample_id}", lines
