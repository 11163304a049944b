"""COCO instance files."""

import re
from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, BeforeValidator, Field, StrictInt, ValidationError
from pydantic_core import to_json

from polarnext.errors import UserError, checked
from polarnext.geometry.outlines import (
    areas_and_bounds,
    bridge_holes,
    encloses_area,
    unbridge_holes,
)
from polarnext.records import ClassName, Outline, Ring
from polarnext.reporting import Notes
from polarnext_datasets.formats.crowds import Crowds, settle_crowds
from polarnext_datasets.formats.documents import Entry, Side, parse_json
from polarnext_datasets.formats.labels import (
    FileId,
    LabelledClass,
    LabelledImage,
    LabelledObject,
    LabelSet,
)
from polarnext_datasets.formats.rle import trace_rle
from polarnext_datasets.formats.shapes import box_outline, checked_outline, checked_ring
from polarnext_datasets.formats.sources import read_label_file

_WRITTEN_AT_ONCE = 5000
_NO_SEGMENTATION = "their segmentation is neither polygons nor a run-length mask"


def _as_number(value: object) -> object:
    """VIA quotes its ids, and spreadsheets add ".0". Other text, even "007", stays text."""
    if type(value) is int:
        return value
    whole = re.fullmatch(r"(0|[1-9][0-9]{0,17})(\.0)?", str(value))
    return int(whole[1]) if whole else value


# Well inside SQLite's integers, leaving room to number new things after the largest.
_Number = Annotated[int, Field(ge=-(2**62), le=2**62)]
Id = Annotated[Annotated[_Number, Field(strict=True)] | str, BeforeValidator(_as_number)]


class _Category(Entry):
    id: _Number
    name: ClassName


class _Image(Entry):
    id: Id
    file_name: str
    width: Side | None = None
    height: Side | None = None
    polarnext_finished: bool = False


class _Annotation(Entry):
    id: Id | None = None
    image_id: Id
    category_id: _Number | None = None
    segmentation: Any = None
    iscrowd: bool | None = None
    score: float | None = None
    # Named so that they are not kept: they are computed from the outline on export.
    area: Any = None
    bbox: Any = None


class _File(Entry):
    images: list[_Image]
    categories: list[_Category] = Field(default_factory=list)
    annotations: list[_Annotation] = Field(default_factory=list)


class _Rle(BaseModel):
    size: tuple[Side, Side]
    counts: list[StrictInt] | str


def load_coco(path: Path, notes: Notes, crowds: Crowds | None = None) -> LabelSet:
    document = parse_json(read_label_file(path), str(path))
    if not is_coco(document):
        raise UserError(f'{path} is not a COCO file: it has no "images" list.')
    return settle_crowds(read_coco(document, str(path), notes), str(path), crowds, notes)


def is_coco(document: Any) -> bool:
    return isinstance(document, dict) and "images" in document


def read_coco(document: Any, name: str, notes: Notes) -> LabelSet:
    """An object that cannot be read is noted, and leaves its image incomplete."""
    file = checked(_File, document, f"{name} is not a valid COCO file")
    classes: dict[int, LabelledClass] = {}
    for category in file.categories:
        known = classes.setdefault(
            category.id, LabelledClass(category.id, category.name, category.fields)
        )
        if known.name != category.name:
            raise UserError(f"{name} gives the category id {category.id} to two names.")
    images: dict[FileId, LabelledImage] = {}
    for entry in file.images:
        size = (entry.width, entry.height) if entry.width and entry.height else None
        image = LabelledImage(
            entry.id, entry.file_name, size, [], False, entry.polarnext_finished, entry.fields
        )
        if images.setdefault(entry.id, image).file_name != entry.file_name:
            raise UserError(f"{name} gives the image id {entry.id} to two files.")

    for index, annotation in enumerate(file.annotations):
        called = f"annotations[{index}]" if annotation.id is None else f"id {annotation.id}"
        if (owner := images.get(annotation.image_id)) is None:
            notes.add("Skipped annotations whose image the file does not list", called)
            continue
        try:
            owner.add(_read_object(annotation, owner, classes, called, notes), called, notes)
        except ValueError as error:
            if annotation.score is None:
                owner.skip(error, called, notes)
            else:
                notes.add(f"Skipped proposals because {error}", called)
    return LabelSet(list(images.values()), list(classes.values()), file.fields)


def _read_object(
    annotation: _Annotation,
    image: LabelledImage,
    classes: dict[int, LabelledClass],
    called: str,
    notes: Notes,
) -> LabelledObject:
    if annotation.category_id is None or annotation.category_id not in classes:
        raise ValueError("the file does not list their category")
    given: Any = annotation.segmentation
    # Some tools write a box's empty segmentation as one empty polygon.
    box_only = (not given or given == [[]]) and bool(annotation.bbox)
    verbatim: Any = None
    if box_only:
        outline = box_outline(annotation.bbox)
    elif isinstance(given, dict):
        outline, verbatim = _read_mask(given, image), given
    else:
        rings = _read_polygons(given or [], called, notes)
        outline = [unbridge_holes(ring) for ring in rings]
        verbatim = rings if any(len(part) > 1 for part in outline) else None
    if not outline:
        raise ValueError("they have no outline")
    return LabelledObject(
        annotation.category_id,
        outline,
        annotation.id,
        bool(annotation.iscrowd),
        annotation.score,
        verbatim,
        annotation.fields,
        box_only,
    )


def _read_mask(segmentation: dict[str, Any], image: LabelledImage) -> Outline:
    try:
        rle = _Rle.model_validate(segmentation)
    except ValidationError:
        raise ValueError(_NO_SEGMENTATION) from None
    height, width = rle.size
    image.size = image.size or (width, height)
    if image.size != (width, height):
        raise ValueError("their mask's size is not the image's")
    return checked_outline(trace_rle(rle.counts, width, height))


def _read_polygons(segmentation: Any, called: str, notes: Notes) -> list[Ring]:
    if not isinstance(segmentation, list):
        raise ValueError(_NO_SEGMENTATION)
    # VIA leaves out the outer list.
    flat = segmentation and not isinstance(segmentation[0], list)
    rings = [checked_ring(ring) for ring in ([segmentation] if flat else segmentation)]
    kept = [ring for ring in rings if encloses_area(ring)]
    if 0 < len(kept) < len(rings):
        notes.add("Left out parts that enclose no area", called)
    return kept


def write_coco(labels: LabelSet) -> bytes:
    """Every image needs an id and a size, and every object an id."""
    placed = [(image.id, found) for image in labels.images for found in image.objects]
    document = {
        "info": {},
        **labels.fields,
        "categories": [
            {"id": category.id, "name": category.name, **category.fields}
            for category in labels.classes
        ],
        "images": [_image_entry(image) for image in labels.images],
        "annotations": [
            entry
            for some in batched(placed, _WRITTEN_AT_ONCE, strict=False)
            for entry in _object_entries(some)
        ],
    }
    # Escaped, because pycocotools opens the file in the system's encoding.
    return to_json(document, ensure_ascii=True)


def _image_entry(image: LabelledImage) -> dict[str, Any]:
    assert image.size
    entry = {"id": image.id, "file_name": image.file_name, **image.fields}
    entry["width"], entry["height"] = image.size
    return entry | (
        {"polarnext_finished": True} if image.marked_finished and not image.objects else {}
    )


def _object_entries(placed: Sequence[tuple[FileId | None, LabelledObject]]) -> list[dict[str, Any]]:
    measures = areas_and_bounds([found.outline for _, found in placed])
    measures[:, 3:] -= measures[:, 1:3]
    return [
        {
            "id": found.id,
            "image_id": image_id,
            "category_id": found.category_id,
            # COCO's polygons have no holes, so each hole is bridged to its outer ring.
            "segmentation": found.segmentation or [bridge_holes(part) for part in found.outline],
            "area": area,
            "bbox": box,
            "iscrowd": int(found.crowd),
            **({} if found.score is None else {"score": found.score}),
            **found.fields,
        }
        for (image_id, found), (area, *box) in zip(
            placed, np.round(measures, 2).tolist(), strict=True
        )
    ]
