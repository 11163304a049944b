"""Outlines as FiftyOne's polylines, which have no holes and count in shares of the image."""

from typing import Any

from pydantic import ValidationError

from polarnext.geometry.outlines import bridge_holes, encloses_area, points_of, unbridge_holes
from polarnext.records import ClassName, Outline, Record, Ring

Size = tuple[int, int]
# A polyline as FiftyOne stores it. Plain dictionaries write many times faster than its objects.
Polyline = dict[str, Any]
# Dividing by the image's size and multiplying back leaves noise far below this.
_DECIMALS = 3


class Form(Record):
    """The part of a label that both sides can change, in a shape that compares exactly."""

    label: ClassName
    rings: list[Ring]

    @property
    def outline(self) -> Outline:
        return [unbridge_holes(ring) for ring in self.rings]


def rings_of(outline: Outline) -> list[Ring]:
    return [points_of(bridge_holes(part)).round(_DECIMALS).ravel().tolist() for part in outline]


def read_form(polyline: Polyline, size: Size) -> Form | None:
    """None for what cannot be an annotation: a line, or a shape without a class."""
    shapes = polyline.get("points") or ()
    rings = [(points_of(shape) * size).round(_DECIMALS).ravel().tolist() for shape in shapes]
    if not rings or not all(encloses_area(ring) for ring in rings):
        return None
    try:
        return Form(label=polyline.get("label") or "", rings=rings)
    except ValidationError:
        return None


def write_form(form: Form, size: Size) -> Polyline:
    return {
        "label": form.label,
        "points": [(points_of(ring) / size).tolist() for ring in form.rings],
    }
