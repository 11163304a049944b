"""The ids of images, classes and annotations in label files. Once given, one never changes."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from polarnext_datasets.store.project import Project

Table = Literal["images", "classes", "annotations"]


def keep_imported(
    project: Project, table: Table, rows: Mapping[Any, tuple[int | str | None, dict[str, Any]]]
) -> list[Any]:
    """Remembers the id and other fields that a label file gave each row, by the row's own id.

    Returns the rows that cannot have that id.
    """
    project.run_many(
        f"UPDATE {table} SET fields = coalesce(fields, ?) WHERE id = ?",
        ((json.dumps(fields), key) for key, (_, fields) in rows.items() if fields),
    )
    claims = [(coco_id, key) for key, (coco_id, _) in rows.items() if coco_id is not None]
    claim = f"UPDATE OR IGNORE {table} SET coco_id = coalesce(coco_id, ?) WHERE id = ?"
    return [
        key
        for coco_id, key in claims
        if project.value(f"{claim} RETURNING coco_id", coco_id, key) != coco_id
    ]


def number_rows(project: Project, table: Table, condition: str) -> None:
    """Gives the rows that lack one an id after the largest so far, from 1."""
    with project.transaction():
        whole = "typeof(coco_id) = 'integer'"
        largest = project.value(f"SELECT max(coco_id) FROM {table} WHERE {whole}") or 0
        unnumbered = f"SELECT id FROM {table} WHERE coco_id IS NULL AND {condition} ORDER BY rowid"
        numbers = enumerate(project.run(unnumbered), max(largest, 0) + 1)
        update = f"UPDATE {table} SET coco_id = ? WHERE id = ?"
        project.run_many(update, ((number, row["id"]) for number, row in numbers))


def class_ids_by_category(project: Project) -> dict[int, str]:
    rows = project.run("SELECT coco_id, id FROM classes WHERE coco_id IS NOT NULL")
    return {row["coco_id"]: row["id"] for row in rows}
