"""What was last exchanged for each image: the base of the three-way merge."""

from pydantic import BaseModel

from polarnext.records import Record
from polarnext_datasets.review.polylines import Form
from polarnext_datasets.store.project import Project

# The two label fields of the FiftyOne dataset.
ANNOTATIONS, PROPOSALS = "annotations", "proposals"
FIELDS = (ANNOTATIONS, PROPOSALS)


class Agreed(Record):
    form: Form
    # The label is only a name, and a class may be renamed here without being changed.
    class_id: str


class Exchange(BaseModel):
    sample_id: str
    # When FiftyOne's sample had last changed, as of the last pull.
    pulled: str = ""
    # A digest of the image's state here, as of the last push.
    pushed: str = ""
    # By field, then by id.
    labels: dict[str, dict[str, Agreed]] = {ANNOTATIONS: {}, PROPOSALS: {}}


def exchange_marks(project: Project) -> dict[int, tuple[str, str, str]]:
    """Sample id, `pulled` and `pushed` by image id, without reading any label."""
    columns = (f"json_extract(value, '$.{name}')" for name in ("sample_id", "pulled", "pushed"))
    rows = project.run(f"SELECT image_id, {', '.join(columns)} FROM exchanges")
    return {row[0]: (row[1], row[2], row[3]) for row in rows}


def load_exchange(project: Project, image_id: int, sample_id: str) -> Exchange:
    """A sample that was deleted and made again shares no history with us."""
    stored = project.value("SELECT value FROM exchanges WHERE image_id = ?", image_id)
    exchange = stored and Exchange.model_validate_json(stored)
    return (
        exchange if exchange and exchange.sample_id == sample_id else Exchange(sample_id=sample_id)
    )


def save_exchange(project: Project, image_id: int, exchange: Exchange) -> None:
    row = (image_id, exchange.sample_id, exchange.pulled, exchange.pushed)
    project.run("REPLACE INTO exchanges VALUES (?, ?, ?, ?, ?)", *row, exchange.model_dump_json())
