"""The losses of the multi-component strategy."""

import numpy as np
import shapely
import torch
from torch import Tensor
from torch.nn import functional

from polarnext.geometry.outlines import Points
from polarnext.geometry.rays import SHORTEST_RAY, deepest_point, edges_of, ray_crossings
from polarnext.inference.runtime import Runtime
from polarnext.networks.components import GRID_SIDE, ComponentHead
from polarnext_train.data.targets import Targets
from polarnext_train.objectives.integral import polar_iou_loss

_OBJECTS_PER_STEP = 32
# How far a taught box strays from the true one, as a share of its size. Predicted boxes do too.
_JITTER = 0.05
# In cells.
_SMALLEST_PIECE, _SPREAD = 1.5, 1.0
# Cells this close to a centre, by their heat, learn its rays as well.
_TAUGHT_HEAT = 0.3
_CELLS = np.indices((GRID_SIDE, GRID_SIDE))[::-1].reshape(2, -1).T + 0.5


def component_losses(
    head: ComponentHead, detail: list[Tensor], targets: Targets, runtime: Runtime
) -> dict[str, Tensor]:
    objects = targets.objects
    # Fragmented objects are rare, so they come first.
    urgency = torch.rand(len(targets.shapes)) + torch.tensor(
        [len(s.geoms) > 1 for s in targets.shapes]
    )
    chosen = urgency.argsort(descending=True)[:_OBJECTS_PER_STEP].sort().values.tolist()
    boxes = objects.boxes[chosen]
    boxes = boxes + torch.randn_like(boxes) * _JITTER * (boxes[:, 1:] - boxes[:, :1])
    with runtime.autocast():
        pieces = head(detail, objects.images[chosen], boxes)
    maps = [
        piece_maps(targets.shapes[index], window, pieces.rays.shape[3])
        for index, window in zip(chosen, pieces.windows.cpu().numpy(), strict=True)
    ]
    heat, rays = (boxes.new_tensor(np.array(part)) for part in zip(*maps, strict=True))

    logits, centres = pieces.heat_logits.flatten(1), heat == 1
    probability = logits.sigmoid()
    # CenterNet's focal loss, which forgives a peak beside the centre.
    missed = (1 - probability) ** 2 * functional.logsigmoid(logits)
    false = (1 - heat) ** 4 * probability**2 * functional.logsigmoid(-logits)
    taught = heat > _TAUGHT_HEAT
    ray_losses = polar_iou_loss(pieces.rays.flatten(1, 2)[taught], rays[taught])
    return {
        "piece": -torch.where(centres, missed, false).sum() / centres.sum().clamp(min=1),
        "piece ray": (ray_losses * heat[taught]).sum() / heat[taught].sum().clamp(min=1),
    }


def piece_maps(
    shape: shapely.MultiPolygon, window: Points, ray_count: int
) -> tuple[Points, Points]:
    """For each cell of the window: its heat, and the rays of the piece that it is nearest to."""
    heat, rays = np.zeros(len(_CELLS)), np.ones((len(_CELLS), ray_count))
    in_cells = shapely.transform(
        shape, lambda xy: (xy - window[0]) / np.ptp(window, axis=0) * GRID_SIDE
    )
    for piece in (piece for piece in in_cells.geoms if piece.area >= _SMALLEST_PIECE):
        middle = piece.centroid
        centre = np.floor(middle.coords[0] if piece.contains(middle) else deepest_point(piece))
        own = np.exp(-((_CELLS - 0.5 - centre) ** 2).sum(1) / (2 * _SPREAD**2))
        near = (own > _TAUGHT_HEAT) & (own > heat)
        lengths = ray_crossings(_CELLS[near], edges_of(piece), ray_count, 1)[..., 0]
        heat, rays[near] = np.maximum(heat, own), np.abs(lengths).clip(SHORTEST_RAY)
    return heat, rays
