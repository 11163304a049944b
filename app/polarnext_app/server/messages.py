"""What the editor's routes take and give. editor/types.js mirrors these."""

from polarnext.records import (
    Annotation,
    ObjectClass,
    Outline,
    Point,
    Proposal,
    Record,
    Rejection,
    Status,
)
from polarnext_app.jobs.scheduler import TrainingJob
from polarnext_datasets.store.images import ImageRecord, Neighbours


class ModelSummary(Record):
    id: int
    recipe: str
    class_ids: list[str]
    score_threshold: float
    trained_images: int
    held_out_images: int
    held_out_ap: float | None


class Overview(Record):
    name: str
    folder: str
    revision: int
    counts: dict[Status, int]
    first_image: int | None
    classes: dict[str, ObjectClass]
    palette: tuple[str, ...]
    model: ModelSummary | None
    job: TrainingJob | None


class ImageState(Record):
    image: ImageRecord
    annotations: dict[str, Annotation]
    rejections: dict[str, Rejection]
    neighbours: Neighbours


class ProposalSet(Record):
    model_id: int | None
    proposals: dict[str, Proposal]
    # For each proposal, the annotations and rejections that hide it while they exist.
    answers: dict[str, list[str]]


class PointPrompt(Record):
    point: Point


class OutlinePrompt(Record):
    outline: Outline
