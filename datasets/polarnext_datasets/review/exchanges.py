"""What was last exchanged for each image: the base of the three-way merge."""

from typing import NamedTuple

from pydantic import BaseModel

from polarnext.records import Record
from polarnext_datasets.review.polylines import Form
from polarnext_datasets.store.project import Project

# The two label fields that a sync exchanges.
ANNOTATIONS, PROPOSALS = "annotations", "proposals"
FIELDS = (ANNOTATIONS, PROPOSALS)
# All that it reads of a sample.
EXCHANGED = (*FIELDS, "tags", "comment", "stamp")


class Agreed(Record):
    form: Form
    # The label is only a name, and a class may be renamed here without being changed.
    class_id: str


class Marks(NamedTuple):
    sample_id: str = ""
    # The version of FiftyOne's sample that we last read or wrote.
    pulled: str = ""
    # A digest of the image's state here, as of the last push.
    pushed: str = ""


class Exchange(BaseModel):
    # Written to the sample by each push. Another one there shows that a write was lost.
    stamp: str | None = None
    # By field, then by id.
    labels: dict[str, dict[str, Agreed]] = {ANNOTATIONS: {}, PROPOSALS: {}}
    # The sample's `approved` or `rework` tag, and the comment that went with it.
    verdicts: set[str] = set()
    comment: str = ""


def exchange_marks(project: Project) -> dict[int, Marks]:
    """By image id."""
    rows = project.run("SELECT image_id, sample_id, pulled, pushed FROM exchanges")
    return {image_id: Marks(*marks) for image_id, *marks in rows}


def load_exchange(project: Project, image_id: int, sample_id: str) -> Exchange:
    """A sample that was deleted and made again shares no history with us."""
    query = "SELECT value FROM exchanges WHERE image_id = ? AND sample_id = ?"
    stored = project.value(query, image_id, sample_id)
    return Exchange.model_validate_json(stored) if stored else Exchange()


def save_exchange(project: Project, image_id: int, marks: Marks, exchange: Exchange) -> None:
    value = exchange.model_dump_json(exclude_defaults=True)
    project.run("REPLACE INTO exchanges VALUES (?, ?, ?, ?, ?)", image_id, *marks, value)
