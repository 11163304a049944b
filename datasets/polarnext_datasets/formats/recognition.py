"""Telling which format a file, folder or zip holds, and reading all of it as one label set."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from polarnext.errors import ChoiceNeededError, UserError
from polarnext.records import Record
from polarnext.reporting import Notes
from polarnext_datasets.formats.cityscapes import is_cityscapes, read_cityscapes
from polarnext_datasets.formats.coco import is_coco, read_coco
from polarnext_datasets.formats.coco_results import is_results, read_results
from polarnext_datasets.formats.crowds import Crowds, settle_crowds
from polarnext_datasets.formats.documents import parse_json
from polarnext_datasets.formats.labelme import is_labelme, read_labelme
from polarnext_datasets.formats.labels import LabelledClass, LabelSet
from polarnext_datasets.formats.masks import read_masks
from polarnext_datasets.formats.sources import YAML_SUFFIXES, Source
from polarnext_datasets.formats.via import is_via, read_via
from polarnext_datasets.formats.yolo import has_yolo, read_yolo

Format = Literal["coco", "results", "yolo", "labelme", "via", "cityscapes", "masks"]
FORMAT_NAMES: dict[Format, str] = {
    "coco": "COCO",
    "results": "COCO results",
    "yolo": "YOLO",
    "labelme": "labelme",
    "via": "VIA",
    "cityscapes": "Cityscapes",
    "masks": "mask PNGs",
}
_NO_FORMAT = "{} holds no COCO, YOLO, labelme, VIA or Cityscapes labels, and no mask PNGs."


class Choices(Record):
    """Answers to what a file can leave open. ChoiceNeededError names the one that is wanted."""

    format: Format | None = None
    crowds: Crowds | None = None
    class_from: str | None = None


@dataclass
class _Found:
    sets: list[LabelSet] = field(default_factory=list)
    notes: Notes = field(default_factory=Notes)


def read_labels(
    source: Source, choices: Choices, known: Callable[[], LabelSet], notes: Notes
) -> LabelSet:
    """`known` gives the project's ids, which a results list refers to."""
    found: dict[Format, _Found] = defaultdict(_Found)
    problems = []
    for name in _json_files(source) if choices.format not in ("yolo", "masks") else ():
        try:
            _read_json(source, name, choices, known, found)
        except ChoiceNeededError:
            raise
        except UserError as error:
            problems.append(error)
    if choices.format == "yolo" or (not choices.format and has_yolo(source)):
        found["yolo"].sets.append(read_yolo(source, found["yolo"].notes))
    kinds = [kind for kind in found if any(labels.images for labels in found[kind].sets)]
    if choices.format == "masks" or not (choices.format or kinds or problems):
        found["masks"].sets.append(read_masks(source, found["masks"].notes))
        kinds = ["masks"] if found["masks"].sets[0].images else []

    if len(kinds) > 1:
        names = {str(kind): FORMAT_NAMES[kind] for kind in kinds}
        reason = f"{source.path} holds labels in {' and '.join(names.values())}"
        raise ChoiceNeededError(reason, "format", names)
    if not kinds:
        lines = [line for attempt in found.values() for line in attempt.notes.lines()]
        reason = f"{source.path} holds no labels that can be read: {lines[-1]}" if lines else ""
        raise problems[0] if problems else UserError(reason or _NO_FORMAT.format(source.path))
    for problem in problems:
        notes.add("Skipped files that cannot be read", problem)
    notes.extend(found[kinds[0]].notes)
    labels = _merged(found[kinds[0]].sets, notes)
    return settle_crowds(labels, str(source.path), choices.crowds, notes)


def _json_files(source: Source) -> list[str]:
    """A file that someone points at is JSON unless its ending says otherwise."""
    others = source.ending_in(".txt", ".png", *YAML_SUFFIXES)
    if source.names == [source.path.name] and not others:
        return source.names
    return source.ending_in(".json")


def _read_json(
    source: Source,
    name: str,
    choices: Choices,
    known: Callable[[], LabelSet],
    found: dict[Format, _Found],
) -> None:
    document = parse_json(source.read(name), name)
    readers: dict[Format, tuple[bool, Callable[[Notes], LabelSet]]] = {
        "coco": (is_coco(document), lambda notes: read_coco(document, name, notes)),
        "results": (is_results(document), lambda n: read_results(document, name, known(), n)),
        "labelme": (is_labelme(document), lambda notes: read_labelme(document, name, notes)),
        "cityscapes": (is_cityscapes(document), lambda n: read_cityscapes(document, name, n)),
        "via": (is_via(document), lambda n: read_via(document, name, choices.class_from, n)),
    }
    kind = next((kind for kind, (fits, _) in readers.items() if fits), None)
    if kind is None:
        raise UserError(f"{name} is not a COCO, labelme, VIA or Cityscapes file.")
    if choices.format in (None, kind):
        labels = readers[kind][1](found[kind].notes)
        for image in labels.images if kind != "results" else ():
            image.label_file = source.place_of(name)
        found[kind].sets.append(labels)


def _merged(sets: list[LabelSet], notes: Notes) -> LabelSet:
    """Classes are the same across files if their names are."""
    first, *others = sets
    classes = {category.id: category for category in first.classes}
    images, fields = list(first.images), first.fields
    for labels in others:
        ids = {c.id: _merged_id(c, classes, labels.numbered, notes) for c in labels.classes}
        for image in labels.images:
            image.objects = [replace(o, category_id=ids[o.category_id]) for o in image.objects]
        images += labels.images
        fields = labels.fields | fields
    return LabelSet(images, list(classes.values()), fields, first.numbered)


def _merged_id(
    category: LabelledClass, classes: dict[int, LabelledClass], numbered: bool, notes: Notes
) -> int:
    same = [key for key, other in classes.items() if other.name == category.name]
    if same:
        number = category.id if category.id in same else same[0]
    else:
        number = max(classes) + 1 if category.id in classes else category.id
        classes[number] = replace(category, id=number)
    if numbered and number != category.id:
        notes.add("Classes whose id clashes will export under another", category.name)
    return number
