"""What every label format is read into and written from."""

from dataclasses import dataclass, field
from typing import Any

from polarnext.records import Outline

# An id from a label file. Most are numbers, but some tools write text.
FileId = int | str
# What a file says that we have no use for, kept to be written back.
Fields = dict[str, Any]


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
