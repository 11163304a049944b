"""Cutting a large image into views that overlap, so that each object lies whole in one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import shapely
from numpy.typing import NDArray

from polarnext.geometry.outlines import Points
from polarnext.geometry.views import View, spans
from polarnext.recipes import Recipe

# In input pixels.
TILE_SIDE = 1536
# Two tiles may put one object's centre a little apart. Within this, both answer for it.
_SLACK = 12


@dataclass(frozen=True)
class Placement:
    view: View
    # Where in the image the centres of the objects lie that it answers for.
    territory: shapely.Polygon

    def answers_for(self, centres: Points) -> NDArray[np.bool_]:
        return shapely.intersects_xy(self.territory, centres)


def centres_of(shapes: Sequence[shapely.Geometry]) -> Points:
    """Of their boxes, (shapes, 2)."""
    return shapely.bounds(np.array(shapes, object)).reshape(-1, 2, 2).mean(1)


def placements(width: int, height: int, recipe: Recipe) -> list[Placement]:
    scale = recipe.scale_for(width, height)
    if recipe.tile_overlap is None:
        return [Placement(View.of_whole(width, height, scale), shapely.box(0, 0, width, height))]
    side, overlap = round(TILE_SIDE / scale), round(recipe.tile_overlap / scale)
    slack = _SLACK / scale
    return [
        Placement(
            View.of((across.start, down.start, across.length, down.length), scale),
            shapely.box(
                across.own.start - slack,
                down.own.start - slack,
                across.own.stop + slack,
                down.own.stop + slack,
            ),
        )
        for down in spans(height, side, overlap)
        for across in spans(width, side, overlap)
    ]
