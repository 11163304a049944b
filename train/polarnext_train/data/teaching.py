"""Another model's proposals as labels, for images that have none."""

import random
from pathlib import Path

import numpy as np

from polarnext.inference.predictor import Predictor
from polarnext.pictures import Picture
from polarnext.reporting import Notes, OnProgress, skipped_if_unreadable, tracked
from polarnext_datasets.exchange.splits import fingerprint, near_duplicates
from polarnext_datasets.formats.labels import LabelledObject
from polarnext_train.budget import Budget
from polarnext_train.context import Context
from polarnext_train.data.division import Division
from polarnext_train.data.samples import Gaps, Sample
from polarnext_train.distributed import gathered, own_share

_TEACHING_SHARE = 0.25
# From this share of the teacher's threshold up to it, a proposal is neither object nor background.
_DOUBTFUL_SHARE = 0.5


def taught_samples(
    folder: Path,
    division: Division,
    category_ids: list[int],
    context: Context,
    budget: Budget,
    notes: Notes,
    on_progress: OnProgress,
) -> list[Sample]:
    """As many as a share of the time allows, and none that is like a held-out image."""
    if not (context.teacher and context.unlabelled):
        return []
    with budget.paused():
        teacher = Predictor.load(context.teacher.checkpoint)
    # SAM would take five times as long, and more images teach more than finer outlines.
    teacher.card = teacher.card.model_copy(update={"polish": 0})
    teacher.class_ids = ["" if key is None else str(key) for key in context.teacher.category_ids]
    unknown = Gaps(None, frozenset(category_ids) - set(context.teacher.category_ids))
    held = np.array([division.fingerprints[one.name] for one in division.held_out], np.uint64)
    names = random.Random(0).sample(sorted(context.unlabelled), len(context.unlabelled))
    threshold, samples = teacher.card.score_threshold, []
    for name in tracked(own_share(names), "Asking the teacher", on_progress):
        if budget.spent > _TEACHING_SHARE * budget.seconds:
            notes.add("Left out unlabelled images for lack of time", name)
            continue
        with skipped_if_unreadable(notes):
            if near_duplicates(held, fingerprint(folder / name, context.decoding)).any():
                continue
            analysis = teacher.analyse(Picture.of(folder / name, context.decoding))
            objects = [
                LabelledObject(int(found.class_id), found.outline, crowd=found.score < threshold)
                for found in analysis.proposals(_DOUBTFUL_SHARE * threshold)
                if found.class_id
            ]
            samples.append(
                Sample(name, folder / name, *analysis.size, objects, unknown, context.decoding)
            )
    return [sample for share in gathered(samples) for sample in share]
