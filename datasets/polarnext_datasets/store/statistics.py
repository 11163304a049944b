"""Counts for the progress page."""

from polarnext_datasets.store.images import FINISHED
from polarnext_datasets.store.project import Project

_FINISHED_HERE = (
    f"{FINISHED} AND images.id IN "
    "(SELECT image_id FROM changes JOIN operations USING (revision) WHERE kind = 'finish')"
)


def count_by_class(project: Project) -> dict[str, int]:
    rows = project.run("SELECT class_id, count(*) FROM annotations WHERE deleted = 0 GROUP BY 1")
    return dict(map(tuple, rows))


def untouched_shares(project: Project) -> dict[int, float]:
    """By model: of its outlines that people dealt with, the share that they accepted as it was."""
    rows = project.run(
        "SELECT model, avg(untouched) FROM ("
        "SELECT json_extract(value, '$.model') AS model, "
        "json_extract(value, '$.origin') = 'accepted' AS untouched "
        "FROM annotations WHERE deleted = 0 UNION ALL "
        "SELECT json_extract(value, '$.model'), 0 FROM rejections WHERE deleted = 0"
        ") WHERE model IS NOT NULL GROUP BY model"
    )
    return dict(map(tuple, rows))


def actions_per_object(project: Project) -> dict[int | None, float]:
    """On the images that were finished in the editor, by the model that proposed for them.

    Each edit is one action, and each vertex of a drawn polygon one more.
    """
    actions = project.run(
        "SELECT proposed_by, count(DISTINCT changes.revision) + total(CASE "
        "WHEN kind = 'add' AND json_extract(change, '$.after.origin') = 'drawn' "
        "THEN json_array_length(change, '$.after.outline[0][0]') / 2 END) "
        "FROM changes JOIN operations USING (revision) JOIN images ON images.id = image_id "
        f"WHERE kind NOT IN ('import', 'sync', 'repair', 'approve') AND {_FINISHED_HERE} GROUP BY 1"
    )
    objects = project.run(
        "SELECT proposed_by, count(*) FROM annotations JOIN images ON images.id = image_id "
        f"WHERE deleted = 0 AND {_FINISHED_HERE} GROUP BY 1"
    )
    counts = dict(map(tuple, objects))
    return {model: total / counts[model] for model, total in actions if model in counts}
