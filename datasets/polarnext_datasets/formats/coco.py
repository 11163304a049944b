"""COCO instance files."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictInt,
    TypeAdapter,
    ValidationError,
)

from polarnext.errors import UserError, first_problem
from polarnext.geometry.outlines import bridge_holes, encloses_area, to_shape, unbridge_holes
from polarnext.records import MOST_VERTICES, ClassName, Coordinate, Part
from polarnext.reporting import Notes
from polarnext_datasets.formats.labels import (
    FileId,
    LabelledClass,
    LabelledImage,
    LabelledObject,
    LabelSet,
)
from polarnext_datasets.formats.rle import trace_rle

LARGEST_FILE = 2 * 1024**3


def _as_number(value: object) -> object:
    """VIA quotes its ids, and spreadsheets add ".0". Other text, even "007", stays text."""
    whole = re.fullmatch(r"(0|[1-9][0-9]{0,17})(\.0)?", str(value))
    return int(whole[1]) if whole else value


# Well inside SQLite's integers, leaving room to number new things after the largest.
_Number = Annotated[int, Field(ge=-(2**62), le=2**62)]
_Id = Annotated[Annotated[_Number, Field(strict=True)] | str, BeforeValidator(_as_number)]
_Side = Annotated[int, Field(ge=0)]


class _Entry(BaseModel):
    model_config = ConfigDict(extra="allow", allow_inf_nan=False, coerce_numbers_to_str=True)

    @property
    def fields(self) -> dict[str, Any]:
        return self.model_extra or {}


class _Category(_Entry):
    id: _Number
    name: ClassName


class _Image(_Entry):
    id: _Id
    file_name: str
    width: _Side | None = None
    height: _Side | None = None
    polarnext_finished: bool = False


class _Annotation(_Entry):
    id: _Id | None = None
    image_id: _Id
    category_id: _Number | None = None
    segmentation: Any = None
    iscrowd: bool | None = None
    score: float | None = None
    # Named so that they are not kept: they are computed from the outline on export.
    area: Any = None
    bbox: Any = None


class _File(_Entry):
    images: list[_Image]
    categories: list[_Category] = Field(default_factory=list)
    annotations: list[_Annotation] = Field(default_factory=list)


class _Rle(BaseModel):
    size: tuple[_Side, _Side]
    counts: list[StrictInt] | str


_POLYGONS = TypeAdapter(list[Annotated[list[Coordinate], Field(max_length=2 * MOST_VERTICES)]])


def load_coco(path: Path, notes: Notes) -> LabelSet:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise UserError(f"{path} is larger than {LARGEST_FILE >> 30} GB; split it first.")
        content = path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    return read_coco(content, str(path), notes)


def read_coco(content: bytes, name: str, notes: Notes) -> LabelSet:
    """An object that cannot be read is noted, and leaves its image incomplete."""
    file = _parse(content, name)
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
            owner.objects.append(_read_object(annotation, owner, classes, called, notes))
        except ValueError as error:
            notes.add(f"Skipped annotations because {error}", called)
            owner.incomplete |= annotation.score is None
    return LabelSet(list(images.values()), list(classes.values()), file.fields)


def _parse(content: bytes, name: str) -> _File:
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{name} is not valid JSON ({error}).") from error
    if not isinstance(document, dict) or "images" not in document:
        raise UserError(f'{name} is not a COCO file: it has no "images" list.')
    try:
        return _File.model_validate(document)
    except ValidationError as error:
        raise UserError(f"{name} is not a valid COCO file ({first_problem(error)}).") from error


def _read_object(
    annotation: _Annotation,
    image: LabelledImage,
    classes: dict[int, LabelledClass],
    called: str,
    notes: Notes,
) -> LabelledObject:
    if annotation.category_id is None or annotation.category_id not in classes:
        raise ValueError("the file does not list their category")
    try:
        if isinstance(annotation.segmentation, dict):
            parts = _read_mask(_Rle.model_validate(annotation.segmentation), image)
            verbatim: Any = annotation.segmentation
        else:
            rings = _read_polygons(annotation.segmentation or [], called, notes)
            parts = [unbridge_holes(ring) for ring in rings]
            verbatim = rings if any(len(part) > 1 for part in parts) else None
    except ValidationError:
        raise ValueError("their segmentation is neither polygons nor a run-length mask") from None
    if not parts:
        raise ValueError("they have no outline")
    return LabelledObject(
        annotation.category_id,
        parts,
        annotation.id,
        bool(annotation.iscrowd),
        annotation.score,
        verbatim,
        annotation.fields,
    )


def _read_mask(rle: _Rle, image: LabelledImage) -> list[Part]:
    height, width = rle.size
    image.size = image.size or (width, height)
    if image.size != (width, height):
        raise ValueError("their mask's size is not the image's")
    return trace_rle(rle.counts, width, height)


def _read_polygons(segmentation: Any, called: str, notes: Notes) -> list[list[float]]:
    # VIA leaves out the outer list.
    flat = isinstance(segmentation, list) and segmentation and not isinstance(segmentation[0], list)
    rings = _POLYGONS.validate_python([segmentation] if flat else segmentation)
    if any(len(ring) % 2 for ring in rings):
        raise ValueError("a polygon has an x without a y")
    kept = [ring for ring in rings if encloses_area(ring)]
    if 0 < len(kept) < len(rings):
        notes.add("Left out parts that enclose no area", called)
    return kept


def write_coco(labels: LabelSet) -> bytes:
    """Every image needs an id and a size, and every object an id."""
    document = {
        "info": {},
        **labels.fields,
        "categories": [
            {"id": category.id, "name": category.name, **category.fields}
            for category in labels.classes
        ],
        "images": [_image_entry(image) for image in labels.images],
        "annotations": [
            _object_entry(found, image.id) for image in labels.images for found in image.objects
        ],
    }
    return json.dumps(document, separators=(",", ":")).encode()


def segmentation_of(found: LabelledObject) -> Any:
    """COCO's polygons have no holes, so each hole is bridged to its outer ring."""
    return found.segmentation or [bridge_holes(part) for part in found.outline]


def _image_entry(image: LabelledImage) -> dict[str, Any]:
    assert image.size
    entry = {"id": image.id, "file_name": image.file_name, **image.fields}
    entry["width"], entry["height"] = image.size
    return entry | (
        {"polarnext_finished": True} if image.marked_finished and not image.objects else {}
    )


def _object_entry(found: LabelledObject, image_id: FileId | None) -> dict[str, Any]:
    shape = to_shape(found.outline)
    left, top, right, bottom = (*found.outline[0][0][:2],) * 2 if shape.is_empty else shape.bounds
    return {
        "id": found.id,
        "image_id": image_id,
        "category_id": found.category_id,
        "segmentation": segmentation_of(found),
        "area": round(shape.area, 2),
        "bbox": [round(value, 2) for value in (left, top, right - left, bottom - top)],
        "iscrowd": int(found.crowd),
        **({} if found.score is None else {"score": found.score}),
        **found.fields,
    }
