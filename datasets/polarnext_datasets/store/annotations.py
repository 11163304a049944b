"""Reading what people did on an image. Changes go through the edit log."""

from polarnext.records import Annotation, Record, Rejection
from polarnext_datasets.store.project import Project

_OF_IMAGE = "WHERE image_id = ? AND deleted = 0 ORDER BY rowid"


class PlacedAnnotation(Record):
    id: str
    image_id: int
    path: str
    annotation: Annotation


def annotation_by_id(project: Project, image_id: int, key: str) -> Annotation | None:
    query = "SELECT value FROM annotations WHERE id = ? AND image_id = ? AND deleted = 0"
    value = project.value(query, key, image_id)
    return Annotation.model_validate_json(value) if value else None


def annotations_in_class(
    project: Project, class_id: str, offset: int = 0, limit: int = -1
) -> list[PlacedAnnotation]:
    rows = project.run(
        "SELECT annotations.id, image_id, path, value FROM annotations "
        "JOIN images ON images.id = image_id WHERE class_id = ? AND deleted = 0 "
        "ORDER BY image_id, annotations.rowid LIMIT ? OFFSET ?",
        *(class_id, limit, offset),
    )
    return [
        PlacedAnnotation(
            id=key, image_id=image_id, path=path, annotation=Annotation.model_validate_json(value)
        )
        for key, image_id, path, value in rows
    ]


def annotations_of(project: Project, image_id: int) -> dict[str, Annotation]:
    rows = project.run(f"SELECT id, value FROM annotations {_OF_IMAGE}", image_id)
    return {row["id"]: Annotation.model_validate_json(row["value"]) for row in rows}


def rejections_of(project: Project, image_id: int) -> dict[str, Rejection]:
    rows = project.run(f"SELECT id, value FROM rejections {_OF_IMAGE}", image_id)
    return {row["id"]: Rejection.model_validate_json(row["value"]) for row in rows}
