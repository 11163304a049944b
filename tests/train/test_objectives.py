import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
import torch
from torch.autograd import gradcheck

from dense_raster import dense_overlap, dense_polygon_loss
from polarnext.geometry.outlines import to_shape
from polarnext.inference.runtime import Runtime
from polarnext.networks.encoders import normalised_batch
from polarnext.networks.model import Network
from polarnext.networks.polar_head import ray_tips
from polarnext.recipes import FAST, PAPER, POLARMASK, QUICK, RECIPES
from polarnext_datasets.formats.labels import LabelledObject
from polarnext_train.data.batches import Batch, crop_targets, join_targets
from polarnext_train.data.samples import Sample
from polarnext_train.data.targets import build_targets
from polarnext_train.objectives.assignment import choose_by_level, choose_positives, class_cost
from polarnext_train.objectives.integral import centerness, integral_iou, ray_loss
from polarnext_train.objectives.objective import Objective
from polarnext_train.objectives.polarnext import polar_losses
from polarnext_train.objectives.raster import raster_overlap, soft_masks
from support import ring_shape, square

SMALL = PAPER.varied(encoder="resnet18", channels=32, tower_depth=1, short_side=160)
CPU = Runtime(torch.device("cpu"), bfloat16=False)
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
    dice, iou = raster_overlap(rays, targets.candidates, targets, PAPER, soft)
    expected = shapely_ious(targets, rays, BLOB)
    assert iou.numpy() == pytest.approx(expected, abs=0.03)
    assert dice.numpy() == pytest.approx(2 * expected / (1 + expected), abs=0.015)


def test_the_soft_mask_is_the_sigmoid_of_the_signed_squared_distance():
    vertices = ray_tips(torch.tensor([[30.0, 28]]).double(), random_rays(1, torch.float64) / 2)
    polygon = shapely.Polygon(vertices[0].numpy())
    y, x = np.indices((64, 64)).reshape(2, -1)
    squared = shapely.distance(polygon.boundary, shapely.points(x, y)) ** 2
    expected = torch.tensor(np.where(shapely.contains_xy(polygon, x, y), squared, -squared) / 0.1)
    assert torch.allclose(soft_masks(vertices, 64)[0], expected.sigmoid(), atol=1e-3)


def test_gradients_match_finite_differences():
    candidates = targets_for(QUICK, LabelledObject(1, BLOB)).candidates[torch.tensor([0, 5])]
    rays, crossings = random_rays(2, torch.float64).requires_grad_(), candidates.crossings.double()
    assert gradcheck(lambda r: integral_iou(r, crossings), rays)
    assert gradcheck(lambda r: ray_loss(r, crossings), rays)
    points, weights = torch.full((2, 2), 12.3).double(), torch.linspace(0, 1, 24 * 24).double()
    assert gradcheck(lambda r: soft_masks(ray_tips(points, r / 5), 24) @ weights, rays)


@pytest.mark.parametrize("outline", [BLOB, ring_shape()])
def test_the_sparse_rasteriser_equals_the_dense_one_even_for_spiky_polygons(outline):
    targets = targets_for(PAPER, LabelledObject(1, outline))
    rays = (random_rays(len(targets.candidates)) - 29.9).mul(3).requires_grad_()
    sparse = raster_overlap(rays, targets.candidates, targets, PAPER, soft=True)
    dense = dense_overlap(rays, targets.candidates, targets)
    torch.testing.assert_close(sparse, dense, atol=1e-5, rtol=0)
    ours, theirs = (torch.autograd.grad(dice.sum(), rays)[0] for dice, _ in (sparse, dense))
    assert (ours - theirs).norm() < 1e-3 * theirs.norm()


def test_ranking_by_hard_masks_gives_the_dense_loss_and_gradient():
    torch.manual_seed(0)
    model = Network(SMALL, 1, pretrained=False)
    objects = [LabelledObject(1, BLOB), LabelledObject(1, [[square(10, 100, 45)]])]
    targets = join_targets([targets_for(SMALL, *objects)] * 2)
    dense = model(model.encoder(torch.randn(2, 3, 160, 160)))
    rays = (dense.rays.detach() * (1 + torch.rand_like(dense.rays))).requires_grad_()
    dense = replace(dense, rays=rays)
    losses = (
        polar_losses(model, dense, targets, SMALL, CPU)["polygon"],
        dense_polygon_loss(dense, targets),
    )
    assert losses[0].item() == pytest.approx(losses[1].item(), abs=1e-3)
    ours, theirs = (torch.autograd.grad(loss, rays)[0].flatten() for loss in losses)
    assert torch.cosine_similarity(ours, theirs, 0) > 0.99


def test_polarmask_takes_the_level_for_the_size_and_the_smaller_box():
    points, places = torch.full((4, 2), 100.0), torch.tensor([0, 1, 1, 2])
    boxes = points[:, None] + torch.tensor([50.0, 100, 90, 100])[:, None, None] * torch.tensor(
        [[-1], [1]]
    )
    levels = torch.tensor([0, 1, 1, 2])
    assert choose_by_level(points, levels, boxes, places).tolist() == [0, 2]


def test_centerness_is_the_root_of_the_shortest_ray_over_the_longest():
    crossings = torch.full((1, 72, 3), 40.0)
    crossings[0, 6, 0] = 10
    assert centerness(crossings).item() == 0.5


def test_wider_candidate_selections_hold_the_narrower():
    def cells(selection):
        found = targets_for(PAPER.varied(candidates=selection), LabelledObject(1, BLOB)).candidates
        return set(zip(found.levels.tolist(), *found.points.T.tolist(), strict=True))

    assert cells("contour") < cells("box") < cells("all")
    assert cells("centre") < cells("box")
    assert len(cells("all")) == 20**2 + 10**2 + 5**2 + 2**2 + 1


@pytest.mark.parametrize(
    "switch",
    [
        {"weight": "centerness"},
        {"ray_loss": False},
        {"polygon_loss": False},
        {"polygon_cost": False},
        {"apsd": False},
        {"candidates": "box"},
        {"candidate_radius": 2.0},
        {"rays": 18},
        {"raster_size": 16},
        {"raster_alignment": "object"},
        {"raster_alignment": "image"},
        {"conflict_winner": "both"},
    ],
    ids=str,
)
def test_each_switch_changes_the_loss(switch):
    def loss_with(recipe, seed):
        torch.manual_seed(seed)
        model = Network(recipe, 1, pretrained=False)
        # Untrained, all cells of a level would give the same polygon.
        torch.nn.init.normal_(model.head.rays_and_quality.weight, std=0.1)
        objects = LabelledObject(1, BLOB), LabelledObject(1, [[square(50, 35, 80)]])
        batch = Batch([torch.randn(1, 3, 160, 160)], targets_for(recipe, *objects))
        return sum(Objective(model, recipe, CPU)(batch).values()).item()

    varied = SMALL.varied(**switch)
    assert any(abs(loss_with(varied, n) - loss_with(SMALL, n)) > 1e-4 for n in range(10))


def test_poly_yolo_learns_no_background_from_what_is_not_finished():
    recipe = RECIPES["poly-yolo-lite"].varied(channels=32)
    objective, plain = Objective(Network(recipe, 1), recipe, CPU), targets_for(recipe)
    images = [torch.randn(1, 3, 160, 160)]
    half = replace(plain, ignored=[shapely.box(0, 0, 80, 160)])
    late_class = replace(plain, looked_for=torch.zeros(1, 1))
    losses = [
        objective(Batch(images, one))["objectness"].item() for one in (plain, half, late_class)
    ]
    assert losses[1:] == [pytest.approx(losses[0] / 2, rel=0.1), 0]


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


@pytest.mark.parametrize(
    "recipe",
    [
        QUICK,
        FAST,
        SMALL,
        SMALL.varied(name="components", components=True, all_parts=True),
        POLARMASK.varied(encoder="resnet18", channels=32),
        RECIPES["poly-yolo-lite"].varied(channels=32),
    ],
    ids=lambda recipe: recipe.name,
)
def test_awkward_images_give_finite_losses_and_gradients(recipe):
    model, results = CPU.place(Network(recipe, 1, pretrained=False)), {}
    pixels = normalised_batch([np.random.default_rng(0).integers(0, 255, (160, 160, 3), np.uint8)])
    inputs = model.encoder(pixels) if model.frozen else [pixels]
    for name, objects in CASES.items():
        model.zero_grad()
        results[name] = Objective(model, recipe, CPU)(Batch(inputs, targets_for(recipe, *objects)))
        sum(results[name].values()).backward()
        assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None), name
    assert all(loss > 0 for loss in results["parts"].values())
    if recipe.family != "poly-yolo":
        assert [name for name, loss in results["empty"].items() if loss] == ["class"]
        # The papers call a crowd background, and pass over an object between cells.
        assert (results["crowd"]["class"] == 0) == recipe.automatic
        assert (results["tiny"]["ray"] > 0) == recipe.all_parts
