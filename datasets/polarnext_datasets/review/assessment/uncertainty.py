"""How unsure a model is about an image."""

import heapq
from collections.abc import Iterable, Mapping

import fiftyone as fo

from polarnext_datasets.review.dataset import add_field
from polarnext_datasets.review.documents import Documents

UNCERTAINTY = "uncertainty"
# Only an image's closest calls count, or crowded images would always lead.
_CLOSEST_CALLS = 3


def uncertainty(scores: Iterable[float], threshold: float) -> float:
    """From 0 to 1: how near the scores come to the threshold for showing a proposal."""
    nearness = (
        score / threshold if score < threshold else (1 - score) / (1 - threshold or 1)
        for score in scores
    )
    return sum(heapq.nlargest(_CLOSEST_CALLS, nearness)) / _CLOSEST_CALLS


def publish_uncertainty(dataset: fo.Dataset, by_sample: Mapping[str, float]) -> None:
    add_field(dataset, UNCERTAINTY, fo.FloatField)
    Documents(dataset).remark_all(UNCERTAINTY, by_sample)
