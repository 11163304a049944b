"""The project as a whole: its overview, edits, classes and decoding."""

from fastapi import APIRouter
from fastapi.responses import Response

from polarnext.decoding import Decoding
from polarnext.errors import UserError
from polarnext.records import ObjectClass, Record, Status
from polarnext_app.jobs.scheduler import TrainingJob
from polarnext_app.server.routes.context import Asker, Limit, Offset, OpenProject, Server
from polarnext_app.server.routes.learning import ModelSummary
from polarnext_app.workflows.pictures import object_picture
from polarnext_datasets.store.annotations import PlacedAnnotation, annotations_in_class
from polarnext_datasets.store.classes import PALETTE, class_removal, classes_of
from polarnext_datasets.store.decoding import set_decoding
from polarnext_datasets.store.edit_log import apply_operation, latest_revision
from polarnext_datasets.store.images import count_by_status
from polarnext_datasets.store.learning import Learning, learning_of
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.operations import Change, Operation, Receipt, StatusChange
from polarnext_datasets.store.people import Person
from polarnext_datasets.store.statistics import count_by_class

router = APIRouter()


class Overview(Record):
    name: str
    # Empty on a shared server, whose paths are nobody else's business.
    folder: str
    person: Person
    revision: int
    counts: dict[Status, int]
    classes: dict[str, ObjectClass]
    palette: tuple[str, ...]
    model: ModelSummary | None
    learning: Learning
    job: TrainingJob | None


@router.get("/latest")
def latest_project(server: Server) -> str:
    return server.latest_key


@router.get("/{key}")
def overview(project: OpenProject, server: Server, person: Asker) -> Overview:
    server.handouts.keep(project, person)
    server.scheduler.train_if_due(project)
    # The job first: if it says that training is done, the model read after it is the new one.
    job = server.scheduler.training_job(project.location)
    with project.transaction(writing=False):
        model = current_model(project)
        return Overview(
            name=project.location.images.name,
            folder="" if server.shared else str(project.location.images),
            person=person,
            revision=latest_revision(project),
            counts=count_by_status(project),
            classes=classes_of(project),
            palette=PALETTE,
            model=ModelSummary.of(model) if model else None,
            learning=learning_of(project),
            job=job,
        )


@router.post("/{key}/operations")
def apply(project: OpenProject, person: Asker, operation: Operation) -> Receipt:
    verdicts = (change for change in operation.changes if isinstance(change, StatusChange))
    if not person.reviewer and any(v.after == Status.APPROVED or v.comment for v in verdicts):
        raise UserError("Only a reviewer can approve an image or send it back.")
    return apply_operation(project, operation, person.name)


@router.get("/{key}/class-counts")
def class_counts(project: OpenProject) -> dict[str, int]:
    return count_by_class(project)


@router.get("/{key}/classes/{class_id}/removal")
def removal(project: OpenProject, class_id: str, into: str = "") -> list[Change]:
    """Changes nothing: the page shows what these touch, and sends them as an undoable edit."""
    return class_removal(project, class_id, into or None)


@router.get("/{key}/classes/{class_id}/annotations")
def in_class(
    project: OpenProject, class_id: str, offset: Offset = 0, limit: Limit = 100
) -> list[PlacedAnnotation]:
    return annotations_in_class(project, class_id, offset, limit)


@router.get("/{key}/images/{image_id}/annotations/{annotation_id}/picture")
def picture(project: OpenProject, image_id: int, annotation_id: str) -> Response:
    content = object_picture(project, image_id, annotation_id)
    return Response(content, media_type="image/jpeg", headers={"Cache-Control": "no-cache"})


@router.post("/{key}/decoding")
def choose_decoding(project: OpenProject, decoding: Decoding) -> None:
    set_decoding(project, decoding)
