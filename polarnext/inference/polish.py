"""SAM's second opinion on each outline. The blend of two masks beats either."""

import functools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely

from polarnext.geometry.masks import mask_iou
from polarnext.geometry.rays import deepest_point
from polarnext.geometry.simplify import editable_shape
from polarnext.geometry.soft_masks import SoftMask
from polarnext.geometry.views import Window
from polarnext.inference.feature_cache import FeatureCache
from polarnext.inference.sam import SIDE, Embedding, Prompt, sam
from polarnext.inference.tiles import Finding
from polarnext.pictures import Picture

_GRID = 128
# Below this overlap SAM means another object, such as the whole of which ours is a part.
_LEAST_AGREEMENT = 0.5
# SAM is not asked about unlikely objects, nor those too small for its grid, nor past the best few
# of a view. They get the trust that it typically has.
_LEAST_SCORE, _LEAST_SAM_PIXELS, _MOST_ASKED = 0.06, 18, 150
_USUAL_TRUST = 0.6


@dataclass(frozen=True)
class Opinion:
    """Two masks on one grid."""

    ours: SoftMask
    sams: SoftMask
    agreement: float
    # SAM's own estimate of its mask's IoU.
    quality: float


def second_opinions(
    findings: Sequence[Finding], picture: Picture, window: Window, cache: FeatureCache
) -> Iterator[Opinion | None]:
    """For each finding in the window, given best first."""
    embedding = functools.cache(lambda: sam().embed(picture, window, cache))
    least_area = (_LEAST_SAM_PIXELS / SIDE) ** 2 * window[2] * window[3]
    for rank, found in enumerate(findings):
        asked = (
            rank < _MOST_ASKED and found.score >= _LEAST_SCORE and found.shape.area >= least_area
        )
        yield _opinion(found, embedding()) if asked else None


def _opinion(found: Finding, embedding: Embedding) -> Opinion:
    assert found.mask
    prompt = Prompt.of(box=found.shape.bounds, inside=[deepest_point(found.shape)])
    mask, quality = sam().segment(embedding, prompt)
    ours, sams = (one.over(found.mask.window, _GRID) for one in (found.mask, mask))
    return Opinion(ours, sams, mask_iou(ours.logits > 0, sams.logits > 0), quality)


def polished(
    findings: Sequence[Finding],
    opinions: Iterable[Opinion | None],
    weight: float,
    image_size: tuple[int, int],
) -> list[Finding]:
    """Each outline moves towards SAM's by up to `weight`.

    The more the two disagree, the less it moves, and the less it scores.
    """
    results = []
    for found, opinion in zip(findings, opinions, strict=True):
        shape, trust = found.shape, _USUAL_TRUST
        if opinion:
            trust = opinion.agreement * opinion.quality
        if opinion and opinion.agreement > _LEAST_AGREEMENT:
            share = weight * (opinion.agreement - _LEAST_AGREEMENT) / (1 - _LEAST_AGREEMENT)
            logits = opinion.ours.logits * (1 - share) + opinion.sams.logits * share
            blend = SoftMask(opinion.ours.window, logits.astype(np.float32))
            shape = editable_shape(blend.shape(), shapely.box(0, 0, *image_size)) or shape
        results.append(replace(found, shape=shape, score=float(found.score * trust**0.5)))
    return results
