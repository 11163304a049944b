"""Reading what people did on an image. Changes go through the edit log."""

from polarnext.records import Annotation, Rejection
from polarnext_datasets.store.project import Project

_OF_IMAGE = "WHERE image_id = ? AND deleted = 0 ORDER BY rowid"


def annotations_of(project: Project, image_id: int) -> dict[str, Annotation]:
    rows = project.run(f"SELECT id, value FROM annotations {_OF_IMAGE}", image_id)
    return {row["id"]: Annotation.model_validate_json(row["value"]) for row in rows}


def rejections_of(project: Project, image_id: int) -> dict[str, Rejection]:
    rows = project.run(f"SELECT id, value FROM rejections {_OF_IMAGE}", image_id)
    return {row["id"]: Rejection.model_validate_json(row["value"]) for row in rows}
