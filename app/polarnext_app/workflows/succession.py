"""Whether a new model takes the place of the one that proposes."""

from dataclasses import dataclass

import shapely

from polarnext.errors import UserError
from polarnext.geometry.outlines import overlapping_pairs, to_shape
from polarnext.pictures import Picture
from polarnext.records import Proposal
from polarnext.reporting import OnProgress, counted, tracked
from polarnext_app.workflows.proposing import LEAST_STORED_SCORE, picture_of, proposer_for
from polarnext_datasets.formats.labels import LabelledObject
from polarnext_datasets.store.annotations import annotations_of
from polarnext_datasets.store.classes import current_class_ids
from polarnext_datasets.store.coverage import classes_added_later
from polarnext_datasets.store.images import FINISHED, all_images
from polarnext_datasets.store.models import StoredModel, choose_model, current_model
from polarnext_datasets.store.project import Project
from polarnext_train.data.samples import Gaps, Sample
from polarnext_train.evaluation.average_precision import average_precision

# Fewer cannot tell two models apart. More than `_MOST_PIXELS` would keep people waiting.
_FEWEST_IMAGES, _FEWEST_OBJECTS, _MOST_PIXELS = 3, 8, 150e6
_SAME_OBJECT = 0.3


@dataclass(frozen=True)
class _Trial:
    # With the annotations that people drew, corrected or imported.
    sample: Sample
    picture: Picture
    # An untouched proposal is a model's own answer, so nothing there counts for either model.
    untouched: list[shapely.MultiPolygon]


def consider(project: Project, new: StoredModel, on_progress: OnProgress) -> list[str]:
    """Chooses the new model unless held-out images speak against it. Says so if they had a say."""
    old = current_model(project)
    numbers = {key: number for number, key in enumerate(set(current_class_ids(project).values()))}
    trials = _fair_trials(project, numbers) if old else []
    objects = sum(not found.crowd for trial in trials for found in trial.sample.objects)
    if old is None or len(trials) < _FEWEST_IMAGES or objects < _FEWEST_OBJECTS:
        if old and not old.checkpoint and _knows_every_class(project, old):
            return ["The everyday model stays until held-out images show that yours does better."]
        choose_model(project, new.id)
        return []
    old_ap, new_ap = (_ap(project, one, trials, numbers, on_progress) for one in (old, new))
    # Someone may have chosen a model meanwhile.
    if better := new_ap >= old_ap and current_model(project) == old:
        choose_model(project, new.id)
    return [
        f"Version {new.id if better else old.id} proposes from now on: on what people corrected or "
        f"drew in {counted(len(trials), 'held-out image')}, version {new.id} has mask AP "
        f"{new_ap:.1f} and version {old.id} has {old_ap:.1f}."
    ]


def _fair_trials(project: Project, numbers: dict[str, int]) -> list[_Trial]:
    trials, later, pixels = [], classes_added_later(project), 0
    for image in all_images(project, f"split = 'held_out' AND NOT missing AND {FINISHED}"):
        annotations = annotations_of(project, image.id).values()
        objects = [
            LabelledObject(numbers[found.class_id], found.outline, crowd=found.crowd)
            for found in annotations
            if found.origin != "accepted"
        ]
        if not objects or pixels > _MOST_PIXELS:
            continue
        try:
            picture = picture_of(project, image.id)
        except UserError:  # Training has reported it.
            continue
        unknown = frozenset(numbers[key] for key in later[image.path] if key in numbers)
        sample = Sample(image.path, picture.path, *picture.size, objects, Gaps(None, unknown))
        untouched = [to_shape(found.outline) for found in annotations if found.origin == "accepted"]
        trials.append(_Trial(sample, picture, untouched))
        pixels += sample.width * sample.height
    return trials


def _ap(
    project: Project,
    model: StoredModel,
    trials: list[_Trial],
    numbers: dict[str, int],
    on_progress: OnProgress,
) -> float:
    if model.checkpoint and not model.checkpoint.is_file():
        return 0
    proposer, class_ids = proposer_for(project.location, model), current_class_ids(project)

    def judged(trial: _Trial) -> list[Proposal]:
        proposals = proposer.propose(trial.picture, LEAST_STORED_SCORE)
        shapes = [to_shape(found.outline) for found in proposals]
        excused = {index for index, _ in overlapping_pairs(shapes, trial.untouched, _SAME_OBJECT)}
        return [
            found.model_copy(update={"class_id": str(numbers[class_ids[found.class_id]])})
            for index, found in enumerate(proposals)
            if index not in excused and class_ids.get(found.class_id) in numbers
        ]

    proposals = [judged(trial) for trial in tracked(trials, "Comparing models", on_progress)]
    scores = average_precision([trial.sample for trial in trials], proposals)
    return scores.ap if scores else 0


def _knows_every_class(project: Project, model: StoredModel) -> bool:
    class_ids = current_class_ids(project)
    used = project.run("SELECT DISTINCT class_id FROM annotations WHERE deleted = 0")
    return {row[0] for row in used} <= {class_ids.get(key) for key in model.class_ids}
