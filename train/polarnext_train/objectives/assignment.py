"""Which candidate starting points stand for which object."""

import math

import shapely
import torch
from torch import Tensor

from polarnext.networks.dense import Grid
from polarnext_train.data.targets import Targets

FOCAL_ALPHA, FOCAL_GAMMA = 0.25, 2
# The distances to a box's farthest side that each level answers for. They go with the strides, not
# with the image's size: shrunk for small images, they leave objects between a level's cells.
_LEVEL_RANGES = (0, 64, 128, 256, 512, math.inf)


def class_cost(logits: Tensor) -> Tensor:
    """The focal loss of calling each a positive, less that of calling it background."""
    probability = logits.sigmoid()
    as_positive = -FOCAL_ALPHA * (1 - probability) ** FOCAL_GAMMA * (probability + 1e-8).log()
    as_negative = -(1 - FOCAL_ALPHA) * probability**FOCAL_GAMMA * (1 - probability + 1e-8).log()
    return as_positive - as_negative


def choose_positives(
    costs: Tensor, owners: Tensor, places: Tensor, claims: Tensor | None, per_object: int
) -> Tensor:
    """APSD: indices of each owner's cheapest candidates.

    A place chosen twice goes to the lower claim, or to both if there are no claims.
    """
    chosen = (rank_within(owners, costs) < per_object).nonzero()[:, 0]
    return chosen if claims is None else chosen[rank_within(places[chosen], claims[chosen]) == 0]


def choose_by_level(points: Tensor, levels: Tensor, boxes: Tensor, places: Tensor) -> Tensor:
    """PolarMask: indices of the candidates on the level for their size. The smaller box wins."""
    reach = (points[:, None] - boxes).abs().amax((1, 2))
    ranges = points.new_tensor(_LEVEL_RANGES)
    chosen = ((reach >= ranges[levels]) & (reach <= ranges[levels + 1])).nonzero()[:, 0]
    areas = (boxes[chosen, 1] - boxes[chosen, 0]).prod(1)
    return chosen[rank_within(places[chosen], areas) == 0]


def ignored_cells(grid: Grid, targets: Targets) -> Tensor | None:
    """Those that are neither object nor background, (images, cells); None if no image has any."""
    if all(area.is_empty for area in targets.ignored):
        return None
    points = grid.points.cpu().numpy()
    inside = [torch.from_numpy(shapely.contains_xy(area, points)) for area in targets.ignored]
    return torch.stack(inside).to(grid.device)


def rank_within(groups: Tensor, keys: Tensor) -> Tensor:
    """Each row's place in its group, from 0 for the lowest key."""
    order = keys.argsort(stable=True)
    ordered_groups, regrouped = groups[order].sort(stable=True)
    ranks = torch.empty_like(order)
    group_starts = torch.searchsorted(ordered_groups, ordered_groups)
    ranks[order[regrouped]] = torch.arange(len(keys), device=keys.device) - group_starts
    return ranks
