"""YOLO segmentation: one text file an image, one line an object, in shares of the image's size."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import PurePosixPath
from typing import Any

import numpy as np
import shapely
import yaml

from polarnext.errors import UserError
from polarnext.geometry.outlines import (
    bridge,
    from_shape,
    is_simple,
    points_of,
    polygons_in,
    to_shape,
    unbridge,
)
from polarnext.records import Outline
from polarnext.reporting import Notes
from polarnext_datasets.formats.documents import text_of
from polarnext_datasets.formats.labels import ClassNumbers, LabelledImage, LabelledObject, LabelSet
from polarnext_datasets.formats.shapes import box_outline, checked_ring, polygon_ring
from polarnext_datasets.formats.sources import YAML_SUFFIXES, Source

# Enough for a ten-thousandth of a pixel, on all but the largest images.
_DECIMALS = 8
# Tools let outlines reach beyond the image, but further out these must be pixels.
_LARGEST_SHARE = 2
_OBJECT_LINE = re.compile(r"^[ \t]*[0-9.]+([ \t]+[-+0-9.,eE]+){4}", re.MULTILINE)
_FINISHED_KEY = "polarnext_finished"


def has_yolo(source: Source) -> bool:
    """Not decoded, since any text file may lie around; dropping NULs lets UTF-16 through."""
    contents = (source.read(name).replace(b"\0", b"") for name in source.ending_in(".txt"))
    pointed_at = source.path.suffix.lower() in (".txt", *YAML_SUFFIXES)
    return pointed_at or any(_OBJECT_LINE.search(c.decode("ascii", "ignore")) for c in contents)


def read_yolo(source: Source, notes: Notes) -> LabelSet:
    names, ours = _class_names(source, notes)
    classes, images = ClassNumbers(), []
    try:
        numbers = {index: classes.of(name) for index, name in sorted(names.items())}
    except ValueError:
        raise UserError(f"A class name of {source.path} is empty or too long.") from None
    read_line = partial(_read_line, numbers=numbers, classes=classes)
    for path in map(PurePosixPath, source.ending_in(".txt")):
        if path.name == "classes.txt" or path.name.upper().startswith("README"):
            continue
        image = LabelledImage(None, path.stem, None, marked_finished=ours, normalised=True)
        image.label_file, image.by_stem = source.place_of(str(path)), True
        try:
            text = text_of(source.read(str(path)), str(path))
        except UserError as error:
            notes.add("Skipped files that cannot be read", error)
            continue
        if text.strip() and not _OBJECT_LINE.search(text.replace("\r", "\n")):
            notes.add("Skipped text files without a line of a class and coordinates", path)
            continue
        _read_lines(text, str(path), image, read_line, notes)
        images.append(image)
    return classes.label_set(images)


def _read_lines(
    text: str,
    name: str,
    image: LabelledImage,
    read_line: Callable[[list[str]], LabelledObject],
    notes: Notes,
) -> None:
    lines = {count: line.split() for count, line in enumerate(text.splitlines(), 1) if line.strip()}
    # Predictions end with their confidence. Among labels, such a line has lost a number.
    predicted = all(len(words) % 2 == 0 and len(words) > 5 for words in lines.values())
    for count, words in lines.items():
        try:
            score = checked_ring([words.pop(), 0])[0] if predicted else None
            image.add(replace(read_line(words), score=score), f"{name} line {count}", notes)
        except ValueError as error:
            image.skip(error, f"{name} line {count}", notes)


def _read_line(words: list[str], numbers: dict[int, int], classes: ClassNumbers) -> LabelledObject:
    """`numbers` is empty if the data set names no classes."""
    if not (whole := re.fullmatch(r"([0-9]{1,9})(\.0*)?", words[0])):
        raise ValueError("a line does not start with a class number")
    if (index := int(whole[1])) not in numbers and numbers:
        raise ValueError("their class number is not among the names")
    if "," in words[-1]:
        raise ValueError("a coordinate has a decimal comma")
    values = checked_ring(words[1:])
    if any(abs(value) > _LARGEST_SHARE for value in values):
        raise ValueError("their coordinates are not shares of the image's size")
    if box_only := len(values) == 4:
        x, y, width, height = values
        outline = box_outline([x - width / 2, y - height / 2, width, height])
    else:
        outline = unbridge(polygon_ring(values))
    category = numbers[index] if numbers else classes.of(f"class {index}")
    return LabelledObject(category, outline, box_only=box_only)


def _class_names(source: Source, notes: Notes) -> tuple[dict[int, str], bool]:
    """By class number; and whether we wrote the data set, so that empty files are finished."""
    lists = source.ending_in(*YAML_SUFFIXES) + source.ending_in("classes.txt", ".names")
    for name in [*lists, *source.nearby]:
        try:
            settings = _settings(source, name)
        except UserError:
            if name in lists:
                raise
            continue
        if "kpt_shape" in settings:
            raise UserError(f"{name} describes key points, not outlines.")
        if not isinstance(given := settings.get("names"), list | dict) or not given:
            continue
        if name not in lists:
            notes.add("Took the class names from a file nearby", name)
        try:
            pairs = given.items() if isinstance(given, dict) else enumerate(given)
            return {int(key): label for key, label in pairs}, settings.get(_FINISHED_KEY) == "true"
        except ValueError:
            raise UserError(f"The names in {name} are not under class numbers.") from None
    notes.add("Named classes by number, for lack of a YAML file or classes.txt", source.path.name)
    return {}, False


def _settings(source: Source, name: str) -> dict[str, Any]:
    text = text_of(source.read(name), name)
    if not name.lower().endswith(YAML_SUFFIXES):
        return {"names": text.rstrip().splitlines()}
    try:
        # This loader leaves all values text, so a class called "no" or "007" keeps its name.
        settings = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(f"{name} is not valid YAML ({' '.join(str(error).split())}).") from error
    return settings if isinstance(settings, dict) else {}


def write_yolo_settings(names: list[str], validation_folder: str) -> bytes:
    settings = {
        "train": "images/train",
        "val": f"images/{validation_folder}",
        "names": dict(enumerate(names)),
        _FINISHED_KEY: True,
    }
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, encoding="utf-8")


def write_yolo(image: LabelledImage, numbers: dict[int, int], notes: Notes) -> bytes:
    """`numbers` has the class numbers by category id."""
    assert image.size
    lines = []
    for found in image.objects:
        called = f"id {found.id}"
        if found.crowd:
            notes.add("Left out crowds, which YOLO would learn as single objects", called)
            continue
        if not (outline := _inside(found.outline, image.size, called, notes)):
            continue
        if len(outline) > 1:
            notes.add("Wrote parts as one polygon joined by bridges of no width", called)
        if found.fields.get("attributes"):
            notes.add("Left out attributes, which YOLO has no place for", called)
        shares = (points_of(bridge(outline)) / image.size).ravel().tolist()
        words = (f"{share:.{_DECIMALS}f}".rstrip("0").rstrip(".") for share in shares)
        lines.append(f"{numbers[found.category_id]} {' '.join(words)}\n")
    return "".join(lines).encode()


def _inside(outline: Outline, size: tuple[int, int], called: str, notes: Notes) -> Outline:
    """Trainers refuse coordinates outside the image, and overlapping parts would cancel out."""
    points = np.concatenate([points_of(part[0]) for part in outline])
    if outside := (points < 0).any() or (points > size).any():
        notes.add("Cut outlines off at the image's edge", called)
    if outside or (len(outline) > 1 and not is_simple(outline)):
        return from_shape(polygons_in(to_shape(outline) & shapely.box(0, 0, *size)))
    return outline
