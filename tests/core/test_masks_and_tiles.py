import numpy as np
import pytest
import shapely
import torch
from hypothesis import given
from hypothesis import strategies as st

from polarnext.geometry.soft_masks import SoftMask
from polarnext.geometry.views import spans
from polarnext.inference.duplicates import distinct, nested_pairs
from polarnext.inference.feature_cache import FeatureCache
from polarnext.inference.tiling import centres_of, placements
from polarnext.recipes import QUICK

WINDOW = np.array([[100.0, 50], [228, 114]])
RING_AND_DOT = (
    shapely.Point(135, 82).buffer(25) - shapely.Point(135, 82).buffer(10)
) | shapely.Point(200, 80).buffer(15)


def iou(first, second):
    return (first & second).area / (first | second).area


def soft(shape, window=WINDOW, side=64):
    """Signed distances at the cells' centres."""
    x, y = np.meshgrid(*(window[0] + (np.arange(side)[:, None] + 0.5) / side * np.ptp(window, 0)).T)
    distances = shapely.distance(shape.boundary, shapely.points(x, y))
    return SoftMask(
        window, np.where(shapely.contains_xy(shape, x, y), 1, -1) * distances.astype("f")
    )


def test_a_soft_mask_keeps_holes_and_parts_between_its_cells():
    shape = soft(RING_AND_DOT).shape()
    assert sorted(len(part.interiors) for part in shape.geoms) == [0, 1]
    assert iou(shape, RING_AND_DOT) > 0.99
    assert SoftMask(WINDOW, -np.ones((4, 4), "f")).shape().is_empty


def test_a_soft_mask_stays_in_place_on_another_grid():
    mask = soft(RING_AND_DOT)
    moved = SoftMask(mask.window, mask.logits.astype("f")).over(
        np.array([[60.0, 20], [260, 150]]), 200
    )
    assert iou(moved.shape(), RING_AND_DOT) > 0.98


@given(st.integers(1, 5000), st.integers(20, 700), st.floats(0, 0.5))
def test_spans_own_everything_once_with_room_around_it(length, longest, share):
    overlap = int(longest * share)
    found = spans(length, longest, overlap)
    assert [place for span in found for place in range(length)[span.own]] == list(range(length))
    for span in found:
        assert span.length <= longest
        assert span.start == 0 or span.own.start - span.start >= overlap // 2
        assert span.stop == length or span.stop - span.own.stop >= overlap // 2


@given(st.floats(0, 7900), st.floats(0, 5900), st.floats(5, 100))
def test_every_object_lies_whole_in_a_tile_that_answers_for_it(left, top, side):
    recipe = QUICK.model_copy(update={"fixed_scale": 1.5, "tile_overlap": 190})
    shape = shapely.box(left, top, left + side, top + side)
    places = placements(8000, 6000, recipe)
    windows = [one.view.window for one in places if one.answers_for(centres_of([shape]))[0]]
    assert windows
    assert all(shapely.box(x, y, x + w, y + h).covers(shape) for x, y, w, h in windows)


def test_classes_that_never_overlap_in_the_labels_do_not_overlap_in_proposals():
    car, wheel = shapely.box(0, 0, 100, 50), shapely.box(10, 30, 30, 50)
    shifted, beside = shapely.box(5, 0, 105, 50), shapely.box(100, 0, 200, 50)
    assert nested_pairs([wheel, car, beside], [2, 0, 1]) == {(0, 2)}
    assert distinct([car, shifted, beside], [0, 1, 1], set()) == [0, 2]
    assert distinct([car, shifted, beside], [0, 1, 1], {(0, 1)}) == [0, 1, 2]
    assert distinct([car, wheel, shifted], [0, 0, 0], set()) == [0]
    assert distinct([car, wheel, shifted], [0, 0, 0], {(0, 0)}) == [0, 1]


def test_the_feature_cache_computes_once_and_keeps_within_its_limit(tmp_path):
    cache, computed = FeatureCache(tmp_path, most_bytes=3500), []

    def maps_of(value, network="net"):
        def compute():
            computed.append(value)
            return [torch.arange(240.0).view(1, 4, 6, 10) + value]

        return cache.maps(network, np.full((2, 2, 3), value, np.uint8), compute)[0]

    assert torch.equal(maps_of(1), maps_of(1))
    maps_of(1, "other")
    assert computed == [1, 1]
    for value in range(2, 9):
        maps_of(value)
    assert 0 < sum(file.stat().st_size for file in tmp_path.iterdir()) <= 3500
    for file in tmp_path.iterdir():
        file.write_bytes(b"cut short")
    assert maps_of(8)[0, 0, 0, 1].item() == pytest.approx(9)
