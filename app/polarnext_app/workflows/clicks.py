"""Outlines from clicks and boxes, through SAM. They need no model of the project's."""

from functools import lru_cache

from polarnext.errors import UserError
from polarnext.geometry.outlines import from_shape, to_shape
from polarnext.geometry.views import Window
from polarnext.inference.lanes import on_half_the_threads
from polarnext.inference.prompting import corrected, prompted
from polarnext.inference.sam import Embedding, Prompt, sam
from polarnext.pictures import Picture
from polarnext.records import Outline, Point
from polarnext_app.workflows.proposing import image_cache, picture_of
from polarnext_datasets.store.project import Location, Project


def prepare(location: Location, image_id: int) -> None:
    _embedding_of(location, image_id, None)


def outline_at(
    location: Location, image_id: int, window: Window | None, points: list[Point]
) -> Outline:
    """From one point, or from two corners of a box. Empty if SAM sees nothing there."""
    prompt = Prompt.of(points) if len(points) == 1 else Prompt.of(box=[*points[0], *points[1]])
    embedding = _embedding_of(location, image_id, window)
    with on_half_the_threads():
        return from_shape(prompted(embedding, prompt)[0])


def outline_corrected(
    location: Location,
    image_id: int,
    window: Window | None,
    outline: Outline,
    point: Point,
    add: bool,
) -> Outline:
    if not (shape := to_shape(outline)):
        raise UserError("That outline encloses nothing.")
    embedding = _embedding_of(location, image_id, window)
    with on_half_the_threads():
        return from_shape(corrected(embedding, shape, point, add))


def _embedding_of(location: Location, image_id: int, window: Window | None) -> Embedding:
    with Project(location) as project:
        picture = picture_of(project, image_id)
    left, top, width, height = window = window or picture.whole
    if left + width > picture.size[0] or top + height > picture.size[1]:
        raise UserError("That window reaches outside the image.")
    return _embedding(location, picture, window)


@lru_cache(maxsize=4)
def _embedding(location: Location, picture: Picture, window: Window) -> Embedding:
    return sam().embed(picture, window, image_cache(location))
