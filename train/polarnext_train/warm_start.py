"""Starting from what an earlier model learnt, or else from the starter weights."""

import math
from collections.abc import Sequence

import numpy as np

from polarnext.checkpoints import STARTER, read_card, read_weights
from polarnext.networks.model import Network
from polarnext.recipes import Recipe
from polarnext_train.context import EarlierModel

_CLASS_LAYER = ("head.classes.weight", "head.classes.bias")
# An earlier scale stands while the labels ask for about the same: cached features still fit then.
_SIMILAR_SCALE = 1.25
# In fewer seconds, a busy laptop may not get from blank to any proposal. Each class then starts
# as the starter's "object".
_SHORT_RUN = 30


def warm_start(
    model: Network,
    category_ids: Sequence[int],
    earlier: EarlierModel | None,
    seconds: float = math.inf,
) -> None:
    """A class that was merged from several takes their mean, and a new one starts blank.

    The starter weights fill only the layers that have their shape. `seconds` is the run's time.
    """
    if earlier is None and not model.recipe.starter:
        return
    weights, learnt = (
        model.learnt_weights(),
        read_weights(earlier.checkpoint if earlier else STARTER),
    )
    for name in _CLASS_LAYER:
        rows = weights[name].reshape(len(category_ids), -1).copy()
        for row, category_id in enumerate(category_ids):
            known = (
                earlier.category_ids if earlier else [category_id if seconds < _SHORT_RUN else None]
            )
            if (sources := np.array(known) == category_id).any():
                rows[row] = learnt[name].reshape(len(sources), -1)[sources].mean(0)
        learnt[name] = rows.reshape(weights[name].shape)
    fitting = (
        name for name in weights.keys() & learnt if weights[name].shape == learnt[name].shape
    )
    model.load_learnt_weights(weights | {name: learnt[name] for name in fitting})


def with_steady_scale(
    recipe: Recipe, earlier: EarlierModel | None, size: tuple[int, int]
) -> Recipe:
    """`size` is that of a typical image."""
    if earlier is None:
        return recipe
    before = read_card(earlier.checkpoint).recipe
    if not 1 / _SIMILAR_SCALE < recipe.scale_for(*size) / before.scale_for(*size) < _SIMILAR_SCALE:
        return recipe
    return recipe.model_copy(
        update=before.model_dump(include={"short_side", "long_side", "fixed_scale"})
    )
