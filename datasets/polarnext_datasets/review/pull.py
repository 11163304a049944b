"""Taking a reviewer's changes from FiftyOne into the project."""

from collections.abc import Iterator

import fiftyone as fo

from polarnext.records import Annotation, Rejection, Status, new_id
from polarnext.reporting import Notes
from polarnext_datasets.review.dataset import read_polylines
from polarnext_datasets.review.exchanges import (
    ANNOTATIONS,
    FIELDS,
    Agreed,
    exchange_marks,
    load_exchange,
    save_exchange,
)
from polarnext_datasets.review.merge import merge
from polarnext_datasets.review.polylines import Form, Polyline, read_form
from polarnext_datasets.store.annotations import annotations_of, rejections_of
from polarnext_datasets.store.classes import ClassFinder
from polarnext_datasets.store.edit_log import apply_operation
from polarnext_datasets.store.images import ImageRecord, all_images, size_of
from polarnext_datasets.store.operations import (
    AnnotationChange,
    Change,
    Operation,
    RejectionChange,
    StatusChange,
)
from polarnext_datasets.store.project import Project

_CLASH = "An object was changed both here and in FiftyOne; keep the right version."


def pull(project: Project, dataset: fo.Dataset, notes: Notes) -> tuple[dict[int, str], int]:
    """Returns each image's sample id, and how many labels changed here."""
    marks, images = exchange_marks(project), {image.id: image for image in all_images(project)}
    samples: dict[int, tuple[str, str]] = {}
    columns = dataset.values(["id", "image_id", "last_modified_at"])
    for sample_id, image_id, modified in zip(*columns, strict=True):
        # If someone cloned a sample, ours is the one that we exchanged with.
        if image_id in images and (image_id not in samples or sample_id in marks.get(image_id, ())):
            samples[image_id] = (sample_id, str(modified))
    due = {key: mark for key, mark in samples.items() if mark != marks.get(key, ())[:2]}
    sample_ids = [sample_id for sample_id, _ in due.values()]
    theirs = {field: read_polylines(dataset, sample_ids, field) for field in FIELDS}

    with project.transaction():
        finder = ClassFinder(project)
        changes: list[Change] = []
        for image_id, (sample_id, modified) in due.items():
            exchange = load_exchange(project, image_id, sample_id)
            for field in FIELDS:
                if (polylines := theirs[field].get(sample_id)) is None:
                    # A half-written sample or a cleared field deletes nothing here.
                    exchange.labels[field], exchange.pushed = {}, ""
                    continue
                image = _ImagePull(project, images[image_id], exchange.labels[field], finder, notes)
                take = image.annotations if field == ANNOTATIONS else image.proposals
                changes += take(polylines)
            exchange.pulled = modified
            save_exchange(project, image_id, exchange)
        if changes:
            operation = Operation(kind="sync", changes=[*finder.changes, *changes])
            apply_operation(project, operation, author="FiftyOne")
    labels = sum(not isinstance(change, StatusChange) for change in changes)
    return {image_id: sample_id for image_id, (sample_id, _) in samples.items()}, labels


class _ImagePull:
    """One label field of one image. `base` is updated to what FiftyOne now holds."""

    def __init__(
        self,
        project: Project,
        image: ImageRecord,
        base: dict[str, Agreed],
        finder: ClassFinder,
        notes: Notes,
    ) -> None:
        self._project, self._image, self._base = project, image, base
        self._finder, self._notes = finder, notes
        self._ours = annotations_of(project, image.id)

    def annotations(self, polylines: list[Polyline]) -> Iterator[Change]:
        for key, base, form in self._differences(polylines):
            ours = self._ours.get(key)
            merged = merge(base, ours, form, self._finder.find_or_add)
            if merged.result != ours:
                yield self._change(key, ours, merged.result)
            if merged.rival:
                yield self._change(new_id(), None, merged.rival)
            if merged.clash:
                self._notes.add("Marked for rework images changed on both sides", self._image.path)
                yield StatusChange(image_id=self._image.id, after=Status.REWORK, comment=_CLASH)

    def proposals(self, polylines: list[Polyline]) -> Iterator[Change]:
        """A proposal that a reviewer edited becomes an annotation; a deleted one is rejected."""
        rejected = rejections_of(self._project, self._image.id)
        for key, base, form in self._differences(polylines):
            # Without a base, one that we pushed ourselves must not pass for a reviewer's work.
            if form and (base or not self._pushed_by_us(polylines, key)):
                class_id = self._finder.find_or_add(form.label)
                edited = Annotation(class_id=class_id, outline=form.outline, origin="review")
                yield self._change(new_id() if key in self._ours else key, None, edited)
            elif base and key not in rejected and key not in self._ours:
                rejection = Rejection(outline=base.form.outline)
                yield RejectionChange(id=key, image_id=self._image.id, after=rejection)

    def _differences(
        self, polylines: list[Polyline]
    ) -> Iterator[tuple[str, Agreed | None, Form | None]]:
        size = size_of(self._project, self._image)
        forms = {str(polyline["_id"]): read_form(polyline, size) for polyline in polylines}
        for key in {**self._base, **forms}:
            base, form = self._base.get(key), forms.get(key)
            if base and form == base.form:
                continue
            if key in forms and (form is None or self._belongs_elsewhere(key)):
                reason = "Left in FiftyOne labels with no class, no area or another image's id"
                self._notes.add(reason, self._image.path)
                continue
            yield key, base, form
            if form is None:
                del self._base[key]
            elif base and base.form.label == form.label:
                self._base[key] = Agreed(form=form, class_id=base.class_id)
            else:
                class_id = next(iter(self._finder.named(form.label)), "")
                self._base[key] = Agreed(form=form, class_id=class_id)

    def _belongs_elsewhere(self, key: str) -> bool:
        owner = self._project.value("SELECT image_id FROM annotations WHERE id = ?", key)
        return owner not in (None, self._image.id)

    @staticmethod
    def _pushed_by_us(polylines: list[Polyline], key: str) -> bool:
        return any(str(found["_id"]) == key and found.get("confidence") for found in polylines)

    def _change(self, key: str, before: Annotation | None, after: Annotation | None) -> Change:
        return AnnotationChange(id=key, image_id=self._image.id, before=before, after=after)
