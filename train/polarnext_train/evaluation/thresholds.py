"""The score from which proposals are worth showing."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from polarnext.geometry.outlines import overlapping_pairs, to_shape
from polarnext.records import Proposal
from polarnext_train.data.samples import Sample

DEFAULT_THRESHOLD = 0.25
# A proposal this close to an object saves work; any other costs a rejection.
_USEFUL_IOU = 0.7
_THRESHOLDS = np.arange(10, 61) / 100


def best_threshold(samples: Sequence[Sample], proposals: Sequence[Sequence[Proposal]]) -> float:
    """The middle of the thresholds whose F1 is near the best: with few images, the peak is luck."""
    judged = [
        verdict
        for sample, found in zip(samples, proposals, strict=True)
        for verdict in _judge(sample, found)
    ]
    scores, useful = np.array(judged).reshape(-1, 2).T
    if not useful.any():
        return DEFAULT_THRESHOLD
    shown = scores >= _THRESHOLDS[:, None]
    objects = sum(not found.crowd for sample in samples for found in sample.objects)
    f1 = 2 * (shown * useful).sum(1) / (shown.sum(1) + objects)
    return round(float(np.median(_THRESHOLDS[f1 >= f1.max() - 0.02])), 2)


def _judge(sample: Sample, proposals: Sequence[Proposal]) -> list[tuple[float, bool]]:
    """Each proposal's score, and whether it is the best-scored match of some object."""
    truths = [(found, shape) for found, shape in sample.shapes if not found.crowd]
    shapes = [to_shape(proposal.outline) for proposal in proposals]
    matches = defaultdict(list)
    for truth, index in overlapping_pairs([shape for _, shape in truths], shapes, _USEFUL_IOU):
        if str(truths[truth][0].category_id) == proposals[index].class_id:
            matches[truth].append(index)
    useful = {max(found, key=lambda index: proposals[index].score) for found in matches.values()}
    return [(proposal.score, index in useful) for index, proposal in enumerate(proposals)]
