"""Recognising the objects of a label file that a project already has."""

from pydantic_core import to_json

from polarnext.geometry.outlines import overlapping_pairs, to_shape
from polarnext.records import derived_id
from polarnext_datasets.formats.labels import LabelledObject
from polarnext_datasets.store.annotations import annotations_of
from polarnext_datasets.store.project import Project

# An annotation that overlaps an imported one by this much is the same object, whatever its id.
_SAME_OBJECT = 0.9
_SAME_OBJECT_WITH_ITS_ID = 0.5


def imported_id(image_id: int, class_id: str, found: LabelledObject) -> str:
    """The same object always gets the same id, so a second import finds it, even if deleted."""
    return derived_id(image_id, found.id, class_id, to_json(found.outline), found.score)


def already_there(
    project: Project, image_id: int, objects: dict[str, LabelledObject], class_ids: dict[int, str]
) -> set[str]:
    """Of `objects`, by imported id, those that the image has: as they are, corrected or deleted."""
    rows = project.run("SELECT id, coco_id FROM annotations WHERE image_id = ?", image_id)
    coco_ids = {row["id"]: row["coco_id"] for row in rows}
    known = objects.keys() & coco_ids.keys()
    unknown = [key for key, found in objects.items() if key not in known and found.score is None]
    if not (unknown and rows):
        return known
    existing = list(annotations_of(project, image_id).items())
    incoming = [to_shape(objects[key].outline) for key in unknown]
    ours = [to_shape(annotation.outline) for _, annotation in existing]
    close = set(overlapping_pairs(incoming, ours, _SAME_OBJECT))
    for index, other in overlapping_pairs(incoming, ours, _SAME_OBJECT_WITH_ITS_ID):
        found, (key, annotation) = objects[unknown[index]], existing[other]
        # Ids alone prove nothing, since every file counts from 1.
        same_id = found.id is not None and found.id == coco_ids[key]
        same_class = class_ids[found.category_id] == annotation.class_id
        if same_id or (same_class and (index, other) in close):
            known.add(unknown[index])
    return known
