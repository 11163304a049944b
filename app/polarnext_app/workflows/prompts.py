"""Questions to PolarNeXt about the open image, with recent answers kept at hand."""

from functools import lru_cache

from polarnext.errors import UserError
from polarnext.geometry.outlines import from_shape, to_shape
from polarnext.geometry.polarness import Heatmap
from polarnext.inference.lookalikes import lookalikes
from polarnext.inference.predictor import Analysis, Predictor
from polarnext.pictures import Picture
from polarnext.records import Outline, Point, Proposal, StartingPoint
from polarnext_app.workflows.proposing import picture_of, proposer_for, required_model
from polarnext_datasets.store.annotations import annotations_of
from polarnext_datasets.store.classes import current_class_ids
from polarnext_datasets.store.project import Location, Project


def prepare(location: Location, image_id: int) -> None:
    with Project(location) as project:
        _analysed(project, image_id).prepare()


def proposal_from(location: Location, image_id: int, point: Point) -> Proposal | None:
    with Project(location) as project:
        found = _analysed(project, image_id).proposal_from(point)
        class_id = found and current_class_ids(project).get(found.class_id, "")
    return found and found.model_copy(update={"class_id": class_id})


def candidates_in(location: Location, image_id: int, outline: Outline) -> list[StartingPoint]:
    with Project(location) as project:
        return _analysed(project, image_id).candidates_in(outline)


def quality_in(location: Location, image_id: int, outline: Outline) -> Heatmap:
    with Project(location) as project:
        return _analysed(project, image_id).quality_in(outline)


def more_like_these(location: Location, image_id: int) -> list[Proposal]:
    """Objects like those that the image has annotations for. It needs no model of the project's."""
    with Project(location) as project:
        picture, annotations = picture_of(project, image_id), annotations_of(project, image_id)
    shapes = (
        (to_shape(one.outline), one.class_id) for one in annotations.values() if not one.crowd
    )
    if not (examples := [pair for pair in shapes if pair[0]]):
        raise UserError("Outline two or three objects first, as examples.")
    class_ids = list(dict.fromkeys(class_id for _, class_id in examples))
    classes = [class_ids.index(class_id) for _, class_id in examples]
    return [
        Proposal(
            class_id=class_ids[found.class_index],
            score=found.score,
            outline=from_shape(found.shape),
            start=found.start,
        )
        for found in lookalikes(picture, [shape for shape, _ in examples], classes)
    ]


def _analysed(project: Project, image_id: int) -> Analysis:
    predictor = proposer_for(project.location, required_model(project))
    if not isinstance(predictor, Predictor):
        raise UserError("The everyday model has no starting points; train a model for those.")
    return _analysis(predictor, picture_of(project, image_id))


@lru_cache(maxsize=4)
def _analysis(predictor: Predictor, picture: Picture) -> Analysis:
    return predictor.analyse(picture)
