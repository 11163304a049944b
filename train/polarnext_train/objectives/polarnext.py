"""PolarNeXt's four losses, and the refiner's where the recipe has one."""

import shapely
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import sigmoid_focal_loss

from polarnext.inference.runtime import Runtime
from polarnext.networks.model import PolarNeXt
from polarnext.networks.polar_head import DenseOutput
from polarnext.recipes import Recipe
from polarnext_train.data.batches import Batch
from polarnext_train.data.targets import Candidates, Targets
from polarnext_train.objectives.assignment import (
    FOCAL_ALPHA,
    FOCAL_GAMMA,
    choose_positives,
    class_cost,
    rank_within,
)
from polarnext_train.objectives.integral import integral_iou, ray_loss
from polarnext_train.objectives.raster import raster_overlap
from polarnext_train.objectives.refinement import refiner_losses

_REFINED_PER_STEP = 12
# How much a starting point that only serves clicks counts beside a positive.
_SECONDARY_WEIGHT = 0.3


def losses(model: PolarNeXt, batch: Batch, recipe: Recipe, runtime: Runtime) -> dict[str, Tensor]:
    with runtime.autocast():
        dense = model(batch.maps)
    targets = batch.targets
    cells = dense.grid.cells_at(targets.candidates.points, targets.candidates.levels)
    # One index into the whole batch for each candidate.
    places = targets.candidates.images * dense.rays.shape[1] + cells
    positives = _assign(dense, places, targets, recipe)
    result = {"class": recipe.class_weight * _class_loss(dense, places, positives, targets)}
    if not len(positives):
        return result

    secondary = _secondary(places, positives, targets) if recipe.inner_points else positives[:0]
    rows = torch.cat([positives, secondary])
    shares = dense.rays.new_ones(len(rows))
    shares[len(positives) :] = _SECONDARY_WEIGHT
    taught, rays = targets.candidates[rows], dense.rays.flatten(0, 1)[places[rows]]
    agreement, iou = _overlap(rays, taught, targets, recipe, differentiable=True)
    weights = (iou + recipe.least_weight) * shares
    weights = weights / weights.sum().clamp(min=1e-6)
    qualities = dense.quality_logits.flatten()[places[rows]]
    result["ray"] = (weights * ray_loss(rays, taught.crossings)).sum()
    result["polygon"] = (weights * (1 - agreement)).sum()
    result["quality"] = (
        functional.binary_cross_entropy_with_logits(qualities, iou, shares, reduction="sum")
        / shares.sum()
    )

    if model.refiner is not None:
        # Always as many, since a processor builds its kernels anew for each shape; and from as
        # many objects as can be.
        ranks = rank_within(taught.owners, torch.rand_like(shares) * (2 - shares))
        order = (ranks + torch.rand_like(shares)).argsort()
        some = order[torch.arange(_REFINED_PER_STEP, device=order.device) % len(order)]
        some = some[taught.images[some].argsort()]
        polygons = taught.images[some], taught.points[some], rays[some].detach()
        with runtime.autocast():
            refined = model.refiner(dense.detail, *polygons)
        size, owners = dense.grid.sizes[0] * dense.grid.strides[0], taught.owners[some]
        objects = targets.objects
        result |= refiner_losses(refined, objects.masks[owners], objects.boxes[owners], size)
    return result


@torch.no_grad()
def _assign(dense: DenseOutput, places: Tensor, targets: Targets, recipe: Recipe) -> Tensor:
    """The positives, as indices into the candidates."""
    rows = targets.candidates.central.nonzero()[:, 0]
    if not len(rows):
        return rows
    central, places = targets.candidates[rows], places[rows]
    rays = dense.rays.flatten(0, 1)[places]
    logits = dense.class_logits.flatten(0, 1)[places, targets.objects.classes[central.owners]]
    agreement, _ = _overlap(rays, central, targets, recipe, differentiable=False)
    costs = class_cost(logits) + ray_loss(rays, central.crossings) + 1 - agreement
    larger_wins = recipe.conflict_winner == "larger"
    claims = -targets.objects.areas[central.owners] if larger_wins else costs
    return rows[
        choose_positives(costs, central.owners, places, claims, recipe.positives_per_object)
    ]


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
        return raster_overlap(rays, candidates, targets, recipe.raster_size, differentiable)
    iou = integral_iou(rays, candidates.crossings)
    return iou, iou.detach()


def _class_loss(dense: DenseOutput, places: Tensor, positives: Tensor, targets: Targets) -> Tensor:
    logits = dense.class_logits.flatten(0, 1)
    wanted = torch.zeros_like(logits)
    wanted[places[positives], targets.objects.classes[targets.candidates.owners[positives]]] = 1
    focal = sigmoid_focal_loss(logits, wanted, FOCAL_ALPHA, FOCAL_GAMMA)
    by_place = (focal.view_as(dense.class_logits) * targets.looked_for[:, None]).sum(2).flatten()
    if not all(area.is_empty for area in targets.ignored):
        points = dense.grid.points().cpu().numpy()
        inside = [torch.from_numpy(shapely.contains_xy(area, points)) for area in targets.ignored]
        by_place = by_place * (~torch.cat(inside).to(logits.device) | wanted.any(1))
    return by_place.sum() / max(len(positives), 1)
