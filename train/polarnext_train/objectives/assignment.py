"""APSD: which candidate starting points stand for which object."""

import torch
from torch import Tensor

FOCAL_ALPHA, FOCAL_GAMMA = 0.25, 2


def class_cost(logits: Tensor) -> Tensor:
    """The focal loss of calling each a positive, less that of calling it background."""
    probability = logits.sigmoid()
    as_positive = -FOCAL_ALPHA * (1 - probability) ** FOCAL_GAMMA * (probability + 1e-8).log()
    as_negative = -(1 - FOCAL_ALPHA) * probability**FOCAL_GAMMA * (1 - probability + 1e-8).log()
    return as_positive - as_negative


def choose_positives(
    costs: Tensor, owners: Tensor, places: Tensor, claims: Tensor, per_object: int
) -> Tensor:
    """Indices of each owner's cheapest candidates. A place chosen twice goes to the lower claim."""
    chosen = (rank_within(owners, costs) < per_object).nonzero()[:, 0]
    return chosen[rank_within(places[chosen], claims[chosen]) == 0]


def rank_within(groups: Tensor, keys: Tensor) -> Tensor:
    """Each row's place in its group, from 0 for the lowest key."""
    order = keys.argsort(stable=True)
    ordered_groups, regrouped = groups[order].sort(stable=True)
    ranks = torch.empty_like(order)
    group_starts = torch.searchsorted(ordered_groups, ordered_groups)
    ranks[order[regrouped]] = torch.arange(len(keys), device=keys.device) - group_starts
    return ranks
