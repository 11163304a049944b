"""Taking a reviewer's changes from FiftyOne into the project."""

from collections.abc import Container, Iterator

from polarnext.errors import UserError
from polarnext.records import Annotation, Rejection, Status, new_id
from polarnext.reporting import Notes
from polarnext_datasets.review.conflicts import Conflict, add_conflict, has_open_conflict
from polarnext_datasets.review.documents import (
    Document,
    Documents,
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
from polarnext_datasets.review.merge import annotation_from, is_changed, merge
from polarnext_datasets.review.polylines import Form, Polyline, read_form
from polarnext_datasets.review.verdicts import take_verdict
from polarnext_datasets.store.annotations import annotations_of, rejections_of
from polarnext_datasets.store.classes import ClassFinder, current_class_ids
from polarnext_datasets.store.edit_log import apply_operation
from polarnext_datasets.store.images import ImageRecord, image_by_id, size_of
from polarnext_datasets.store.operations import (
    AnnotationChange,
    Change,
    Operation,
    RejectionChange,
    StatusChange,
)
from polarnext_datasets.store.project import Project

_CONFLICT = "An object was changed both here and in FiftyOne."


def pull(project: Project, documents: Documents, notes: Notes) -> tuple[dict[int, str], int]:
    """Returns each image's sample id, and how many labels and statuses changed here."""
    marks = exchange_marks(project)
    samples = _our_samples(project, documents, marks)
    due = {
        sample_id_of(sample): image_id
        for image_id, sample in samples.items()
        if (sample_id_of(sample), version_of(sample)) != marks.get(image_id, Marks())[:2]
    }
    with project.transaction():
        finder = ClassFinder(project)
        changes: list[Change] = []
        for sample in documents.read(due, EXCHANGED):
            sample_id = sample_id_of(sample)
            image = image_by_id(project, due[sample_id])
            exchange = load_exchange(project, image.id, sample_id)
            try:
                one = _ImagePull(project, image, exchange, finder, notes)
            except UserError as error:
                notes.add_unreadable(error)
                continue
            changes += one.changes(sample)
            # Left without `pushed`, it gets back whatever it lacks.
            save_exchange(project, image.id, Marks(sample_id, version_of(sample)), exchange)
        if changes:
            operation = Operation(kind="sync", changes=[*finder.changes, *changes])
            apply_operation(project, operation, author="FiftyOne")
    return {image_id: sample_id_of(sample) for image_id, sample in samples.items()}, len(changes)


def _our_samples(
    project: Project, documents: Documents, marks: dict[int, Marks]
) -> dict[int, Document]:
    """By image id. If someone cloned a sample, ours is the one that we exchanged with."""
    image_ids = {row["id"] for row in project.run("SELECT id FROM images")}
    samples: dict[int, Document] = {}
    for sample in documents.listing():
        image_id = sample.get("image_id", 0)
        known = sample_id_of(sample) == marks.get(image_id, Marks()).sample_id
        if image_id in image_ids and (known or image_id not in samples):
            samples[image_id] = sample
    return samples


class _ImagePull:
    """One image. `exchange` is updated to what FiftyOne now holds."""

    def __init__(
        self,
        project: Project,
        image: ImageRecord,
        exchange: Exchange,
        finder: ClassFinder,
        notes: Notes,
    ) -> None:
        self._project, self._image, self._exchange = project, image, exchange
        self._finder, self._notes = finder, notes
        self._ours, self._size = annotations_of(project, image.id), size_of(project, image)
        self._conflicts: list[Conflict] = []

    def changes(self, sample: Document) -> list[Change]:
        annotations, proposals = self._trusted(sample)
        agreed = self._exchange.labels[ANNOTATIONS]
        seen = agreed.keys() == self._ours.keys() and not any(
            is_changed(agreed[key], ours) for key, ours in self._ours.items()
        )
        changes = [*self._annotations(annotations), *self._proposals(proposals, annotations)]
        as_reviewed = seen and not has_open_conflict(self._project, self._image.id)
        verdict = take_verdict(self._image, sample, self._exchange, as_reviewed, self._notes)
        for conflict in self._conflicts:
            add_conflict(self._project, self._image.id, conflict)
        if self._conflicts:
            reason = "Kept both versions, for you to choose, on images changed on both sides"
            self._notes.add(reason, self._image.path)
            comment = verdict.comment if verdict and verdict.comment else _CONFLICT
            verdict = StatusChange(image_id=self._image.id, after=Status.REWORK, comment=comment)
        return [*changes, verdict] if verdict else changes

    def _trusted(self, sample: Document) -> tuple[dict[str, Polyline], dict[str, Polyline]]:
        """Its labels. The base forgets those whose absence may be an accident, not a deletion."""
        annotations, proposals = polylines_in(sample, ANNOTATIONS), polylines_in(sample, PROPOSALS)
        base, stamp = self._exchange.labels, sample.get("stamp")
        out_of_step, self._exchange.stamp = stamp != self._exchange.stamp, stamp
        if annotations is None or out_of_step:
            base[ANNOTATIONS] = {}
        if proposals is None or out_of_step:
            for key in base[PROPOSALS].keys() - (proposals or {}).keys():
                del base[PROPOSALS][key]
        return annotations or {}, proposals or {}

    def _annotations(self, polylines: dict[str, Polyline]) -> Iterator[Change]:
        for key, base, theirs in self._differences(ANNOTATIONS, polylines):
            ours = self._ours.get(key)
            if theirs:
                yield from self._edit(key, base, theirs, deleted=bool(self._owner_of(key)))
            elif ours and is_changed(base, ours):
                self._conflicts.append(Conflict(ours=key, theirs=None))
            elif ours:
                yield self._change(key, ours, None)

    def _proposals(
        self, polylines: dict[str, Polyline], in_annotations: Container[str]
    ) -> Iterator[Change]:
        """A proposal that a reviewer edited becomes an annotation; a deleted one is rejected."""
        rejected = rejections_of(self._project, self._image.id)
        for key, base, theirs in self._differences(PROPOSALS, polylines):
            # Without a base, one that we pushed ourselves must not pass for a reviewer's work.
            if theirs and (base or polylines[key].get("confidence") is None):
                yield from self._edit(key, base, theirs, deleted=key in rejected)
            elif key in in_annotations and key not in self._ours:
                continue  # The App can move a label to another field.
            elif base and key in self._ours:
                self._conflicts.append(Conflict(ours=key, theirs=None))
            elif base and key not in rejected:
                rejection = Rejection(outline=base.form.outline())
                yield RejectionChange(id=key, image_id=self._image.id, after=rejection)

    def _edit(
        self, key: str, base: Agreed | None, theirs: Agreed, deleted: bool
    ) -> Iterator[Change]:
        """Takes a reviewer's version. `deleted`: if we lack it, that is by a person's choice."""
        if (ours := self._ours.get(key)) is None:
            if deleted:
                self._conflicts.append(Conflict(ours=None, theirs=key))
            yield self._change(key, None, annotation_from(self._in_living_class(theirs)))
        elif (merged := merge(base, ours, theirs)).rival:
            self._conflicts.append(Conflict(ours=key, theirs=(rival := new_id())))
            yield self._change(rival, None, merged.rival)
        elif merged.result != ours:
            yield self._change(key, ours, merged.result)

    def _differences(
        self, field: str, polylines: dict[str, Polyline]
    ) -> Iterator[tuple[str, Agreed | None, Agreed | None]]:
        """Each label that is not as last exchanged: its id, its base, and what it is now."""
        agreed = self._exchange.labels[field]
        for key in {**agreed, **polylines}:
            base = agreed.get(key)
            if key not in polylines:
                yield key, agreed.pop(key), None
                continue
            form = read_form(polylines[key], self._size)
            if base and form == base.form:
                continue
            if form is None or self._owner_of(key) not in (None, self._image.id):
                reason = "Left in FiftyOne labels with no class, no area or another image's id"
                self._notes.add(reason, self._image.path)
                continue
            agreed[key] = Agreed(form=form, class_id=self._class_id(key, base, form))
            yield key, base, agreed[key]

    def _class_id(self, key: str, base: Agreed | None, form: Form) -> str:
        if base and base.form.label == form.label:
            return base.class_id
        # Two classes may have one name.
        if key in self._ours and self._ours[key].class_id in self._finder.named(form.label):
            return self._ours[key].class_id
        return self._finder.find_or_add(form.label)

    def _in_living_class(self, label: Agreed) -> Agreed:
        """Its class may have been merged or deleted here."""
        if label.class_id in self._finder.classes:
            return label
        heir = current_class_ids(self._project).get(label.class_id)
        return Agreed(form=label.form, class_id=heir or self._finder.find_or_add(label.form.label))

    def _owner_of(self, key: str) -> int | None:
        """The image that has or had an annotation with this id."""
        return self._project.value("SELECT image_id FROM annotations WHERE id = ?", key)

    def _change(self, key: str, before: Annotation | None, after: Annotation | None) -> Change:
        return AnnotationChange(id=key, image_id=self._image.id, before=before, after=after)
