"""Two models, each trained on half of the finished images, to judge the other half's labels."""

import dataclasses
from pathlib import Path

from polarnext.errors import UserError
from polarnext.recipes import QUICK
from polarnext.records import Record, derived_id, new_id
from polarnext.reporting import Notes, OnProgress, Progress
from polarnext_app.workflows.retrain import gaps_of
from polarnext_datasets.exchange.exporting import finished_labels
from polarnext_datasets.review.assessment.mirrors import Mirror
from polarnext_datasets.store.coco_ids import class_ids_by_category
from polarnext_datasets.store.decoding import decoding_of
from polarnext_datasets.store.project import Project
from polarnext_train.budget import Budget
from polarnext_train.context import Context
from polarnext_train.trainer import train

FEWEST_IMAGES = 10
_MINUTES_PER_IMAGE, _LEAST_MINUTES, _MOST_MINUTES = 0.02, 2.0, 10.0
# The models are trained again once the finished images are this many times what they saw.
_OUTGROWN = 1.5
_UNTRAINED = "Could not train the models that look for mistakes"
# Mistakes show in rough outlines too, and SAM would take a second an image.
_RECIPE = QUICK.model_copy(update={"polish": False})
_SETTING = _FOLDER = "cross_check"


class Fold(Record):
    name: str
    class_ids: list[str]
    # The images that it was given.
    image_ids: set[int]

    def checkpoint(self, project: Project) -> Path:
        return project.location.state / _FOLDER / f"{self.name}.safetensors"


def current_folds(
    project: Project,
    groups: list[list[Mirror]],
    minutes: float | None,
    notes: Notes,
    on_progress: OnProgress,
) -> list[Fold]:
    """Trains them if `minutes` is given, or they are outdated. `groups` are near-duplicates."""
    folds = [Fold.model_validate(stored) for stored in project.setting(_SETTING) or ()]
    if not all(fold.checkpoint(project).is_file() for fold in folds):
        folds = []
    finished = [[mirror for mirror in group if mirror.finished] for group in groups]
    count = sum(map(len, finished))
    if count < FEWEST_IMAGES or (minutes is None and _still_serve(project, folds, count)):
        return folds
    halves: tuple[list[Mirror], list[Mirror]] = [], []
    for group in sorted(filter(None, finished), key=lambda group: derived_id(group[0].image.path)):
        min(halves, key=len).extend(group)
    if not all(halves):
        notes.add(_UNTRAINED, "the finished images are all near-duplicates")
        return folds
    each = (minutes or min(max(_MINUTES_PER_IMAGE * count, _LEAST_MINUTES), _MOST_MINUTES)) / 2
    try:
        trained = [_train(project, half, each, notes, on_progress) for half in halves]
    except UserError as error:
        notes.add(_UNTRAINED, error)
        return folds
    project.set_setting(_SETTING, [fold.model_dump(mode="json") for fold in trained])
    kept = {fold.checkpoint(project) for fold in trained}
    for file in set((project.location.state / _FOLDER).iterdir()) - kept:
        file.unlink()
    return trained


def unseen_by(folds: list[Fold], groups: list[list[Mirror]]) -> list[list[Mirror]]:
    """For each fold: the finished images to judge. It saw neither them nor one like them."""
    judged: list[list[Mirror]] = [[] for _ in folds]
    for group in groups:
        image_ids = {mirror.image.id for mirror in group}
        fair = (index for index, fold in enumerate(folds) if fold.image_ids.isdisjoint(image_ids))
        if (index := next(fair, None)) is not None:
            judged[index] += [mirror for mirror in group if mirror.finished]
    return judged


def _still_serve(project: Project, folds: list[Fold], finished: int) -> bool:
    seen = sum(len(fold.image_ids) for fold in folds)
    classes = {row["id"] for row in project.run("SELECT id FROM classes WHERE NOT deleted")}
    return finished < _OUTGROWN * seen and classes <= set(folds[0].class_ids)


def _train(
    project: Project, half: list[Mirror], minutes: float, notes: Notes, on_progress: OnProgress
) -> Fold:
    def report(progress: Progress) -> None:
        on_progress(dataclasses.replace(progress, stage="Training to look for mistakes"))

    labels, paths = finished_labels(project, Notes()), {mirror.image.path for mirror in half}
    images = [image for image in labels.images if image.file_name in paths]
    fold = Fold(name=new_id(), class_ids=[], image_ids={mirror.image.id for mirror in half})
    fold.checkpoint(project).parent.mkdir(exist_ok=True)
    card = train(
        dataclasses.replace(labels, images=images),
        project.location.images,
        fold.checkpoint(project),
        recipe=_RECIPE,
        budget=Budget(QUICK, minutes),
        notes=Notes(),
        context=Context(gaps=gaps_of(project), decoding=decoding_of(project)),
        on_progress=report,
    ).card
    if card.trained_images < len(half) / 2:
        reason = "For a better ranking, run `polarnext assess --minutes`: models had time for only"
        notes.add(reason, f"{card.trained_images} of {len(half)} images")
    class_ids = class_ids_by_category(project)
    return fold.model_copy(update={"class_ids": [class_ids[found.id] for found in card.classes]})
