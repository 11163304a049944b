"""From a project to label files. Only finished images are truth, so only they leave."""

import json
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, ValidationError

from polarnext.errors import UserError
from polarnext.files import (
    check_destination,
    check_new_folder,
    remove_stale_drafts,
    write_atomically,
    write_files,
)
from polarnext.images import plain_copy
from polarnext.records import Annotation, Record, Status, derived_id
from polarnext.reporting import Notes, counted
from polarnext_datasets.exchange.layouts import LAYOUTS, Layout
from polarnext_datasets.exchange.splits import split_for_export
from polarnext_datasets.formats.coco import write_coco
from polarnext_datasets.formats.labels import LabelledClass, LabelledImage, LabelledObject, LabelSet
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.coco_ids import number_rows
from polarnext_datasets.store.decoding import decoding_of
from polarnext_datasets.store.images import FINISHED, all_images, size_of
from polarnext_datasets.store.project import Project

_APPROVED = f"status = '{Status.APPROVED}'"


class ExportOptions(Record):
    format: Literal["coco", "yolo", "labelme"] = "coco"
    images: bool = False
    # The share of images to set aside for validation.
    split: Annotated[float, Field(ge=0, lt=1)] = 0
    approved_only: bool = False

    @property
    def single_file(self) -> bool:
        return self.format == "coco" and not self.images and not self.split


def export_labels(project: Project, out: Path, options: ExportOptions, notes: Notes) -> list[str]:
    """`out` is a COCO file, a zip or a new folder. Returns an account for people."""
    to_file = options.single_file and out.suffix.lower() != ".zip" and not out.is_dir()
    if to_file:
        check_destination(out, ".json")
    else:
        _check_data_set_place(project, out, options)
    remove_stale_drafts(out.parent)
    chosen, word = (_APPROVED, "approved") if options.approved_only else (FINISHED, "finished")
    with project.transaction():
        if not project.value(f"SELECT 1 FROM images WHERE {chosen} LIMIT 1"):
            raise UserError(f"There is no {word} image to export yet.")
        number_rows(project, "images", chosen)
        on_chosen = f"image_id IN (SELECT id FROM images WHERE {chosen})"
        number_rows(project, "annotations", f"NOT deleted AND {on_chosen}")
        labels = finished_labels(project, notes, options.approved_only)
        others = project.value(f"SELECT count(*) FROM images WHERE NOT {chosen} AND NOT missing")

    parts = split_for_export(project, labels.images, options.split, notes)
    objects = [found for image in labels.images for found in image.objects]
    for found in objects:
        verbatim = options.format == "coco" and found.segmentation is not None
        if not verbatim and any(len(part) > 1 for part in found.outline):
            notes.add("Wrote holes as polygons joined by a bridge of no width", f"id {found.id}")
    if to_file:
        write_atomically(out, write_coco(labels))
    else:
        layout = LAYOUTS[options.format](labels, parts, notes)
        write_files(out, _contents(project, layout, options.images, notes))
    summary = (
        f"Exported {counted(len(objects), 'annotation')} on "
        f"{counted(len(labels.images), f'{word} image')}"
        f"{f' ({len(held):,} for validation)' if (held := parts.get('val')) else ''}, and left out "
        f"{counted(others, 'image that is', 'images that are')} not {word}."
    )
    return [summary, *notes.lines()]


def _check_data_set_place(project: Project, out: Path, options: ExportOptions) -> None:
    if out.suffix.lower() == ".zip":
        return check_destination(out, ".zip")
    if out.suffix.lower() == ".json":
        raise UserError(f"This export is several files; give a folder or a .zip, not {out}.")
    if options.images and out.resolve().is_relative_to(project.location.images):
        raise UserError(f"Images exported to {out} would join the project; choose a place outside.")
    return check_new_folder(out)


def _contents(
    project: Project, layout: Layout, with_images: bool, notes: Notes
) -> Iterator[tuple[str, bytes]]:
    """Trainers differ on EXIF and on deep images, so they get the pixels that were labelled."""
    decoding = decoding_of(project)
    for name, content in layout:
        if isinstance(content, bytes):
            yield name, content
        elif with_images:
            file = project.location.images / content.file_name
            try:
                copy = plain_copy(file, decoding)
                written = copy or file.read_bytes()
            except (UserError, OSError) as error:
                notes.add("Wrote only the labels of images that cannot be read", error)
                continue
            if copy:
                notes.add("Wrote images as the editor shows them: upright, in 8 bits", file.name)
            yield name, written


def finished_labels(project: Project, notes: Notes, approved_only: bool = False) -> LabelSet:
    return labels_of(project, _APPROVED if approved_only else FINISHED, notes)


def labels_of(project: Project, condition: str, notes: Notes) -> LabelSet:
    """Of the images that meet the SQL condition, each marked as finished."""
    with project.transaction():
        number_rows(project, "classes", "NOT deleted")
        names = classes_of(project)
        classes = {
            row["id"]: LabelledClass(row["coco_id"], names[row["id"]].name, _loaded(row["fields"]))
            for row in project.run("SELECT * FROM classes WHERE NOT deleted ORDER BY rowid")
        }
        images = []
        for image in all_images(project, condition):
            try:
                size = size_of(project, image)
            except UserError as error:
                notes.add_unreadable(error)
                continue
            coco_id, fields = project.run(
                "SELECT coco_id, fields FROM images WHERE id = ?", image.id
            )[0]
            rows = project.run(
                "SELECT value, coco_id, fields, verbatim FROM annotations "
                "WHERE image_id = ? AND deleted = 0 ORDER BY rowid",
                image.id,
            )
            try:
                objects = [_labelled(row, classes) for row in rows]
            except ValidationError:
                raise project.damaged(f"an annotation of {image.path} cannot be read") from None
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
    imported = fields.get("attributes")
    if annotation.attributes or isinstance(imported, dict):
        pairs = imported.items() if isinstance(imported, dict) else ()
        unshown = {name: value for name, value in pairs if not isinstance(value, bool | str)}
        fields["attributes"] = unshown | annotation.attributes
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
