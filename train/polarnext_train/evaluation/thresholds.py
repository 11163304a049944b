"""The score from which proposals are worth showing."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from polarnext.geometry.outlines import overlapping_pairs, to_shape
from polarnext.records import Proposal
from polarnext_train.data.samples import Sample

DONE_IOU, _NEAR_IOU = 0.85, 0.7
# In actions saved: a proposal that is done, one that a nudge repairs, and one to delete.
_DONE_GAIN, _NEAR_GAIN, _WRONG_GAIN = 3, 0, -1
_THRESHOLDS = np.arange(8, 61) / 100
# How many objects' worth of evidence the usual threshold counts for.
_DEFAULT_WEIGHT = 20


def best_threshold(
    samples: Sequence[Sample], proposals: Sequence[Sequence[Proposal]], usual: float
) -> float:
    """The middle of the thresholds that save nearly the most actions: the peak itself is luck."""
    judged = [
        verdict
        for sample, found in zip(samples, proposals, strict=True)
        for verdict in _gains(sample, found)
    ]
    scores, gains = np.array(judged).reshape(-1, 2).T
    saved = (scores >= _THRESHOLDS[:, None]) @ gains
    if saved.max() <= 0:
        return usual
    best = np.median(_THRESHOLDS[saved >= 0.97 * saved.max()])
    objects = sum(not found.crowd for sample in samples for found in sample.objects)
    return round(float(np.average([best, usual], weights=[objects, _DEFAULT_WEIGHT])), 2)


def _gains(sample: Sample, proposals: Sequence[Proposal]) -> list[tuple[float, int]]:
    """Each proposal's score and gain. Only the best-scored match of an object gains anything."""
    truths = [(found, shape) for found, shape in sample.shapes if not found.crowd]
    shapes = [to_shape(proposal.outline) for proposal in proposals]
    gains = [_WRONG_GAIN] * len(proposals)
    for least_iou, gain in ((_NEAR_IOU, _NEAR_GAIN), (DONE_IOU, _DONE_GAIN)):
        matches = defaultdict(list)
        for truth, index in overlapping_pairs([shape for _, shape in truths], shapes, least_iou):
            if str(truths[truth][0].category_id) == proposals[index].class_id:
                matches[truth].append(index)
        for found in matches.values():
            gains[max(found, key=lambda index: proposals[index].score)] = gain
    return [(proposal.score, gain) for proposal, gain in zip(proposals, gains, strict=True)]
