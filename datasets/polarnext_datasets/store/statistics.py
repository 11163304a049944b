"""Counts for the progress page."""

from polarnext_datasets.store.project import Project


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
