"""Starting from what an earlier model learnt, or else from the starter weights."""

from collections.abc import Sequence

import numpy as np

from polarnext.checkpoints import STARTER, read_card, read_weights
from polarnext.networks.model import PolarNeXt
from polarnext.recipes import Recipe
from polarnext_train.context import EarlierModel

_CLASS_LAYER = ("head.classes.weight", "head.classes.bias")
# An earlier scale stands while the labels ask for about the same: cached features still fit then.
_SIMILAR_SCALE = 1.25


def warm_start(
    model: PolarNeXt, category_ids: Sequence[int], earlier: EarlierModel | None, recipe: Recipe
) -> None:
    """A class that was merged from several takes their mean, and a new one starts blank."""
    if earlier is None or read_card(earlier.checkpoint).recipe.name != recipe.name:
        earlier = EarlierModel(STARTER, [None]) if recipe.starter else None
    if earlier is None:
        return
    blank, weights = model.learnt_weights(), read_weights(earlier.checkpoint)
    for name in _CLASS_LAYER:
        rows = blank[name].copy()
        for row, category_id in enumerate(category_ids):
            if (sources := np.array(earlier.category_ids) == category_id).any():
                rows[row] = weights[name][sources].mean(0)
        weights[name] = rows
    model.load_learnt_weights(weights)


def with_steady_scale(
    recipe: Recipe, earlier: EarlierModel | None, size: tuple[int, int]
) -> Recipe:
    """`size` is that of a typical image."""
    if earlier is None or (before := read_card(earlier.checkpoint).recipe).name != recipe.name:
        return recipe
    if not 1 / _SIMILAR_SCALE < recipe.scale_for(*size) / before.scale_for(*size) < _SIMILAR_SCALE:
        return recipe
    return recipe.model_copy(
        update=before.model_dump(include={"short_side", "long_side", "fixed_scale"})
    )
