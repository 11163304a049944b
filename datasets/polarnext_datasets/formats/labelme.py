"""labelme: one JSON file an image."""

import base64
import io
import itertools
import math
import posixpath
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field
from pydantic_core import to_json

from polarnext.errors import checked
from polarnext.geometry.masks import trace_mask
from polarnext.geometry.outlines import (
    bridge_holes,
    from_shape,
    points_of,
    polygons_in,
    to_shape,
    unbridge_holes,
)
from polarnext.records import Outline
from polarnext.reporting import Notes
from polarnext_datasets.formats.documents import Entry, Side
from polarnext_datasets.formats.labels import (
    ClassNumbers,
    LabelledImage,
    LabelledObject,
    LabelSet,
)
from polarnext_datasets.formats.masks import mask_values
from polarnext_datasets.formats.shapes import (
    NO_AREA,
    ROUNDED,
    box_outline,
    checked_outline,
    checked_ring,
    ellipse_outline,
    polygon_ring,
)

_IGNORED, _BACKGROUND, _CROWD_FLAG = "__ignore__", "_background_", "iscrowd"


class _Shape(Entry):
    label: str | None = None
    points: Any = None
    shape_type: str | None = None
    group_id: int | None = None
    flags: dict[str, bool] | None = None
    description: str | None = None
    mask: str | None = None

    @property
    def kind(self) -> str:
        return (self.shape_type or "polygon").strip().lower()


class _File(Entry):
    shapes: list[_Shape]
    image_path: str = Field(alias="imagePath")
    width: Side | None = Field(None, alias="imageWidth")
    height: Side | None = Field(None, alias="imageHeight")
    flags: dict[str, Any] | None = None
    polarnext_finished: bool = False


def is_labelme(document: Any) -> bool:
    return isinstance(document, dict) and "shapes" in document


def read_labelme(document: Any, name: str, notes: Notes) -> LabelSet:
    """Shapes with the same label and `group_id` are the parts of one object."""
    file, classes = checked(_File, document, f"{name} is not a valid labelme file"), ClassNumbers()
    size = (file.width, file.height) if file.width and file.height else None
    fields = {"flags": file.flags} if file.flags else {}
    image = LabelledImage(None, file.image_path, size, [], False, file.polarnext_finished, fields)
    objects: dict[object, tuple[str, LabelledObject]] = {}
    for index, shape in enumerate(file.shapes):
        called = f"{name} shape {index + 1}"
        try:
            outline = _outline(shape, called, notes)
            if shape.label == _BACKGROUND:
                objects = _without(objects, outline)
                notes.add(f"Cut {_BACKGROUND} shapes out of the objects under them", called)
                continue
            found = _object(shape, outline, classes)
        except ValueError as error:
            image.skip(error, called, notes)
            continue
        key = index if shape.group_id is None else (shape.label, shape.group_id)
        if key in objects:
            called, first = objects[key]
            found = replace(first, outline=first.outline + outline, box_only=False)
        objects[key] = called, found
    for called, found in objects.values():
        image.add(found, called, notes)
    return classes.label_set([image])


def _object(shape: _Shape, outline: Outline, classes: ClassNumbers) -> LabelledObject:
    flags, given = dict(shape.flags or {}), shape.fields.get("attributes")
    crowd = flags.pop(_CROWD_FLAG, False) or shape.label == _IGNORED
    fields = {
        "attributes": (given if isinstance(given, dict) else {}) | flags,
        "group_id": shape.group_id,
        "description": shape.description,
    }
    score = shape.fields.get("score")
    return LabelledObject(
        classes.of(shape.label),
        outline,
        crowd=crowd,
        score=score if isinstance(score, float) and math.isfinite(score) else None,
        fields={key: value for key, value in fields.items() if value not in (None, "", {})},
        box_only=shape.kind == "rectangle" and not crowd,
    )


def _outline(shape: _Shape, called: str, notes: Notes) -> Outline:
    pairs: list[Any] = shape.points if isinstance(shape.points, list) else [None]
    if not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise ValueError("their points are not pairs of x and y")
    ring = checked_ring([value for pair in pairs for value in pair])
    match shape.kind, len(pairs):
        case "polygon" | "oriented_rectangle" | "rotation", _:
            return [unbridge_holes(polygon_ring(ring))]
        case "rectangle", 2 | 4:
            corners = points_of(ring)
            return box_outline([*corners.min(0).tolist(), *np.ptp(corners, axis=0).tolist()])
        case "circle", 2:
            outline = ellipse_outline(ring[:2], [math.dist(ring[:2], ring[2:])] * 2)
            notes.add(ROUNDED, called)
            return outline
        case "mask", 2:
            values, _ = mask_values(io.BytesIO(_decoded(shape.mask or "")))
            if not (traced := trace_mask((values > 0).astype(np.uint8), *map(int, ring[:2]))):
                raise ValueError("they have no outline")
            return checked_outline(traced)
    raise ValueError(NO_AREA)


def _decoded(text: str) -> bytes:
    try:
        return base64.b64decode(text)
    except ValueError:
        raise ValueError("their mask is damaged") from None


def _without(
    objects: dict[object, tuple[str, LabelledObject]], background: Outline
) -> dict[object, tuple[str, LabelledObject]]:
    cut, left = to_shape(background), {}
    for key, (called, found) in objects.items():
        if not found.box_only and (shape := to_shape(found.outline)).intersects(cut):
            found = replace(found, outline=from_shape(polygons_in(shape - cut)))
        if found.outline:
            left[key] = called, found
    return left


def write_labelme(image: LabelledImage, names: dict[int, str]) -> bytes:
    """To be saved beside the image. `names` has the class names by category id."""
    assert image.size
    given = [found.fields.get("group_id") for found in image.objects]
    unused = itertools.count(max((n for n in given if isinstance(n, int)), default=-1) + 1)
    shapes: list[dict[str, Any]] = []
    taken = set()
    for found, imported in zip(image.objects, given, strict=True):
        label, group = names[found.category_id], imported if isinstance(imported, int) else None
        # A group that another object of the class has would join the two.
        if len(found.outline) > 1 if group is None else (label, group) in taken:
            group = next(unused)
        taken.add((label, group))
        common = {"label": label, "group_id": group, **_details(found, label)}
        shapes += (
            common | {"points": points_of(bridge_holes(part)).tolist()} for part in found.outline
        )
    document = {
        "version": "5.0.0",
        "flags": image.fields.get("flags", {}),
        "shapes": shapes,
        "imagePath": posixpath.basename(image.file_name),
        "imageData": None,
        "imageHeight": image.size[1],
        "imageWidth": image.size[0],
        **({} if shapes else {"polarnext_finished": True}),
    }
    return to_json(document, indent=2)


def _details(found: LabelledObject, label: str) -> dict[str, Any]:
    given = found.fields.get("attributes")
    attributes = given if isinstance(given, dict) else {}
    flags = {key: value for key, value in attributes.items() if isinstance(value, bool)}
    others = {key: value for key, value in attributes.items() if key not in flags}
    return {
        "shape_type": "polygon",
        "description": str(found.fields.get("description", "")),
        "flags": flags | ({_CROWD_FLAG: True} if found.crowd and label != _IGNORED else {}),
        **({"attributes": others} if others else {}),
    }
