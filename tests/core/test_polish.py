import math

import numpy as np
import pytest

from polarnext.geometry.soft_masks import SoftMask
from polarnext.inference.polish import Opinion, polished
from polarnext.inference.tiles import Finding

SIDE = 128


def disc(radius):
    distances = np.hypot(*(np.mgrid[:SIDE, :SIDE] + 0.5 - SIDE / 2))
    return SoftMask(np.array([(0, 0), (SIDE, SIDE)], float), np.float32(radius - distances))


def polished_disc(ours, sams):
    found = Finding(0, 1.0, disc(ours).shape(), None, disc(ours))
    opinion = Opinion(disc(ours), disc(sams), agreement=(ours / sams) ** 2, quality=1.0)
    (result,) = polished([found], [opinion], 1.0, (SIDE, SIDE))
    return math.sqrt(result.shape.area / math.pi), result.score


def test_an_outline_follows_sam_less_the_more_they_disagree():
    radii, scores = zip(*(polished_disc(40, sams) for sams in (42, 53, 60)), strict=True)
    # Four fifths of the way, a seventh of it, and not at all.
    assert radii == pytest.approx((41.6, 41.8, 40), abs=0.2)
    assert scores[0] > scores[1] > scores[2]
