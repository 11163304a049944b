"""The VGG Image Annotator's JSON: versions 1 and 2, exported or saved as a project."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, Field

from polarnext.errors import ChoiceNeededError, checked
from polarnext.geometry.outlines import unbridge_holes
from polarnext.records import Outline
from polarnext.reporting import Notes
from polarnext_datasets.formats.documents import Entry
from polarnext_datasets.formats.labels import (
    UNNAMED_CLASS,
    ClassNumbers,
    LabelledImage,
    LabelledObject,
    LabelSet,
)
from polarnext_datasets.formats.shapes import (
    NO_AREA,
    ROUNDED,
    box_outline,
    ellipse_outline,
    polygon_ring,
)

_PROJECT_KEY = "_via_img_metadata"
_CLASS_ATTRIBUTES = ("class", "label", "category")


def _as_list(regions: object) -> object:
    """Version 1 numbers its regions in an object, and deleting one can leave a null."""
    listed = list(regions.values()) if isinstance(regions, dict) else regions
    return [region for region in listed if region] if isinstance(listed, list) else listed


class _Region(Entry):
    shape_attributes: dict[str, Any]
    region_attributes: dict[str, Any] = Field(default_factory=dict)


class _Image(Entry):
    filename: str
    size: Any = None
    regions: Annotated[list[_Region], BeforeValidator(_as_list)]
    file_attributes: dict[str, Any] = Field(default_factory=dict)


class _File(BaseModel):
    images: dict[str, _Image]


def is_via(document: Any) -> bool:
    if not isinstance(document, dict):
        return False
    first = next(iter(document.values()), None)
    return _PROJECT_KEY in document or (isinstance(first, dict) and "regions" in first)


def read_via(document: Any, name: str, class_from: str | None, notes: Notes) -> LabelSet:
    """VIA has no classes; `class_from` is the region attribute that stands for them."""
    listed = {"images": document.get(_PROJECT_KEY, document)}
    entries = list(checked(_File, listed, f"{name} is not a valid VIA file").images.values())
    attribute, classes, images = _class_attribute(entries, name, class_from), ClassNumbers(), []
    for entry in entries:
        fields = {"attributes": entry.file_attributes} if entry.file_attributes else {}
        size = int(entry.size) if str(entry.size).isdecimal() else 0
        image = LabelledImage(None, entry.filename, None, fields=fields, file_size=size or None)
        for index, region in enumerate(entry.regions):
            called, others = f"{entry.filename} region {index + 1}", dict(region.region_attributes)
            try:
                outline = _outline(region.shape_attributes, called, notes)
                if not (label := _label(others.pop(attribute, None))):
                    notes.add(f'Put regions that name no class in "{UNNAMED_CLASS}"', called)
                found = LabelledObject(
                    classes.of(label or UNNAMED_CLASS),
                    outline,
                    fields={"attributes": others} if others else {},
                    box_only=region.shape_attributes["name"] == "rect",
                )
                image.add(found, called, notes)
            except ValueError as error:
                image.skip(error, called, notes)
        images.append(image)
    return classes.label_set(images)


def _class_attribute(entries: list[_Image], name: str, chosen: str | None) -> str:
    regions = (region for entry in entries for region in entry.regions)
    keys = sorted({key for region in regions for key in region.region_attributes})
    if chosen in keys:
        return str(chosen)
    likely = [key for key in keys if key.lower() in _CLASS_ATTRIBUTES] or keys
    if len(likely) > 1 or (keys and chosen):
        reason = f"{name} does not say which region attribute is the class"
        raise ChoiceNeededError(reason, "class_from", {key: key for key in keys})
    return likely[0] if likely else ""


def _label(value: object) -> str:
    """Checkboxes are saved as an object of those that are ticked."""
    if isinstance(value, dict):
        return "+".join(sorted(key for key, ticked in value.items() if ticked))
    return "" if value is None else str(value).strip()


def _outline(shape: dict[str, Any], called: str, notes: Notes) -> Outline:
    def values(*keys: str) -> list[Any]:
        return [shape.get(key) for key in keys]

    match kind := shape.get("name"):
        case "polygon" | "polyline":
            xs, ys = values("all_points_x", "all_points_y")
            if not (isinstance(xs, list) and isinstance(ys, list) and len(xs) == len(ys)):
                raise ValueError("a polygon has an x without a y")
            ring = polygon_ring([value for pair in zip(xs, ys, strict=True) for value in pair])
            if kind == "polyline":
                notes.add("Closed polylines into polygons", called)
            return [unbridge_holes(ring)]
        case "rect":
            return box_outline(values("x", "y", "width", "height"))
        case "circle" | "ellipse":
            radii = values("r", "r") if kind == "circle" else values("rx", "ry")
            outline = ellipse_outline(values("cx", "cy"), radii, shape.get("theta", 0))
            notes.add(ROUNDED, called)
            return outline
    raise ValueError(NO_AREA)
