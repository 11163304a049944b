"""Asking the models about an image."""

from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import Field, NonNegativeInt, PositiveInt

from polarnext.geometry.polarness import Heatmap
from polarnext.records import Outline, Point, Proposal, Record, StartingPoint, new_id
from polarnext_app.server.routes.context import Jobs, OpenProject
from polarnext_datasets.store.images import image_by_id
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.proposals import answers_to, has_boxes, proposals_of

router = APIRouter(prefix="/{key}/images/{image_id}")
GivenOutline = Annotated[Outline, Body(embed=True)]
Upcoming = Annotated[list[int], Body(embed=True, max_length=2)]
# Left, top, width and height of what SAM is to look at; None for the whole image.
GivenWindow = tuple[NonNegativeInt, NonNegativeInt, PositiveInt, PositiveInt] | None
_LOOKALIKE_THRESHOLD = 0.2


class ProposalSet(Record):
    model_id: int | None
    proposals: dict[str, Proposal]
    # For each proposal, the annotations and rejections that hide it while they exist.
    answers: dict[str, list[str]]
    # The score to show them from, if they call for a certain one.
    threshold: float | None


class Pointing(Record):
    window: GivenWindow
    # A click, or a box's top-left and bottom-right corners.
    points: list[Point] = Field(min_length=1, max_length=2)


class Correction(Record):
    window: GivenWindow
    outline: Outline
    point: Point
    add: bool


@router.post("/proposals")
def proposals(project: OpenProject, jobs: Jobs, image_id: int, upcoming: Upcoming) -> ProposalSet:
    """The current model's, made now if need be. The upcoming images are prepared meanwhile."""
    model = current_model(project)

    def is_due(image_id: int) -> bool:
        proposed_by = image_by_id(project, image_id).proposed_by
        return bool(model and proposed_by != model.id) or has_boxes(project, image_id)

    if is_due(image_id):
        jobs.prompt("proposing:propose", project.location, image_id)
    with project.transaction(writing=False):
        model_id = image_by_id(project, image_id).proposed_by
        stored = proposals_of(project, image_id)
    if model and model.checkpoint:
        jobs.prepare("prompts:prepare", project.location, image_id)
    for coming in filter(is_due, upcoming):
        jobs.prepare_ahead("proposing:propose", project.location, coming)
    return ProposalSet(
        model_id=model_id,
        proposals=stored,
        answers=answers_to(project, image_id, stored),
        threshold=model.card.score_threshold if model else None,
    )


@router.post("/more-like-these")
def more_like_these(project: OpenProject, jobs: Jobs, image_id: int) -> ProposalSet:
    """They are not stored: they belong to the examples of the moment."""
    found = jobs.prompt("prompts:more_like_these", project.location, image_id)
    keyed = {new_id(): proposal for proposal in found}
    answers = answers_to(project, image_id, keyed)
    return ProposalSet(
        model_id=None, proposals=keyed, answers=answers, threshold=_LOOKALIKE_THRESHOLD
    )


@router.post("/outline-from")
def outline_from(
    project: OpenProject, jobs: Jobs, image_id: int, point: Annotated[Point, Body(embed=True)]
) -> Proposal | None:
    return jobs.prompt("prompts:proposal_from", project.location, image_id, point)


@router.post("/candidates")
def candidates(
    project: OpenProject, jobs: Jobs, image_id: int, outline: GivenOutline
) -> list[StartingPoint]:
    return jobs.prompt("prompts:candidates_in", project.location, image_id, outline)


@router.post("/quality")
def quality(project: OpenProject, jobs: Jobs, image_id: int, outline: GivenOutline) -> Heatmap:
    return jobs.prompt("prompts:quality_in", project.location, image_id, outline)


@router.post("/sam/prepare")
def prepare_sam(project: OpenProject, jobs: Jobs, image_id: int, upcoming: Upcoming) -> None:
    """Answers once the image is ready for clicks. The upcoming images follow meanwhile."""
    jobs.prompt("clicks:prepare", project.location, image_id)
    for coming in upcoming:
        jobs.prepare_ahead("clicks:prepare", project.location, coming)


@router.post("/sam/outline")
def sam_outline(project: OpenProject, jobs: Jobs, image_id: int, asked: Pointing) -> Outline | None:
    where = (project.location, image_id, asked.window)
    return jobs.prompt("clicks:outline_at", *where, asked.points) or None


@router.post("/sam/correction")
def sam_correction(
    project: OpenProject, jobs: Jobs, image_id: int, asked: Correction
) -> Outline | None:
    where = (project.location, image_id, asked.window)
    return (
        jobs.prompt("clicks:outline_corrected", *where, asked.outline, asked.point, asked.add)
        or None
    )
