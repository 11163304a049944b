"""Asking the model about an image."""

from typing import Annotated

from fastapi import APIRouter, Body

from polarnext.geometry.polarness import Heatmap
from polarnext.records import Outline, Point, Proposal, Record, StartingPoint
from polarnext_app.server.routes.context import Jobs, OpenProject
from polarnext_datasets.store.images import image_by_id
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.proposals import answers_to, proposals_of

router = APIRouter(prefix="/{key}/images/{image_id}")
GivenOutline = Annotated[Outline, Body(embed=True)]


class ProposalSet(Record):
    model_id: int | None
    proposals: dict[str, Proposal]
    # For each proposal, the annotations and rejections that hide it while they exist.
    answers: dict[str, list[str]]


@router.post("/proposals")
def proposals(
    project: OpenProject,
    jobs: Jobs,
    image_id: int,
    upcoming: Annotated[list[int], Body(embed=True, max_length=2)],
) -> ProposalSet:
    """The current model's, made now if need be. The upcoming images are prepared meanwhile."""
    model = current_model(project)
    if model and image_by_id(project, image_id).proposed_by != model.id:
        jobs.prompt("propose", project.location, image_id)
    with project.transaction(writing=False):
        model_id = image_by_id(project, image_id).proposed_by
        stored = proposals_of(project, image_id)
    answers = answers_to(project, image_id, stored)
    for prepared in (image_id, *upcoming) if model else ():
        jobs.prepare("propose", project.location, prepared)
    return ProposalSet(model_id=model_id, proposals=stored, answers=answers)


@router.post("/outline-from")
def outline_from(
    project: OpenProject, jobs: Jobs, image_id: int, point: Annotated[Point, Body(embed=True)]
) -> Proposal | None:
    return jobs.prompt("proposal_from", project.location, image_id, point)


@router.post("/candidates")
def candidates(
    project: OpenProject, jobs: Jobs, image_id: int, outline: GivenOutline
) -> list[StartingPoint]:
    return jobs.prompt("candidates_in", project.location, image_id, outline)


@router.post("/quality")
def quality(project: OpenProject, jobs: Jobs, image_id: int, outline: GivenOutline) -> Heatmap:
    return jobs.prompt("quality_in", project.location, image_id, outline)
