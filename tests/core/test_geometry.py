import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pycocotools import mask as coco_mask

from polarnext.geometry.masks import to_mask, trace_mask
from polarnext.geometry.outlines import bridge_holes, overlapping_pairs, to_shape, unbridge_holes
from polarnext.geometry.rays import edges_of, ray_crossings, ray_directions
from polarnext.geometry.simplify import editable_shape
from polarnext.geometry.views import View
from polarnext_datasets.formats.rle import trace_rle
from support import square

masks = arrays(
    np.uint8, st.tuples(st.integers(1, 14), st.integers(1, 14)), elements=st.integers(0, 1)
)
seeds = st.integers(0, 10**6)


@given(masks)
def test_a_traced_mask_fills_exactly_its_own_pixels(mask):
    outline = trace_mask(mask)
    assert bool(outline) == mask.any()
    if outline:
        assert to_shape(outline).area == mask.sum()
        assert (to_mask(outline, *mask.shape[::-1]) == mask).all()


@given(masks)
def test_compressed_runs_read_as_pycocotools_wrote_them(mask):
    counts = coco_mask.encode(np.asfortranarray(mask))["counts"].decode()
    assert trace_rle(counts, *mask.shape[::-1]) == trace_mask(mask)


@given(seeds)
def test_rays_end_where_shapely_says(seed):
    random = np.random.default_rng(seed)
    # Random vertices cross themselves, which gives parts, holes and concavities.
    shape = to_shape([[random.uniform(0, 100, 18).tolist()]])
    points = random.uniform(-20, 120, (3, 2))
    crossings = ray_crossings(points, edges_of(shape), 36, 12)
    for point, table in zip(points, crossings, strict=True):
        for direction, found in zip(ray_directions(36), table, strict=True):
            inside = shapely.LineString([point, point + 400 * direction]) & shape
            reached = np.linalg.norm(shapely.get_coordinates(inside) - point, axis=1)
            assert found[0] == pytest.approx(reached.max(initial=0), abs=1e-3)
            assert found.sum() == pytest.approx(inside.length, abs=1e-3)


def test_no_ray_slips_through_a_vertex():
    corners = ray_directions(36) * 10 + 50
    edges = edges_of(to_shape([[corners.ravel().tolist()]]))
    assert ray_crossings(np.array([[50.0, 50.0]]), edges, 36, 2)[0] == pytest.approx(
        np.tile([10, 0], (36, 1))
    )


def test_ray_zero_points_right_and_ray_nine_down():
    assert ray_directions(36)[[0, 9]] == pytest.approx(np.eye(2))


def test_bridged_holes_stay_open_and_come_back():
    part = [square(0, 0, 100), square(10, 10, 20), square(12, 50, 5), square(60, 60, 30)]
    ring = bridge_holes(part)
    assert coco_mask.area(coco_mask.frPyObjects([ring], 100, 100))[0] == 10000 - 400 - 25 - 900
    restored = unbridge_holes(ring)
    assert len(restored) == 4
    assert restored[0] == part[0]
    assert to_shape([restored]).equals(to_shape([part]))


def test_parts_joined_by_a_bridge_are_not_taken_for_holes():
    ring = [0, 0, 10, 0, 20, 0, 30, 0, 30, 10, 20, 10, 20, 0, 10, 0, 10, 10, 0, 10]
    assert unbridge_holes(ring) == [ring]
    assert to_shape([[ring]]).area == 200


def test_an_outline_that_crosses_itself_keeps_both_lobes():
    assert to_shape([[[0, 0, 10, 10, 10, 0, 0, 10]]]).area == 50


def test_overlapping_pairs_go_by_iou():
    first = [shapely.box(0, 0, 10, 10), shapely.box(50, 50, 60, 60)]
    second = [shapely.box(0, 0, 10, 4), shapely.box(0, 0, 10, 6)]
    assert overlapping_pairs(first, second, 0.5) == [(0, 1)]


def test_an_editable_shape_is_simple_accurate_and_inside_the_image():
    circle = ray_directions(200) * 50 + (30, 60)
    shape = editable_shape(shapely.MultiPolygon([[circle]]), shapely.box(0, 0, 200, 200))
    wanted = shapely.Polygon(circle) & shapely.box(0, 0, 200, 200)
    assert shapely.get_num_coordinates(shape) < 40
    assert shape.bounds[0] == 0
    assert shape.area / wanted.area > 0.98


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_view_moves_points_as_it_moves_pixels(mirrored):
    image = np.zeros((100, 200, 3), np.uint8)
    image[40:44, 60:64] = 255
    view = View((20, 10, 120, 80), 240, 160, mirrored)
    weights = view.render(view.cut(image))[..., 0].astype(float)
    rows, columns = np.indices(weights.shape) + 0.5
    centre = np.array([[(columns * weights).sum(), (rows * weights).sum()]]) / weights.sum()
    assert view.to_view(np.array([[62.0, 42.0]])) == pytest.approx(centre, abs=0.05)
    assert view.to_image(centre) == pytest.approx(np.array([[62, 42]]), abs=0.05)
