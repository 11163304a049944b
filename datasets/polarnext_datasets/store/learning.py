"""When a project trains by itself, and on what."""

from polarnext.records import Record
from polarnext_datasets.store.coverage import finished_work
from polarnext_datasets.store.project import Project

_SETTING, _LAST_RUN = "learning", "finished_work_at_last_training"
# Training starts again once the finished work has grown by this share.
_GROWTH = 0.2
# The first run is short, so that proposals come soon; later ones grow with the labels.
_FIRST_MINUTES, _MINUTES_EACH, _MOST_MINUTES = 0.2, 0.04, 3.0


class Learning(Record):
    automatic: bool = True
    approved_only: bool = False


def learning_of(project: Project) -> Learning:
    return Learning.model_validate(project.setting(_SETTING) or {})


def set_learning(project: Project, learning: Learning) -> None:
    project.set_setting(_SETTING, learning.model_dump())


def minutes_due(project: Project) -> float | None:
    """How long to train now, or None if it is not time."""
    learning = learning_of(project)
    if not learning.automatic:
        return None
    work, before = _work(project, learning), project.setting(_LAST_RUN) or 0
    if work < before + max(1, _GROWTH * before):
        return None
    return min(_FIRST_MINUTES + _MINUTES_EACH * (work - 1), _MOST_MINUTES)


def note_training(project: Project) -> None:
    """At its start, so that a run that fails or is cancelled is not repeated at once."""
    project.set_setting(_LAST_RUN, _work(project, learning_of(project)))


def _work(project: Project, learning: Learning) -> int:
    if learning.approved_only:
        return project.value(
            "SELECT count(*) FROM images WHERE missing = 0 AND status = 'approved'"
        )
    return finished_work(project)
