"""The losses of PolarNeXt and PolarMask, with those of whatever looks closer at each object."""

import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import sigmoid_focal_loss

from polarnext.inference.runtime import Runtime
from polarnext.networks.model import Network
from polarnext.networks.polar_head import RayOutput
from polarnext.recipes import Recipe
from polarnext_train.data.targets import Candidates, Targets
from polarnext_train.distributed import averaged
from polarnext_train.objectives.assignment import (
    FOCAL_ALPHA,
    FOCAL_GAMMA,
    choose_by_level,
    choose_positives,
    class_cost,
    ignored_cells,
    rank_within,
)
from polarnext_train.objectives.components import component_losses
from polarnext_train.objectives.integral import centerness, integral_iou, ray_loss
from polarnext_train.objectives.raster import raster_overlap
from polarnext_train.objectives.refinement import refiner_losses

_REFINED_PER_STEP = 12
# How much a starting point that only serves clicks counts beside a positive.
_SECONDARY_WEIGHT = 0.3


def polar_losses(
    model: Network, dense: RayOutput, targets: Targets, recipe: Recipe, runtime: Runtime
) -> dict[str, Tensor]:
    cells = dense.grid.cells_at(targets.candidates.points, targets.candidates.levels)
    # One index into the whole batch for each candidate.
    places = targets.candidates.images * dense.rays.shape[1] + cells
    positives = _assign(dense, places, targets, recipe)
    secondary = _secondary(places, positives, targets) if recipe.inner_points else positives[:0]
    rows = torch.cat([positives, secondary])
    shares = dense.rays.new_ones(len(rows))
    shares[len(positives) :] = _SECONDARY_WEIGHT
    taught, rays = targets.candidates[rows], dense.rays.flatten(0, 1)[places[rows]]

    if recipe.polygon_loss or recipe.weight == "iou":
        agreement, wanted = _overlap(rays, taught, targets, recipe, recipe.polygon_loss)
    if recipe.weight == "centerness":
        wanted = centerness(taught.crossings)
    weights = (wanted + recipe.least_weight) * shares
    sums = torch.stack([shares[: len(positives)].sum(), shares.sum(), weights.sum()])
    count, share_sum, weight_sum = averaged(sums).unbind()
    if recipe.family == "polarmask":
        count = count + len(dense.rays)
    weights = weights / weight_sum.clamp(min=1e-6)
    qualities = dense.quality_logits.flatten()[places[rows]]
    entropy = functional.binary_cross_entropy_with_logits(
        qualities, wanted, shares, reduction="sum"
    )
    focal = _class_loss(dense, places, positives, targets)
    result = {
        "class": recipe.class_weight * focal / count.clamp(min=1),
        "quality": entropy / share_sum.clamp(min=1e-6),
    }
    if recipe.ray_loss:
        result["ray"] = (weights * ray_loss(rays, taught.crossings)).sum()
    if recipe.polygon_loss:
        result["polygon"] = (weights * (1 - agreement)).sum()
    if model.refiner and len(rows):
        result |= _refinement(model, dense, targets, taught, rays.detach(), shares, runtime)
    if model.components and targets.shapes:
        result |= component_losses(model.components, dense.detail, targets, runtime)
    return result


def _refinement(
    model: Network,
    dense: RayOutput,
    targets: Targets,
    taught: Candidates,
    rays: Tensor,
    shares: Tensor,
    runtime: Runtime,
) -> dict[str, Tensor]:
    assert model.refiner
    # Always as many, since a processor builds its kernels anew for each shape; and from as many
    # objects as can be.
    ranks = rank_within(taught.owners, torch.rand_like(shares) * (2 - shares))
    order = (ranks + torch.rand_like(shares)).argsort()
    some = order[torch.arange(_REFINED_PER_STEP, device=order.device) % len(order)]
    some = some[taught.images[some].argsort()]
    with runtime.autocast():
        refined = model.refiner(dense.detail, taught.images[some], taught.points[some], rays[some])
    objects, owners = targets.objects, taught.owners[some]
    size = rays.new_tensor(dense.grid.input_size)
    return refiner_losses(refined, objects.masks[owners], objects.boxes[owners], size)


@torch.no_grad()
def _assign(dense: RayOutput, places: Tensor, targets: Targets, recipe: Recipe) -> Tensor:
    """The positives, as indices into the candidates."""
    rows = targets.candidates.central.nonzero()[:, 0]
    central, places = targets.candidates[rows], places[rows]
    if not recipe.apsd:
        boxes = targets.objects.boxes[central.owners]
        return rows[choose_by_level(central.points, central.levels, boxes, places)]
    rays = dense.rays.flatten(0, 1)[places]
    logits = dense.class_logits.flatten(0, 1)[places, targets.objects.classes[central.owners]]
    costs = class_cost(logits) + ray_loss(rays, central.crossings)
    if recipe.polygon_cost:
        costs += 1 - _overlap(rays, central, targets, recipe, differentiable=False)[0]
    claims = {"larger": -targets.objects.areas[central.owners], "cheaper": costs, "both": None}
    claim, count = claims[recipe.conflict_winner], recipe.positives_per_object
    return rows[choose_positives(costs, central.owners, places, claim, count)]


def _secondary(places: Tensor, positives: Tensor, targets: Targets) -> Tensor:
    """The other starting points that lie in an object; in the smallest, where objects nest."""
    candidates = targets.candidates
    rows = (candidates.inside & ~torch.isin(places, places[positives])).nonzero()[:, 0]
    return rows[rank_within(places[rows], targets.objects.areas[candidates.owners[rows]]) == 0]


def _overlap(
    rays: Tensor, candidates: Candidates, targets: Targets, recipe: Recipe, differentiable: bool
) -> tuple[Tensor, Tensor]:
    """What the polygon loss raises, and the IoU without a gradient."""
    if recipe.overlap == "raster":
        return raster_overlap(rays, candidates, targets, recipe, differentiable)
    iou = integral_iou(rays, candidates.crossings)
    return iou, iou.detach()


def _class_loss(dense: RayOutput, places: Tensor, positives: Tensor, targets: Targets) -> Tensor:
    logits = dense.class_logits.flatten(0, 1)
    wanted = torch.zeros_like(logits)
    wanted[places[positives], targets.objects.classes[targets.candidates.owners[positives]]] = 1
    focal = sigmoid_focal_loss(logits, wanted, FOCAL_ALPHA, FOCAL_GAMMA)
    by_place = (focal.view_as(dense.class_logits) * targets.looked_for[:, None]).sum(2).flatten()
    if (unclear := ignored_cells(dense.grid, targets)) is not None:
        by_place = by_place * (~unclear.flatten() | wanted.any(1))
    return by_place.sum()
