"""From a label set into a project: all of it or nothing, and never over a person's work."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path

from polarnext.errors import UserError
from polarnext.images import find_images
from polarnext.records import FINISHED_STATUSES, Annotation, Proposal, Status, derived_id
from polarnext.reporting import Notes, counted
from polarnext_datasets.exchange.matching import match_images, no_usable_image, size_agrees
from polarnext_datasets.exchange.repeats import already_there, imported_id
from polarnext_datasets.formats.labels import LabelledClass, LabelledImage, LabelledObject, LabelSet
from polarnext_datasets.formats.recognition import Choices
from polarnext_datasets.formats.shapes import in_pixels
from polarnext_datasets.store.backups import back_up
from polarnext_datasets.store.classes import ClassFinder, classes_of
from polarnext_datasets.store.coco_ids import class_ids_by_category, keep_imported
from polarnext_datasets.store.edit_log import apply_operation
from polarnext_datasets.store.images import (
    ImageRecord,
    Measures,
    all_images,
    measure,
    store_measures,
)
from polarnext_datasets.store.operations import AnnotationChange, Change, Operation, StatusChange
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.proposals import add_proposal
from polarnext_datasets.store.scanning import is_unicode, scan_folder


class ImportOptions(Choices):
    # Whether images that came with the labels are copied into the project's folder.
    copy_images: bool = False


@dataclass
class _Plan:
    changes: list[Change] = field(default_factory=list)
    # The new annotations by id.
    objects: dict[str, LabelledObject] = field(default_factory=dict)
    proposals: int = 0
    finished: int = 0


def known_ids(location: Location) -> LabelSet:
    """The images and classes that have a COCO id from an import or an export."""
    if not location.database.exists():
        return LabelSet([], [])
    with Project(location) as project:
        rows = project.run("SELECT coco_id, path FROM images WHERE coco_id IS NOT NULL")
        classes, numbered = classes_of(project), class_ids_by_category(project).items()
        return LabelSet(
            [LabelledImage(coco_id, path, None) for coco_id, path in rows],
            [
                LabelledClass(number, classes[key].name)
                for number, key in numbered
                if key in classes
            ],
        )


def import_labels(
    location: Location, labels: LabelSet, notes: Notes, author: str, finished: bool | None = None
) -> list[str]:
    """Creates the project if need be, and returns an account for people.

    `finished` overrides the rule for which images count as finished.
    """
    usable = _usable_images(location.images, labels, notes)
    with Project(location, create=True) as project:
        scan_folder(project, notes)
        with project.transaction():
            images = {image.path: image for image in all_images(project)}
            finder, plan = ClassFinder(project), _Plan()
            class_ids = _match_classes(project, finder, labels.classes)
            for path, (labelled, measures) in usable.items():
                store_measures(project, images[path].id, measures)
                _plan_image(project, plan, images[path], labelled, class_ids, finished, notes)
            if changes := [*finder.changes, *plan.changes]:
                apply_operation(project, Operation(kind="import", changes=changes), author)
            by_id = {images[path].id: labelled for path, (labelled, _) in usable.items()}
            _keep_originals(project, labels, class_ids, by_id, plan.objects, notes)
        back_up(project, notes)

    proposals = f" and {counted(plan.proposals, 'proposal')}" if plan.proposals else ""
    summary = (
        f"Imported {counted(len(plan.objects), 'annotation')}{proposals} "
        f"for {counted(len(usable), 'image')}, and marked {plan.finished:,} as finished."
    )
    return [summary, *notes.lines()]


def _usable_images(
    folder: Path, labels: LabelSet, notes: Notes
) -> dict[str, tuple[LabelledImage, Measures]]:
    """By path, with their outlines in pixels."""
    masks, paths, usable = {image.label_file for image in labels.images}, [], {}
    for path in find_images(folder):
        if f"{folder.as_posix()}/{path}" in masks:
            notes.add("Masks inside the folder show as images too, until they are moved out", path)
        elif is_unicode(path):
            paths.append(path)
    for path, image in match_images(labels.images, paths, notes).items():
        try:
            measures = measure(folder / path)
        except UserError as error:
            notes.add_unreadable(error)
            continue
        if image.file_size not in (None, measures.file_size):
            notes.add("Did not finish images whose file is not the one that was labelled", path)
            image = replace(image, incomplete=True)
        if size_agrees(image, size := (measures.width, measures.height), notes):
            if image.normalised:
                objects = [replace(o, outline=in_pixels(o.outline, size)) for o in image.objects]
                image = replace(image, objects=objects, normalised=False)
            usable[path] = image, measures
    if not usable:
        raise no_usable_image(folder, notes)
    return usable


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
    objects: dict[str, LabelledObject] = {}
    for found in labelled.objects:
        key = imported_id(image.id, class_ids[found.category_id], found)
        if objects.setdefault(key, found) is not found:
            notes.add("Skipped exact repeats of an annotation", _called(found, image))
    known, added = already_there(project, image.id, objects, class_ids), False
    for key, found in objects.items():
        class_id, outline = class_ids[found.category_id], found.outline
        if found.score is not None:
            proposal = Proposal(
                class_id=class_id, score=found.score, outline=outline, box_only=found.box_only
            )
            plan.proposals += add_proposal(project, key, image.id, proposal, model_id=None)
        elif key in known:
            reason = "Kept the project's version of annotations that it already had"
            notes.add(reason, _called(found, image))
        else:
            annotation = Annotation(
                class_id=class_id,
                outline=outline,
                origin="imported",
                crowd=found.crowd,
                attributes=found.attributes,
            )
            plan.changes.append(AnnotationChange(id=key, image_id=image.id, after=annotation))
            plan.objects[key], added = found, True
            if found.crowd:
                notes.add("Kept crowds, which training ignores", _called(found, image))

    # Without being told to, an import does not overrule the status that a person chose.
    undecided = image.status == Status.NEW or (added and image.status == Status.STARTED)
    if finished is None:
        finished = labelled.finished and undecided
    if finished and image.status not in FINISHED_STATUSES:
        plan.changes.append(StatusChange(image_id=image.id, after=Status.FINISHED))
        plan.finished += 1


def _called(found: LabelledObject, image: ImageRecord) -> str:
    return image.path if found.id is None else f"id {found.id}"


def _keep_originals(
    project: Project,
    labels: LabelSet,
    class_ids: dict[int, str],
    images: dict[int, LabelledImage],
    objects: dict[str, LabelledObject],
    notes: Notes,
) -> None:
    """What an export needs to give back untouched labels as they came."""
    clash = "whose id clashes will export under another"
    classes = {class_ids[category.id]: category for category in labels.classes}
    given = {key: (c.id if labels.numbered else None, c.fields) for key, c in classes.items()}
    for key in keep_imported(project, "classes", given):
        notes.add(f"Classes {clash}", classes[key].name)
    for key in keep_imported(project, "images", {k: (i.id, i.fields) for k, i in images.items()}):
        notes.add(f"Images {clash}", images[key].file_name)
    originals = {key: (found.id, found.fields) for key, found in objects.items()}
    for key in keep_imported(project, "annotations", originals):
        notes.add(f"Annotations {clash}", f"id {objects[key].id}")
    project.run_many(
        "UPDATE annotations SET verbatim = ? WHERE id = ?",
        (
            (json.dumps({derived_id(found.outline): found.segmentation}), key)
            for key, found in objects.items()
            if found.segmentation is not None
        ),
    )
    project.set_setting("coco_fields", labels.fields | (project.setting("coco_fields") or {}))
