"""Cityscapes' polygon files: one an image, painted in order, so that later shapes cover earlier."""

import posixpath
import re
from typing import Any

import numpy as np
import shapely

from polarnext.errors import checked
from polarnext.geometry.outlines import from_shape, polygons_in, to_shape
from polarnext.records import Outline
from polarnext.reporting import Notes
from polarnext_datasets.formats.documents import Entry, Side
from polarnext_datasets.formats.labels import ClassNumbers, LabelledImage, LabelledObject, LabelSet
from polarnext_datasets.formats.shapes import polygon_ring

# The data set's labels that have no instances. Any other is taken for a class of objects.
_SURROUNDINGS = {
    *("unlabeled", "ego vehicle", "rectification border", "out of roi", "static", "dynamic"),
    *("ground", "road", "sidewalk", "parking", "rail track", "building", "wall", "fence"),
    *("guard rail", "bridge", "tunnel", "pole", "polegroup", "traffic light", "traffic sign"),
    *("vegetation", "terrain", "sky"),
}
# Its own tools never paint this, so it cuts no hole into a car.
_UNPAINTED = "license plate"


class _Shape(Entry):
    label: str
    polygon: list[tuple[Any, Any]]
    deleted: bool = False


class _File(Entry):
    imgWidth: Side  # noqa: N815
    imgHeight: Side  # noqa: N815
    objects: list[_Shape]


def is_cityscapes(document: Any) -> bool:
    return isinstance(document, dict) and {"imgWidth", "objects"} <= document.keys()


def read_cityscapes(document: Any, name: str, notes: Notes) -> LabelSet:
    file = checked(_File, document, f"{name} is not a valid Cityscapes file")
    stem = posixpath.splitext(posixpath.basename(name))[0]
    stem = re.sub(r"_gt(Fine|Coarse)_polygons$", "_leftImg8bit", stem)
    # Each file is complete, also if it has no object.
    image = LabelledImage(
        None, stem, (file.imgWidth, file.imgHeight), marked_finished=True, by_stem=True
    )
    painted = _painted(file, name, image, notes)
    classes = ClassNumbers()
    shapes = np.array([to_shape(outline) for *_, outline in painted], object)
    tree = shapely.STRtree(shapes)
    for index, (called, label, outline) in enumerate(painted):
        if label in _SURROUNDINGS:
            continue
        near = tree.query(shapes[index], "intersects")
        visible = polygons_in(shapes[index] - shapely.union_all(shapes[near[near > index]]))
        if visible.is_empty:
            notes.add("Left out objects that others cover completely", called)
            continue
        whole, kind = visible.equals(shapes[index]), label.removesuffix("group")
        try:
            found = LabelledObject(
                classes.of(kind), outline if whole else from_shape(visible), crowd=kind != label
            )
            image.add(found, called, notes)
        except ValueError as error:
            image.skip(error, called, notes)
    return classes.label_set([image])


def _painted(
    file: _File, name: str, image: LabelledImage, notes: Notes
) -> list[tuple[str, str, Outline]]:
    """In order: what each shape is called in notes, its label, and its outline."""
    painted = []
    for number, shape in enumerate(file.objects, 1):
        called, label = f"{name} object {number}", shape.label.strip()
        if label in _SURROUNDINGS or label == _UNPAINTED:
            notes.add("Left out what Cityscapes does not count as objects", label)
        if shape.deleted or label == _UNPAINTED:
            continue
        try:
            ring = polygon_ring([value for point in shape.polygon for value in point])
            painted.append((called, label, [[ring]]))
        except ValueError as error:
            if label not in _SURROUNDINGS:
                image.skip(error, called, notes)
    return painted
