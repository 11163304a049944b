"""From a project to a label set. Only finished images are truth, so only they leave."""

import json
import sqlite3
from pathlib import Path

from polarnext.errors import UserError
from polarnext.files import check_destination, write_atomically
from polarnext.records import Annotation, derived_id
from polarnext.reporting import Notes, counted
from polarnext_datasets.formats.coco import write_coco
from polarnext_datasets.formats.labels import LabelledClass, LabelledImage, LabelledObject, LabelSet
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.coco_ids import number_rows
from polarnext_datasets.store.images import FINISHED, all_images, size_of
from polarnext_datasets.store.project import Project


def export_coco(project: Project, out: Path, notes: Notes) -> list[str]:
    """Returns an account for people."""
    check_destination(out, ".json")
    with project.transaction():
        if not project.value(f"SELECT 1 FROM images WHERE {FINISHED} LIMIT 1"):
            raise UserError("There is no finished image to export; finish one first.")
        number_rows(project, "images", FINISHED)
        on_finished = f"image_id IN (SELECT id FROM images WHERE {FINISHED})"
        number_rows(project, "annotations", f"NOT deleted AND {on_finished}")
        labels = finished_labels(project, notes)
        others = project.value(f"SELECT count(*) FROM images WHERE NOT {FINISHED} AND NOT missing")
    objects = [found for image in labels.images for found in image.objects]
    for found in objects:
        if found.segmentation is None and any(len(part) > 1 for part in found.outline):
            notes.add("Wrote holes as polygons joined by a bridge of no width", f"id {found.id}")
    write_atomically(out, write_coco(labels))
    summary = (
        f"Exported {counted(len(objects), 'annotation')} on "
        f"{counted(len(labels.images), 'finished image')}, and left out "
        f"{counted(others, 'image that is', 'images that are')} not finished."
    )
    return [summary, *notes.lines()]


def finished_labels(project: Project, notes: Notes, approved_only: bool = False) -> LabelSet:
    with project.transaction():
        number_rows(project, "classes", "NOT deleted")
        names = classes_of(project)
        classes = {
            row["id"]: LabelledClass(row["coco_id"], names[row["id"]].name, _loaded(row["fields"]))
            for row in project.run("SELECT * FROM classes WHERE NOT deleted ORDER BY rowid")
        }
        images = []
        for image in all_images(project, "status = 'approved'" if approved_only else FINISHED):
            try:
                size = size_of(project, image)
            except UserError as error:
                notes.add("Skipped images that cannot be read", error)
                continue
            coco_id, fields = project.run(
                "SELECT coco_id, fields FROM images WHERE id = ?", image.id
            )[0]
            rows = project.run(
                "SELECT * FROM annotations WHERE image_id = ? AND deleted = 0 ORDER BY rowid",
                image.id,
            )
            objects = [_labelled(row, classes) for row in rows]
            images.append(
                LabelledImage(
                    coco_id, image.path, size, objects, marked_finished=True, fields=_loaded(fields)
                )
            )
        return LabelSet(images, list(classes.values()), project.setting("coco_fields") or {})


def _labelled(row: sqlite3.Row, classes: dict[str, LabelledClass]) -> LabelledObject:
    annotation = Annotation.model_validate_json(row["value"])
    # The imported form is filed under the outline that it stands for, so an edit retires it.
    verbatim = row["verbatim"] and _loaded(row["verbatim"]).get(derived_id(annotation.outline))
    fields = _loaded(row["fields"])
    if annotation.attributes:
        imported = fields.get("attributes")
        fields["attributes"] = (
            imported if isinstance(imported, dict) else {}
        ) | annotation.attributes
    return LabelledObject(
        category_id=classes[annotation.class_id].id,
        outline=annotation.outline,
        id=row["coco_id"],
        crowd=annotation.crowd,
        segmentation=verbatim,
        fields=fields,
    )


def _loaded(text: str | None) -> dict:
    return json.loads(text) if text else {}
