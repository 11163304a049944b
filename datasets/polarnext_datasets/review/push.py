"""Writing the project's changes to FiftyOne, around whatever reviewers added there."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import batched
from pathlib import Path

import fiftyone as fo
from pymongo.errors import DocumentTooLarge

from polarnext.decoding import Decoding
from polarnext.errors import UserError
from polarnext.files import write_atomically
from polarnext.images import displayable_copy
from polarnext.records import FINISHED_STATUSES, Annotation, Proposal, derived_id, new_id
from polarnext.reporting import Notes
from polarnext_datasets.review.documents import (
    Document,
    Documents,
    polylines_field,
    polylines_in,
    sample_id_of,
    version_of,
)
from polarnext_datasets.review.exchanges import (
    ANNOTATIONS,
    EXCHANGED,
    PROPOSALS,
    Agreed,
    Exchange,
    Marks,
    exchange_marks,
    load_exchange,
    save_exchange,
)
from polarnext_datasets.review.names import ClassNames
from polarnext_datasets.review.polylines import Polyline, Size, form_of, read_form, write_form
from polarnext_datasets.review.verdicts import verdict_fields
from polarnext_datasets.store.annotations import annotations_of
from polarnext_datasets.store.decoding import decoding_of
from polarnext_datasets.store.images import ImageRecord, all_images, file_of, size_of
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.project import Project
from polarnext_datasets.store.proposals import open_proposals

_IMAGES_AT_ONCE = 100


@dataclass(frozen=True)
class _Outgoing:
    image: ImageRecord
    size: Size
    media: Path
    digest: str


def push(project: Project, dataset: fo.Dataset, samples: dict[int, str], notes: Notes) -> int:
    """`samples` comes from the pull just before. Returns how many images were written."""
    writer, marks = _Writer(project), exchange_marks(project)
    due = writer.due(samples, marks, notes)
    new = [item for item in due if item.image.id not in samples]
    # Not kept in a list: FiftyOne reloads every live Sample object after each later write.
    blank = (fo.Sample(str(item.media), image_id=item.image.id) for item in new)
    added = dataset.add_samples(blank, num_samples=len(new)) if new else []
    pulled = {mark.sample_id: mark.pulled for mark in marks.values()}
    samples = samples | {item.image.id: key for item, key in zip(new, added, strict=True)}

    documents, count = Documents(dataset), 0
    for some in batched(due, _IMAGES_AT_ONCE, strict=False):
        batch = {samples[item.image.id]: item for item in some}
        written = []
        for sample in documents.read(batch, EXCHANGED):
            item = batch[sample_id := sample_id_of(sample)]
            exchange = load_exchange(project, item.image.id, sample_id)
            merged = pulled.get(sample_id) in (None, version_of(sample))
            try:
                version = merged and documents.change(sample, writer.fields(item, sample, exchange))
            except DocumentTooLarge:
                notes.add("Skipped images with more labels than FiftyOne's 16 MB", item.image.path)
                continue
            if version:
                written.append((item.image.id, Marks(sample_id, version, item.digest), exchange))
            else:
                notes.add("Left for the next sync images that are being edited", item.image.path)
        with project.transaction():
            for row in written:
                save_exchange(project, *row)
        count += len(written)
    return count


class _Writer:
    def __init__(self, project: Project) -> None:
        model = current_model(project)
        self._project, self._threshold = project, model.card.score_threshold if model else 0
        self._names = ClassNames(project)

    def due(
        self, samples: dict[int, str], marks: dict[int, Marks], notes: Notes
    ) -> list[_Outgoing]:
        project, due = self._project, []
        for image in all_images(project, "width IS NULL AND NOT missing"):
            with contextlib.suppress(UserError):  # Noted below.
                size_of(project, image)
        # Neither proposals nor a replaced file move an image's revision.
        rows = project.run(
            "SELECT id, (SELECT count(*) FROM proposals WHERE image_id = images.id), modified_ns "
            "FROM images"
        )
        besides = {image_id: rest for image_id, *rest in rows}
        decoding = decoding_of(project)
        shared = derived_id(self._names, self._threshold, project.location, decoding)
        for image in all_images(project, "NOT missing"):
            digest = derived_id(shared, image, besides.get(image.id))
            sample_id, _, pushed = marks.get(image.id, Marks())
            if (sample_id, pushed) == (samples.get(image.id), digest):
                continue
            try:
                media = _media(project, image, decoding)
                due.append(_Outgoing(image, size_of(project, image), media, digest))
            except UserError as error:
                notes.add_unreadable(error)
        return due

    def fields(self, item: _Outgoing, sample: Document, exchange: Exchange) -> Document:
        """What the sample is to hold. Updates `exchange` too."""
        project, image = self._project, item.image
        finished = image.status in FINISHED_STATUSES
        ours: dict[str, Mapping[str, Annotation | Proposal]] = {
            ANNOTATIONS: annotations_of(project, image.id),
            PROPOSALS: {} if finished else open_proposals(project, image.id, self._threshold),
        }
        exchange.stamp = new_id()
        fields = {
            "filepath": str(item.media),
            "metadata": {"_cls": "ImageMetadata", "width": item.size[0], "height": item.size[1]},
            "path": image.path,
            "status": image.status.value,
            "stamp": exchange.stamp,
            **verdict_fields(image, sample, exchange),
        }
        for field, labels in ours.items():
            theirs = polylines_in(sample, field) or {}
            self._update(theirs, exchange.labels[field], labels, item.size)
            fields[field] = (sample.get(field) or {}) | polylines_field(theirs.values())
        return fields

    def _update(
        self,
        theirs: dict[str, Polyline],
        base: dict[str, Agreed],
        ours: Mapping[str, Annotation | Proposal],
        size: Size,
    ) -> None:
        """Brings `theirs` and `base` in line with `ours`."""
        for key in {**base, **ours}:
            there = read_form(theirs[key], size) if key in theirs else None
            if there != (base[key].form if key in base else None):
                continue  # An edit that the pull could not take.
            if key not in ours:
                del theirs[key], base[key]
                continue
            label = ours[key]
            form = form_of(label, self._names[label.class_id])
            base[key] = Agreed(form=form, class_id=label.class_id)
            if form != there:
                theirs[key] = write_form(key, form, size, over=theirs.get(key))
            if isinstance(label, Proposal):
                theirs[key]["confidence"] = label.score


def _media(project: Project, image: ImageRecord, decoding: Decoding) -> Path:
    """The image's own file, or an upright copy where a browser would show other pixels."""
    source = file_of(project, image)
    if (copy := displayable_copy(source, decoding)) is None:
        return source
    content, kind = copy
    path = project.location.state / "previews" / f"{image.id}.{kind}"
    path.parent.mkdir(exist_ok=True)
    write_atomically(path, content)
    return path
