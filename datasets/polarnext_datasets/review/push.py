"""Writing the project's changes to FiftyOne, around whatever reviewers added there."""

from dataclasses import dataclass
from pathlib import Path

import fiftyone as fo
from bson import ObjectId

from polarnext.errors import UserError
from polarnext.files import write_atomically
from polarnext.images import displayable_copy
from polarnext.records import FINISHED_STATUSES, Annotation, Proposal, derived_id
from polarnext.reporting import Notes
from polarnext_datasets.review.dataset import allow_editing, read_polylines
from polarnext_datasets.review.exchanges import (
    ANNOTATIONS,
    FIELDS,
    PROPOSALS,
    Agreed,
    Exchange,
    exchange_marks,
    load_exchange,
    save_exchange,
)
from polarnext_datasets.review.polylines import (
    Form,
    Polyline,
    Size,
    read_form,
    rings_of,
    write_form,
)
from polarnext_datasets.store.annotations import annotations_of
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.images import ImageRecord, all_images, file_of, size_of
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.project import Project
from polarnext_datasets.store.proposals import open_proposals

# Few enough that a reviewer rarely saves between our reading and writing of a sample.
_IMAGES_AT_ONCE = 100


@dataclass(frozen=True)
class _Outgoing:
    image: ImageRecord
    size: Size
    media: Path
    digest: str


def push(project: Project, dataset: fo.Dataset, samples: dict[int, str], notes: Notes) -> int:
    """`samples` comes from the pull just before. Returns how many images were written."""
    names = {class_id: found.name for class_id, found in classes_of(project).items()}
    model, marks = current_model(project), exchange_marks(project)
    threshold = model.card.score_threshold if model else 0
    counts = dict(map(tuple, project.run("SELECT image_id, count(*) FROM proposals GROUP BY 1")))
    shared = derived_id(names, threshold, project.location)
    due = []
    for image in all_images(project, "NOT missing"):
        digest = derived_id(shared, image, counts.get(image.id))
        sample_id, _, pushed = marks.get(image.id, ("", "", ""))
        if (sample_id, pushed) == (samples.get(image.id), digest):
            continue
        try:
            due.append(_Outgoing(image, size_of(project, image), _media(project, image), digest))
        except UserError as error:
            notes.add("Skipped images that cannot be read", error)

    new = [item for item in due if item.image.id not in samples]
    # Not kept in a list: FiftyOne reloads every live Sample object after each later write.
    blank = (fo.Sample(str(item.media), image_id=item.image.id) for item in new)
    added = dataset.add_samples(blank, num_samples=len(new)) if new else []
    samples = samples | {item.image.id: key for item, key in zip(new, added, strict=True)}
    for start in range(0, len(due), _IMAGES_AT_ONCE):
        batch = {samples[item.image.id]: item for item in due[start : start + _IMAGES_AT_ONCE]}
        _push_batch(project, dataset, batch, names, threshold)
    if len(dataset):
        allow_editing(dataset, list(dict.fromkeys(names.values())))
    return len(due)


def _push_batch(
    project: Project,
    dataset: fo.Dataset,
    batch: dict[str, _Outgoing],
    names: dict[str, str],
    threshold: float,
) -> None:
    exchanges: dict[str, Exchange] = {}
    ours: dict[str, dict[str, dict[str, Annotation] | dict[str, Proposal]]] = {}
    for sample_id, item in batch.items():
        image = item.image
        exchanges[sample_id] = load_exchange(project, image.id, sample_id)
        exchanges[sample_id].pushed = item.digest
        finished = image.status in FINISHED_STATUSES
        ours[sample_id] = {
            ANNOTATIONS: annotations_of(project, image.id),
            PROPOSALS: {} if finished else open_proposals(project, image.id, threshold),
        }
    for field in FIELDS:
        values = {}
        for sample_id, polylines in read_polylines(dataset, list(batch), field).items():
            base, size = exchanges[sample_id].labels[field], batch[sample_id].size
            if polylines is None:
                base.clear()
            updated = _updated(polylines or [], base, ours[sample_id][field], names, size)
            if updated != polylines:
                values[sample_id] = updated
        unset = dataset.select(list(values)).exists(field, False)
        if count := len(unset):
            unset.set_values(field, [fo.Polylines() for _ in range(count)])
        if values:
            dataset.set_values(f"{field}.polylines", values, key_field="id", validate=False)
    facts = {
        "status": lambda item: item.image.status.value,
        "filepath": lambda item: str(item.media),
        "metadata": lambda item: fo.ImageMetadata(width=item.size[0], height=item.size[1]),
    }
    for field, read in facts.items():
        dataset.set_values(field, {key: read(item) for key, item in batch.items()}, key_field="id")
    with project.transaction():
        for sample_id, item in batch.items():
            save_exchange(project, item.image.id, exchanges[sample_id])


def _updated(
    polylines: list[Polyline],
    base: dict[str, Agreed],
    ours: dict[str, Annotation] | dict[str, Proposal],
    names: dict[str, str],
    size: Size,
) -> list[Polyline]:
    """Their labels with our changes, keeping their tags and attributes. Updates `base` too."""
    theirs = {str(polyline["_id"]): polyline for polyline in polylines}
    for key in {**base, **ours}:
        there = read_form(theirs[key], size) if key in theirs else None
        if there != (base[key].form if key in base else None):
            continue  # Edited there since the pull; the next one merges it.
        if key not in ours:
            del theirs[key], base[key]
            continue
        label = ours[key]
        form = Form(label=names[label.class_id], rings=rings_of(label.outline))
        base[key] = Agreed(form=form, class_id=label.class_id)
        if form != there:
            theirs[key] = (theirs.get(key) or _blank(key)) | write_form(form, size)
        facts = (
            {"confidence": label.score} if isinstance(label, Proposal) else {"iscrowd": label.crowd}
        )
        theirs[key] = theirs[key] | facts
    return list(theirs.values())


def _blank(key: str) -> Polyline:
    shape = {"closed": True, "filled": True, "tags": [], "attributes": {}}
    return {"_id": ObjectId(key), "_cls": "Polyline", **shape}


def _media(project: Project, image: ImageRecord) -> Path:
    """The image's own file, or an upright copy where a browser would show other pixels."""
    source = file_of(project, image)
    if (copy := displayable_copy(source)) is None:
        return source
    content, kind = copy
    path = project.location.state / "previews" / f"{image.id}.{kind}"
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, content)
    return path
