"""What every label format is read into and written from."""

from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from polarnext.records import ClassName, Outline
from polarnext.reporting import Notes

# An id from a label file. Most are numbers, but some tools write text.
FileId = int | str
# What a file says that we have no use for, kept to be written back.
Fields = dict[str, Any]
# The class of objects whose file names none.
UNNAMED_CLASS = "object"

_CLASS_NAME = TypeAdapter(ClassName, config=ConfigDict(coerce_numbers_to_str=True))


@dataclass(frozen=True)
class LabelledClass:
    id: int
    name: str
    fields: Fields = field(default_factory=dict)


@dataclass(frozen=True)
class LabelledObject:
    category_id: int
    outline: Outline
    id: FileId | None = None
    crowd: bool = False
    # An object with a score is a proposal.
    score: float | None = None
    # The file's own form of the outline, where writing the outline would not reproduce it.
    segmentation: Any = None
    fields: Fields = field(default_factory=dict)
    # The outline is only a box's rectangle.
    box_only: bool = False

    @property
    def attributes(self) -> dict[str, bool | str]:
        """Those that the editor can show. They stay in `fields` as well, with any others."""
        given = self.fields.get("attributes")
        pairs = given.items() if isinstance(given, dict) else ()
        return {name: value for name, value in pairs if isinstance(value, bool | str)}


@dataclass
class LabelledImage:
    id: FileId | None
    file_name: str
    # Width and height, if the file gives them.
    size: tuple[int, int] | None
    objects: list[LabelledObject] = field(default_factory=list)
    # Some object of this image could not be read.
    incomplete: bool = False
    marked_finished: bool = False
    fields: Fields = field(default_factory=dict)
    # The label file's path, with forward slashes. `file_name` may be relative to it.
    label_file: str = ""
    # `file_name` has no ending: the label file is merely named after the image.
    by_stem: bool = False
    # Coordinates are shares of the width and height.
    normalised: bool = False
    # In bytes, if the file gives it.
    file_size: int | None = None

    def add(self, found: LabelledObject, called: str, notes: Notes) -> None:
        if found.box_only and found.score is None:
            notes.add("Boxes without an outline count only as proposals", called)
            found, self.incomplete = replace(found, score=1.0), True
        self.objects.append(found)

    def skip(self, reason: object, called: str, notes: Notes) -> None:
        notes.add(f"Skipped annotations because {reason}", called)
        self.incomplete = True

    @property
    def annotations(self) -> list[LabelledObject]:
        return [found for found in self.objects if found.score is None]

    @property
    def finished(self) -> bool:
        """Other tools list untouched images too, so one without annotations needs our mark."""
        return not self.incomplete and (self.marked_finished or bool(self.annotations))


@dataclass(frozen=True)
class LabelSet:
    images: list[LabelledImage]
    classes: list[LabelledClass]
    fields: Fields = field(default_factory=dict)
    # False where the format has no category ids, and the reader made some up.
    numbered: bool = True


class ClassNumbers:
    """Category ids for a format that only names its classes."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}

    def of(self, name: object) -> int:
        try:
            checked = _CLASS_NAME.validate_python(name)
        except ValidationError:
            raise ValueError("their class name is empty or too long") from None
        return self._numbers.setdefault(checked, len(self._numbers) + 1)

    def label_set(self, images: list[LabelledImage]) -> LabelSet:
        classes = [LabelledClass(number, name) for name, number in self._numbers.items()]
        return LabelSet(images, classes, numbered=False)
