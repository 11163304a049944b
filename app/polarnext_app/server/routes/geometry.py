"""The editor's geometry tools. They store nothing: the page makes an edit of each answer."""

from typing import Annotated, Literal

import numpy as np
from fastapi import APIRouter, Body
from pydantic import Field
from shapely import MultiPolygon

from polarnext.errors import UserError
from polarnext.geometry import edits
from polarnext.geometry.outlines import from_shape, is_simple, polygons_in, to_shape
from polarnext.geometry.polarness import Heatmap, heatmap, polarness
from polarnext.records import Coordinate, Outline, Point, Record

router = APIRouter(prefix="/{key}/geometry")
Side = Annotated[int, Field(gt=0)]


class Shaping(Record):
    tool: Literal["tidy", "paint", "erase", "redraw", "offset", "join", "split", "hole", "part"]
    outlines: list[Outline]
    points: Annotated[list[Point], Field(max_length=100_000)] = []  # noqa: RUF012
    # The brush's radius, or the offset, in pixels.
    amount: Coordinate = 0
    # The image's width and height.
    size: tuple[Side, Side]
    # Outlines that the result must not overlap.
    avoid: list[Outline] = []  # noqa: RUF012


_FEWEST_POINTS = {"paint": 1, "erase": 1, "redraw": 2, "split": 2, "hole": 3, "part": 3}


@router.post("/shape")
def shape(request: Shaping) -> list[Outline]:
    """The outlines that take the place of the given ones: none if there is nothing to change."""
    if len(request.points) < _FEWEST_POINTS.get(request.tool, 0):
        raise UserError(f"The {request.tool} tool needs more points.")
    before = edits.joined([to_shape(outline) for outline in request.outlines])
    if before.is_empty and request.tool != "paint":
        raise UserError("The outline encloses no area; move a vertex, or delete it.")
    others = [to_shape(outline) for outline in request.avoid]
    results = [edits.confined(made, request.size, others) for made in _made(request, before)]
    if any(result.is_empty for result in results):
        raise UserError("That would leave nothing of the object, so it was left as it was.")
    if request.tool == "tidy" and results[0] is before and all(map(is_simple, request.outlines)):
        return []
    if request.tool not in ("tidy", "join", "split") and (results[0] ^ before).area == 0:
        return []
    return [from_shape(result) for result in results]


def _made(request: Shaping, before: MultiPolygon) -> list[MultiPolygon]:
    points = np.array(request.points)
    match request.tool:
        case "paint" | "erase":
            return [edits.brushed(before, points, abs(request.amount), request.tool == "paint")]
        case "redraw":
            return [edits.redrawn(before, points)]
        case "offset":
            return [edits.offset(before, request.amount)]
        case "split":
            return edits.split(before, points)
        case "hole" | "part":
            drawn = to_shape([[points.ravel().tolist()]])
            return [polygons_in(before - drawn if request.tool == "hole" else before | drawn)]
        case _:
            return [before]


@router.post("/simplifications")
def simplifications(outline: Annotated[Outline, Body(embed=True)]) -> list[Outline]:
    return [from_shape(form) for form in edits.simplifications(to_shape(outline))]


@router.post("/polarness")
def polarness_map(
    outline: Annotated[Outline, Body()], rays: Annotated[int, Body(ge=12, le=72)]
) -> Heatmap:
    area = to_shape(outline)
    return heatmap(area, lambda points: polarness(area, points, rays))
