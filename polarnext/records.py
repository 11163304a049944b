"""The things that people and models make.

Coordinates are float pixels, x then y, in the EXIF-upright image, with (0, 0) at the top-left
corner of the top-left pixel.
"""

import hashlib
import secrets
import unicodedata
from enum import StrEnum
from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)

MOST_VERTICES = 1_000_000
LARGEST_COORDINATE = 1_000_000
LONGEST_CLASS_NAME = 200


def _check_ring(ring: list[float]) -> list[float]:
    if len(ring) % 2:
        raise ValueError("a polygon needs an x and a y for every vertex")
    return ring


Coordinate = Annotated[float, Field(ge=-LARGEST_COORDINATE, le=LARGEST_COORDINATE)]
Point = tuple[Coordinate, Coordinate]
# x0, y0, x1, y1, ... with no closing vertex.
Ring = Annotated[
    list[Coordinate], Field(min_length=6, max_length=2 * MOST_VERTICES), AfterValidator(_check_ring)
]
# The outer ring, then its holes.
Part = Annotated[list[Ring], Field(min_length=1)]
Outline = Annotated[list[Part], Field(min_length=1)]
# 96 bits in hexadecimal, which FiftyOne accepts as a label's id.
Id = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{24}$")]
ClassName = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=1, max_length=LONGEST_CLASS_NAME),
    # macOS writes accents as separate characters; both spellings are one class.
    AfterValidator(lambda name: unicodedata.normalize("NFC", name)),
]


def new_id() -> str:
    return secrets.token_hex(12)


def derived_id(*parts: object) -> str:
    """The same id whenever the same thing is made again."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


class Status(StrEnum):
    NEW = "new"
    STARTED = "started"
    FINISHED = "finished"
    APPROVED = "approved"
    REWORK = "rework"
    SKIPPED = "skipped"


FINISHED_STATUSES = (Status.FINISHED, Status.APPROVED)
Split = Literal["trained", "held_out"]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Attribute(Record):
    """Something to say about each object of a class."""

    name: ClassName
    kind: Literal["checkbox", "choice", "text"]
    choices: list[str] = Field(default_factory=list)


class ObjectClass(Record):
    name: ClassName
    colour: Annotated[str, StringConstraints(pattern=r"^#[0-9a-f]{6}$")]
    attributes: list[Attribute] = Field(default_factory=list)


class Annotation(Record):
    """An outline and class that a person drew, accepted or imported."""

    class_id: Id
    outline: Outline
    # "accepted" is a proposal left untouched, "corrected" one that a person changed.
    origin: Literal["drawn", "accepted", "corrected", "imported", "review"]
    crowd: bool = False
    start: Point | None = None
    attributes: dict[str, bool | str] = Field(default_factory=dict)
    # The model that proposed it, if one did.
    model: int | None = None


class Rejection(Record):
    """A place where a person wants no proposal. It is geometry, so it outlives the model."""

    outline: Outline
    model: int | None = None


class Region(Record):
    """A rectangle of an image in which every object is outlined."""

    # Left, top, right and bottom.
    box: tuple[Coordinate, Coordinate, Coordinate, Coordinate]

    @model_validator(mode="after")
    def _check_box(self) -> Self:
        if self.box[0] >= self.box[2] or self.box[1] >= self.box[3]:
            raise ValueError("a rectangle needs a width and a height")
        return self


class StartingPoint(Record):
    """A point with its predicted rays: the first points right, the rest follow clockwise."""

    x: float
    y: float
    quality: float
    rays: list[float]


class Proposal(Record):
    """A model's outline that nobody has accepted yet. Imported ones have no starting point."""

    class_id: str
    score: float
    outline: Outline
    start: StartingPoint | None = None
    candidates: list[StartingPoint] = Field(default_factory=list)
    # An imported box: its outline is the rectangle, until SAM replaces it.
    box_only: bool = False
