"""One image's dense output, as a look-up table of starting points."""

import numpy as np
import shapely
import torch
from numpy.typing import NDArray

from polarnext.geometry.outlines import Points
from polarnext.geometry.views import View
from polarnext.networks.dense import DenseOutput
from polarnext.records import Point, StartingPoint

MOST_CANDIDATES = 12
# Some families teach only cells near the centre. The others fall below this share of the best.
_LEAST_QUALITY_SHARE = 0.1


class StartingPoints:
    """Every cell's point, rays and quality, in image pixels."""

    def __init__(self, dense: DenseOutput, view: View) -> None:
        self._dense, self._view = dense, view
        self.points = view.to_image(dense.starts.cpu().numpy().astype(np.float64))
        self.qualities = dense.qualities().cpu().numpy()
        probabilities, classes = dense.class_logits[0].sigmoid().max(1)
        self._scores = probabilities.cpu().numpy() * self.qualities
        self._classes = classes.cpu().numpy()

    def records(self, cells: list[int]) -> list[StartingPoint]:
        lengths = self._dense.ray_lengths(torch.tensor(cells, dtype=torch.long)).cpu().numpy()
        rows = zip(
            self.points[cells].round(2).tolist(),
            self.qualities[cells].astype(float).round(3).tolist(),
            (lengths.astype(float) / self._view.scale).round(1).tolist(),
            strict=True,
        )
        return [
            StartingPoint(x=x, y=y, quality=quality, rays=rays) for (x, y), quality, rays in rows
        ]

    def cells_at(self, point: Point) -> list[int]:
        """The cells that may answer a click at the point, the best predicted quality first."""
        cells = self._dense.cells_for(self._in_view(np.array(point)))
        return sorted(cells.tolist(), key=lambda cell: -self.qualities[cell])

    def best_qualities(self, points: Points) -> NDArray:
        """Among each point's cells on all levels."""
        grid, count = self._dense.grid, len(self._dense.grid.strides)
        levels = torch.arange(count, device=grid.device).repeat(len(points))
        cells = grid.cells_at(self._in_view(points.repeat(count, 0)), levels)
        return self.qualities[cells.view(-1, count).cpu().numpy()].max(1)

    def strongest_class(self, shape: shapely.MultiPolygon, cell: int) -> tuple[int, float]:
        """The class index and score of the shape's best cell; only central cells learn them."""
        best = max([cell, *self.cells_in(shape)], key=self._scores.__getitem__)
        return int(self._classes[best]), float(self._scores[best])

    def candidates(self, shape: shapely.MultiPolygon) -> list[StartingPoint]:
        """Good starting points in the shape, far enough apart to tell and to click."""
        cells = np.array(self.cells_in(shape), int)
        cells = cells[np.argsort(-self.qualities[cells])]
        cells = cells[self.qualities[cells] >= _LEAST_QUALITY_SHARE * self.qualities[cells[:1]]]
        spacing = 0.2 * np.sqrt(shape.area)
        chosen: list[int] = []
        while len(cells) and len(chosen) < MOST_CANDIDATES:
            chosen.append(int(cells[0]))
            gaps = np.linalg.norm(self.points[cells] - self.points[cells[0]], axis=1)
            cells = cells[gaps > spacing]
        return self.records(chosen)

    def cells_in(self, shape: shapely.MultiPolygon) -> list[int]:
        left, top, right, bottom = shape.bounds
        x, y = self.points.T
        near = np.flatnonzero((x > left) & (x < right) & (y > top) & (y < bottom))
        return near[shapely.contains_xy(shape, x[near], y[near])].tolist()

    def _in_view(self, points: Points) -> torch.Tensor:
        return self._dense.quality_logits.new_tensor(self._view.to_view(points))
