import math
from pathlib import Path

import numpy as np
import pytest
import shapely
import torch
from torch.autograd import gradcheck

from polarnext.geometry.outlines import to_shape
from polarnext.inference.runtime import Runtime
from polarnext.networks.encoders import normalised_batch
from polarnext.networks.model import PolarNeXt
from polarnext.networks.polar_head import ray_tips
from polarnext.recipes import QUICK, RECIPES
from polarnext_datasets.formats.labels import LabelledObject
from polarnext_train.data.batches import Batch, crop_targets, join_targets
from polarnext_train.data.samples import Sample
from polarnext_train.data.targets import build_targets
from polarnext_train.objectives.assignment import choose_positives, class_cost
from polarnext_train.objectives.integral import integral_iou, ray_loss
from polarnext_train.objectives.polarnext import losses
from polarnext_train.objectives.raster import raster_overlap, soft_masks, union_boxes
from support import ring_shape, square

PAPER = RECIPES["polarnext-r50"]
BLOB = [[[30.0, 40, 90, 20, 150, 50, 120, 80, 140, 130, 70, 110, 40, 125]]]


def targets_for(recipe, *objects):
    sample = Sample("a", Path("a"), 160, 160, list(objects))
    return build_targets(sample, np.eye(3), (160, 160), recipe, {1: 0}, np.random.default_rng(0))


def random_rays(count, dtype=torch.float32):
    return 30 + 25 * torch.rand(count, 36, generator=torch.Generator().manual_seed(0), dtype=dtype)


def shapely_ious(targets, rays, outline):
    polygons, truth = shapely.polygons(ray_tips(targets.candidates.points, rays)), to_shape(outline)
    return np.array([(found & truth).area / (found | truth).area for found in polygons])


def test_candidates_are_the_cells_near_the_centre_and_in_the_box_on_every_level():
    candidates = targets_for(PAPER, LabelledObject(1, [[square(30, 40, 71)]])).candidates
    expected = {
        (level, x, y)
        for level, stride in enumerate(PAPER.strides)
        for x in np.arange(0.5, 20) * stride
        for y in np.arange(0.5, 20) * stride
        if 30 < x < 101 and 40 < y < 111 and max(abs(x - 65), abs(y - 75)) < 1.5 * stride
    }
    found = zip(candidates.levels.tolist(), *candidates.points.T.tolist(), strict=True)
    assert set(found) == expected
    assert {level for level, *_ in expected} == set(range(5))


def test_the_paper_keeps_the_largest_part_and_quick_keeps_all():
    areas = [targets_for(r, LabelledObject(1, ring_shape())).objects.areas for r in (PAPER, QUICK)]
    assert torch.cat(areas).tolist() == [3200, 4100]


def test_each_object_takes_its_cheapest_and_a_shared_place_goes_to_the_lower_claim():
    costs = torch.tensor([0.3, 0.1, 0.2, 0.5, 0.9, 0.4])
    owners, places = torch.tensor([0, 0, 0, 1, 1, 1]), torch.tensor([10, 11, 12, 12, 13, 14])
    larger_second = torch.tensor([-1.0, -1, -1, -9, -9, -9])
    assert choose_positives(costs, owners, places, larger_second, 2).tolist() == [1, 3, 5]
    assert choose_positives(costs, owners, places, costs, 2).tolist() == [1, 2, 5]


def test_class_cost_and_ray_loss_follow_their_formulas():
    assert class_cost(torch.zeros(1)).item() == pytest.approx((0.0625 - 0.1875) * math.log(2))
    crossings = torch.zeros(1, 72, 3).index_fill(2, torch.tensor([0]), 10)
    assert ray_loss(torch.full((1, 36), 20.0), crossings).item() == pytest.approx(math.log(2))


@pytest.mark.parametrize("outline", [BLOB, ring_shape()])
def test_the_integral_iou_agrees_with_shapely(outline):
    targets = targets_for(QUICK, LabelledObject(1, outline))
    rays = random_rays(len(targets.candidates))
    ious = integral_iou(rays, targets.candidates.crossings).numpy()
    errors = np.abs(ious - shapely_ious(targets, rays, outline))
    assert errors.mean() < 0.007
    # Only the three farthest crossings count, which tells where a ray passes a hole and a part.
    assert errors.max() < 0.05


@pytest.mark.parametrize("soft", [False, True])
def test_the_raster_overlap_agrees_with_shapely(soft):
    targets = targets_for(PAPER, LabelledObject(1, BLOB))
    rays = random_rays(len(targets.candidates))
    dice, iou = raster_overlap(rays, targets.candidates, targets, 64, soft)
    expected = shapely_ious(targets, rays, BLOB)
    assert iou.numpy() == pytest.approx(expected, abs=0.03)
    assert dice.numpy() == pytest.approx(2 * expected / (1 + expected), abs=0.015)


def test_the_soft_mask_is_the_sigmoid_of_the_signed_squared_distance():
    point, rays = torch.tensor([[70.0, 60]]).double(), random_rays(1, torch.float64)
    box = union_boxes(ray_tips(point, rays), torch.tensor([[[0.0, 30], [90, 150]]]))
    low, high = box[0].numpy()
    polygon = shapely.Polygon(64 * (ray_tips(point, rays)[0].numpy() - low) / (high - low) - 0.5)
    y, x = np.indices((64, 64)).reshape(2, -1)
    squared = shapely.distance(polygon.boundary, shapely.points(x, y)) ** 2
    expected = torch.tensor(np.where(shapely.contains_xy(polygon, x, y), squared, -squared) / 0.1)
    assert torch.allclose(soft_masks(point, rays, box, 64)[0], expected.sigmoid(), atol=1e-3)


def test_gradients_match_finite_differences():
    candidates = targets_for(QUICK, LabelledObject(1, BLOB)).candidates[torch.tensor([0, 5])]
    rays, crossings = random_rays(2, torch.float64).requires_grad_(), candidates.crossings.double()
    assert gradcheck(lambda r: integral_iou(r, crossings), rays)
    assert gradcheck(lambda r: ray_loss(r, crossings), rays)
    # The union box is detached, so it is held still here.
    points = candidates.points.double()
    boxes = union_boxes(ray_tips(points, rays), torch.tensor([[[0.0, 0], [160, 160]]] * 2))
    weights = torch.linspace(0, 1, 24 * 24).double()
    assert gradcheck(lambda r: soft_masks(points, r, boxes, 24) @ weights, rays)


def test_a_crop_moves_points_and_objects_together():
    whole = targets_for(QUICK, LabelledObject(1, BLOB))
    cut = crop_targets(whole, 64, 32, 32)
    assert 0 < len(cut.candidates) < len(whole.candidates)
    assert ((cut.candidates.points > 0) & (cut.candidates.points < 32)).all()
    assert cut.objects.boxes.tolist() == [[[-34, -12], [86, 98]]]


CASES = {
    "empty": [],
    "crowd": [LabelledObject(1, [[square(0, 0, 160)]], crowd=True)],
    "tiny": [LabelledObject(1, [[square(49, 49, 1.5)]])],
    "parts": [LabelledObject(1, ring_shape())],
    "equal parts": [LabelledObject(1, [[square(10, 10, 30)], [square(90, 90, 30)]])],
    "outside": [LabelledObject(1, [[square(200, 200, 30)]])],
}


@pytest.mark.parametrize("recipe", RECIPES.values(), ids=RECIPES)
def test_awkward_images_give_finite_losses_and_gradients(recipe):
    runtime = Runtime(torch.device("cpu"), bfloat16=False)
    model, results = runtime.place(PolarNeXt(recipe, 1)), {}
    pixels = normalised_batch([np.random.default_rng(0).integers(0, 255, (160, 160, 3), np.uint8)])
    for name, objects in CASES.items():
        model.zero_grad()
        targets = join_targets([targets_for(recipe, *objects)], runtime.device)
        results[name] = losses(model, Batch(model.encoder(pixels), targets), recipe, runtime)
        sum(results[name].values()).backward()
        assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None), name
    assert {"class", "ray", "polygon", "quality"} <= results["parts"].keys()
    assert results["empty"].keys() == {"class"}
    # Only the paper calls a crowd background, and passes over an object between cells.
    assert (results["crowd"]["class"] == 0) == (recipe is QUICK)
    assert ("ray" in results["tiny"]) == (recipe is QUICK)
