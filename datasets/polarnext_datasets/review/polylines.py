"""Outlines as FiftyOne's polylines, which have no holes and count in shares of the image."""

from typing import Any

from bson import ObjectId
from pydantic import Field, ValidationError

from polarnext.geometry.outlines import bridge_holes, encloses_area, points_of, unbridge_holes
from polarnext.records import Annotation, ClassName, Outline, Proposal, Record, Ring
from polarnext_datasets.review.attributes import Attributes, field_for, filled_in, read_attributes

Size = tuple[int, int]
# A polyline as FiftyOne stores it. Plain dictionaries write many times faster than its objects.
Polyline = dict[str, Any]
# Dividing by the image's size and multiplying back leaves noise far below this.
_DECIMALS = 3


class Form(Record):
    """The part of a label that both sides can change, in a shape that compares exactly."""

    label: ClassName
    rings: list[Ring]
    crowd: bool = False
    attributes: Attributes = Field(default_factory=dict)

    def outline(self, earlier: Outline | None = None) -> Outline:
        """Vertices that `earlier` has too get their exact coordinates back."""
        exact = {
            (x, y): vertex
            for part in earlier or ()
            for points in map(points_of, part)
            for (x, y), vertex in zip(points.round(_DECIMALS), points.tolist(), strict=True)
        }
        vertices = (zip(ring[::2], ring[1::2], strict=True) for ring in self.rings)
        return [
            unbridge_holes([value for vertex in ring for value in exact.get(vertex, vertex)])
            for ring in vertices
        ]


def form_of(label: Annotation | Proposal, name: str) -> Form:
    rings = [
        points_of(bridge_holes(part)).round(_DECIMALS).ravel().tolist() for part in label.outline
    ]
    if isinstance(label, Proposal):
        return Form(label=name, rings=rings)
    return Form(label=name, rings=rings, crowd=label.crowd, attributes=filled_in(label.attributes))


def read_form(polyline: Polyline, size: Size) -> Form | None:
    """None for what cannot be an annotation: a line, or a shape without a class."""
    shapes = polyline.get("points") or ()
    rings = [(points_of(shape) * size).round(_DECIMALS).ravel().tolist() for shape in shapes]
    if not rings or not all(encloses_area(ring) for ring in rings):
        return None
    try:
        return Form(
            label=polyline.get("label") or "",
            rings=rings,
            crowd=bool(polyline.get("iscrowd")),
            attributes=read_attributes(polyline),
        )
    except ValidationError:
        return None


def write_form(key: str, form: Form, size: Size, over: Polyline | None = None) -> Polyline:
    """What else the polyline `over` holds, such as tags, is kept."""
    if over:
        retired = set(map(field_for, read_attributes(over)))
        rest = {field: value for field, value in over.items() if field not in retired}
    else:
        blank = {"closed": True, "filled": True, "tags": [], "attributes": {}}
        rest = {"_id": ObjectId(key), "_cls": "Polyline", **blank}
    return {
        **rest,
        "label": form.label,
        "points": shares_of(form.rings, size),
        "iscrowd": form.crowd,
        **{field_for(name): value for name, value in form.attributes.items()},
    }


def shares_of(rings: list[Ring], size: Size) -> list[list[tuple[float, float]]]:
    # Tuples, because the garbage collector would spend a quarter of a push on as many lists.
    return [list(zip(*(points_of(ring) / size).T.tolist(), strict=True)) for ring in rings]


def proposed_polyline(key: str, proposal: Proposal, name: str, size: Size) -> Polyline:
    return write_form(key, form_of(proposal, name), size) | {"confidence": proposal.score}
