"""How far a project's labels are complete: in which rectangles, and for which classes."""

from collections import defaultdict

from polarnext.records import Region, Status
from polarnext_datasets.store.images import FINISHED
from polarnext_datasets.store.project import Project

_WITH_REGIONS = "id IN (SELECT image_id FROM regions WHERE deleted = 0)"
FINISHED_IN_PART = f"status IN ('{Status.NEW}', '{Status.STARTED}') AND {_WITH_REGIONS}"


def regions_of(project: Project, image_id: int) -> dict[str, Region]:
    query = "SELECT id, value FROM regions WHERE image_id = ? AND deleted = 0 ORDER BY rowid"
    return {key: Region.model_validate_json(value) for key, value in project.run(query, image_id)}


def finished_work(project: Project) -> int:
    """Finished images, and finished rectangles of other images."""
    in_part = f"SELECT id FROM images WHERE {FINISHED_IN_PART}"
    return project.value(
        f"SELECT (SELECT count(*) FROM images WHERE missing = 0 AND {FINISHED}) + "
        f"(SELECT count(*) FROM regions WHERE deleted = 0 AND image_id IN ({in_part}))"
    )


def classes_added_later(project: Project) -> dict[str, set[str]]:
    """By image path: the classes that did not exist when it was finished, and that it lacks."""
    added = project.run(
        "SELECT json_extract(change, '$.id'), min(revision) FROM changes "
        "WHERE image_id IS NULL GROUP BY 1"
    )
    newest = max((revision for _, revision in added), default=0)
    # Approving an image is no second look for new classes, and neither is editing an approved one.
    finishings = project.run(
        "SELECT path, image_id, max(changes.revision) AS finished FROM changes "
        'JOIN images ON images.id = image_id WHERE change LIKE \'{"entity":"region"%\' '
        'OR change LIKE \'{"entity":"status"%\' '
        "AND json_extract(change, '$.before') NOT IN ('finished', 'approved') "
        "AND json_extract(change, '$.after') IN ('finished', 'approved') "
        "GROUP BY image_id HAVING finished < ?",
        newest,
    )
    later = defaultdict(set)
    present = "SELECT DISTINCT class_id FROM annotations WHERE image_id = ? AND deleted = 0"
    for path, image_id, finished in finishings:
        later[path] = {key for key, revision in added if revision > finished}
        later[path] -= {row[0] for row in project.run(present, image_id)}
    return later
