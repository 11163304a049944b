"""The ids of images, classes and annotations in label files. Once given, one never changes."""

import json
from typing import Any, Literal

from polarnext_datasets.store.project import Project

Table = Literal["images", "classes", "annotations"]


def keep_imported(
    project: Project, table: Table, row_id: int | str, coco_id: int | str | None, fields: Any
) -> bool:
    """Remembers what a label file said of a row. False if the row cannot have that id."""
    if fields:
        update = f"UPDATE {table} SET fields = coalesce(fields, ?) WHERE id = ?"
        project.run(update, json.dumps(fields), row_id)
    if coco_id is None:
        return True
    claim = f"UPDATE OR IGNORE {table} SET coco_id = coalesce(coco_id, ?) WHERE id = ?"
    return project.value(f"{claim} RETURNING coco_id", coco_id, row_id) == coco_id


def number_rows(project: Project, table: Table, condition: str) -> None:
    """Gives the rows that lack one an id after the largest so far, from 1."""
    with project.transaction():
        whole = "typeof(coco_id) = 'integer'"
        largest = project.value(f"SELECT max(coco_id) FROM {table} WHERE {whole}") or 0
        unnumbered = f"SELECT id FROM {table} WHERE coco_id IS NULL AND {condition} ORDER BY rowid"
        for number, row in enumerate(project.run(unnumbered), max(largest, 0) + 1):
            project.run(f"UPDATE {table} SET coco_id = ? WHERE id = ?", number, row["id"])


def class_ids_by_category(project: Project) -> dict[int, str]:
    rows = project.run("SELECT coco_id, id FROM classes WHERE coco_id IS NOT NULL")
    return {row["coco_id"]: row["id"] for row in rows}
