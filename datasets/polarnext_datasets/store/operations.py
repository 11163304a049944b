"""Changes to a project, as their senders describe them."""

from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from polarnext.records import Annotation, Id, ObjectClass, Record, Region, Rejection, Status, new_id

# In these four, a `before` of None creates and an `after` of None deletes.


class AnnotationChange(Record):
    entity: Literal["annotation"] = "annotation"
    id: Id
    image_id: int
    before: Annotation | None = None
    after: Annotation | None = None


class RejectionChange(Record):
    entity: Literal["rejection"] = "rejection"
    id: Id
    image_id: int
    before: Rejection | None = None
    after: Rejection | None = None


class RegionChange(Record):
    entity: Literal["region"] = "region"
    id: Id
    image_id: int
    before: Region | None = None
    after: Region | None = None


class ClassChange(Record):
    entity: Literal["class"] = "class"
    id: Id
    image_id: None = None
    before: ObjectClass | None = None
    after: ObjectClass | None = None
    # On deletion: the class that takes over its proposals.
    merged_into: Id | None = None


class StatusChange(Record):
    """The store fills in `before`: edits move the status too, so a sender may not know it."""

    entity: Literal["status"] = "status"
    image_id: int
    before: Status | None = None
    after: Status
    comment: Annotated[str, StringConstraints(max_length=2000)] = ""


RecordChange = AnnotationChange | RejectionChange | RegionChange | ClassChange
Change = Annotated[RecordChange | StatusChange, Field(discriminator="entity")]


class Operation(Record):
    """Changes that happen together or not at all. Sending one twice applies it once."""

    id: Id = Field(default_factory=new_id)
    kind: Annotated[str, StringConstraints(max_length=40)]
    # The newest revision that the sender had seen of the images that it changes.
    base_revision: int = Field(default=0, ge=0, lt=2**63)
    changes: list[Change]


class Receipt(Record):
    revision: int
    # Someone else had changed one of these images since the base revision.
    stale: bool
