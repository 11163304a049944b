import numpy as np
import pytest
import shapely

from polarnext.geometry import edits
from polarnext.geometry.outlines import to_shape
from polarnext.geometry.polarness import heatmap, polarness
from polarnext.geometry.rays import ray_directions
from support import ring_shape, square

RING = to_shape(ring_shape())


@pytest.mark.parametrize(
    ("path", "gain"),
    [
        ([(20, 10), (40, 0), (60, 10)], 200),
        ([(60, 10), (40, 0), (20, 10)], 200),
        # Around the ring's first vertex, and along the hole.
        ([(20, 10), (10, 20)], -50),
        ([(30, 35), (20, 40), (30, 45)], -50),
    ],
)
def test_a_redrawn_stretch_spares_the_other_rings(path, gain):
    redrawn = edits.redrawn(RING, np.array(path, float))
    assert redrawn.area == pytest.approx(RING.area + gain)
    assert sorted(len(part.interiors) for part in redrawn.geoms) == [0, 1]


def test_a_line_through_the_gap_between_parts_splits_them():
    sides = edits.split(RING, np.array([[85.0, 0], [85, 100]]))
    assert [side.area for side in sides] == [3200, 900]


def test_polarness_is_the_iou_of_the_exact_rays():
    disc = to_shape([[(ray_directions(360) * 50).ravel().tolist()]])
    dodecagon = 12 / (2 * np.pi) * np.sin(2 * np.pi / 12)
    assert polarness(disc, np.zeros((1, 2)), 12) == pytest.approx([dodecagon], abs=0.005)

    corner = to_shape([[square(0, 0, 100)]]) - shapely.box(20, 20, 100, 100)
    corner = shapely.MultiPolygon([corner])
    found = heatmap(corner, lambda points: polarness(corner, points, 72))
    assert max(found.points[np.argmax(found.values)]) < 25
    assert min(found.values) < 0.7 < 0.85 < max(found.values)
