"""From a label set into a project: all of it or nothing, and never over a person's work."""

import json
from dataclasses import dataclass, field

from polarnext.errors import UserError
from polarnext.geometry.outlines import overlapping_pairs, to_shape
from polarnext.images import find_images
from polarnext.records import Annotation, Proposal, Status, derived_id
from polarnext.reporting import Notes, counted
from polarnext_datasets.exchange.matching import checked_size, match_images
from polarnext_datasets.formats.labels import LabelledClass, LabelledImage, LabelledObject, LabelSet
from polarnext_datasets.store.annotations import annotations_of
from polarnext_datasets.store.classes import ClassFinder
from polarnext_datasets.store.coco_ids import class_ids_by_category, keep_imported
from polarnext_datasets.store.edit_log import apply_operation
from polarnext_datasets.store.images import ImageRecord, all_images, measure, store_measures
from polarnext_datasets.store.operations import AnnotationChange, Change, Operation, StatusChange
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.proposals import add_proposal
from polarnext_datasets.store.scanning import scan_folder

# An annotation that overlaps an imported one by this much is the same object, whatever its id.
_SAME_OBJECT = 0.9


@dataclass
class _Plan:
    changes: list[Change] = field(default_factory=list)
    # The new annotations by id.
    objects: dict[str, LabelledObject] = field(default_factory=dict)
    proposals: int = 0
    finished: int = 0


def import_labels(
    location: Location, labels: LabelSet, notes: Notes, author: str, finished: bool | None = None
) -> list[str]:
    """Creates the project if need be, and returns an account for people.

    `finished` overrides the rule for which images count as finished.
    """
    matched = {
        path: image
        for path, image in match_images(labels.images, find_images(location.images), notes).items()
        if checked_size(image, location.images / path, notes)
    }
    if not matched:
        reason = notes.lines()[-1] if notes.lines() else "it lists none."
        raise UserError(f"No image of the label file can be used from {location.images}: {reason}")
    measures = {path: measure(location.images / path) for path in matched}

    with Project(location, create=True) as project:
        scan_folder(project, notes)
        with project.transaction():
            images = {image.path: image for image in all_images(project)}
            finder, plan = ClassFinder(project), _Plan()
            class_ids = _match_classes(project, finder, labels.classes)
            for path, labelled in matched.items():
                store_measures(project, images[path].id, measures[path])
                _plan_image(project, plan, images[path], labelled, class_ids, finished, notes)
            if changes := [*finder.changes, *plan.changes]:
                apply_operation(project, Operation(kind="import", changes=changes), author)

            for category in labels.classes:
                class_id = class_ids[category.id]
                if not keep_imported(project, "classes", class_id, category.id, category.fields):
                    notes.add("Classes whose id clashes will export under another", category.name)
            for path, labelled in matched.items():
                image_id = images[path].id
                if not keep_imported(project, "images", image_id, labelled.id, labelled.fields):
                    notes.add("Images whose id clashes will export under another", path)
            _keep_originals(project, plan.objects, notes)
            project.set_setting(
                "coco_fields", labels.fields | (project.setting("coco_fields") or {})
            )

    proposals = f" and {counted(plan.proposals, 'proposal')}" if plan.proposals else ""
    summary = (
        f"Imported {counted(len(plan.objects), 'annotation')}{proposals} "
        f"for {counted(len(matched), 'image')}, and marked {plan.finished:,} as finished."
    )
    return [summary, *notes.lines()]


def _match_classes(
    project: Project, finder: ClassFinder, categories: list[LabelledClass]
) -> dict[int, str]:
    """By name. A file's two categories of one name stay two classes."""
    numbered = class_ids_by_category(project)
    class_ids: dict[int, str] = {}
    for category in categories:
        free = [found for found in finder.named(category.name) if found not in class_ids.values()]
        free.sort(key=lambda found: found != numbered.get(category.id))
        class_ids[category.id] = free[0] if free else finder.add(category.name)
    return class_ids


def _plan_image(
    project: Project,
    plan: _Plan,
    image: ImageRecord,
    labelled: LabelledImage,
    class_ids: dict[int, str],
    finished: bool | None,
    notes: Notes,
) -> None:
    known = _already_outlined(project, image, labelled.objects, class_ids)
    added = False
    for index, found in enumerate(labelled.objects):
        class_id = class_ids[found.category_id]
        # The same object always gets the same id, so a second import finds it, even if deleted.
        key = derived_id(image.id, found.id, class_id, found.outline, found.score)
        if found.score is not None:
            proposal = Proposal(class_id=class_id, score=found.score, outline=found.outline)
            plan.proposals += add_proposal(project, key, image.id, proposal, model_id=None)
        elif (
            index in known
            or key in plan.objects
            or project.value("SELECT 1 FROM annotations WHERE id = ?", key)
        ):
            called = image.path if found.id is None else f"id {found.id}"
            notes.add("Kept the project's version of annotations that it already had", called)
        else:
            annotation = Annotation(
                class_id=class_id,
                outline=found.outline,
                origin="imported",
                crowd=found.crowd,
                attributes=found.attributes,
            )
            plan.changes.append(AnnotationChange(id=key, image_id=image.id, after=annotation))
            plan.objects[key], added = found, True

    # Without being told to, an import does not overrule the status that a person chose.
    undecided = image.status == Status.NEW or (added and image.status == Status.STARTED)
    if finished is None:
        finished = labelled.finished and undecided
    if finished and image.status not in (Status.FINISHED, Status.APPROVED):
        plan.changes.append(StatusChange(image_id=image.id, after=Status.FINISHED))
        plan.finished += 1


def _already_outlined(
    project: Project, image: ImageRecord, objects: list[LabelledObject], class_ids: dict[int, str]
) -> set[int]:
    """Indices of the objects that the image has: as they are, or as someone corrected them."""
    if not (existing := annotations_of(project, image.id)):
        return set()
    rows = project.run("SELECT id, coco_id FROM annotations WHERE image_id = ?", image.id)
    coco_ids, keys = {row["id"]: row["coco_id"] for row in rows}, list(existing)
    incoming = [to_shape(found.outline) for found in objects]
    ours = [to_shape(annotation.outline) for annotation in existing.values()]
    same_class = {
        index
        for index, other in overlapping_pairs(incoming, ours, _SAME_OBJECT)
        if class_ids[objects[index].category_id] == existing[keys[other]].class_id
    }
    # Ids alone prove nothing, since every file counts from 1.
    same_id = {
        index
        for index, other in overlapping_pairs(incoming, ours, 0.5)
        if objects[index].id is not None and objects[index].id == coco_ids[keys[other]]
    }
    return same_class | same_id


def _keep_originals(project: Project, objects: dict[str, LabelledObject], notes: Notes) -> None:
    for key, found in objects.items():
        if not keep_imported(project, "annotations", key, found.id, found.fields):
            notes.add("Annotations whose id clashes will export under another", f"id {found.id}")
        if found.segmentation is not None:
            verbatim = json.dumps({derived_id(found.outline): found.segmentation})
            project.run("UPDATE annotations SET verbatim = ? WHERE id = ?", verbatim, key)
