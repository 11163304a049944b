"""One image's dense output, as a look-up table of starting points."""

import numpy as np
import shapely
from numpy.typing import NDArray

from polarnext.geometry.outlines import Points
from polarnext.geometry.views import View
from polarnext.networks.polar_head import DenseOutput
from polarnext.records import Point, StartingPoint

MOST_CANDIDATES = 12


class StartingPoints:
    """Every cell's point, rays and quality, in image pixels."""

    def __init__(self, dense: DenseOutput, view: View) -> None:
        self._dense, self._view = dense, view
        self.points = view.to_image(dense.grid.points().cpu().numpy().astype(np.float64))
        self.qualities = dense.quality_logits[0].sigmoid().cpu().numpy()
        self._rays = dense.rays[0].cpu().numpy() / view.scale
        probabilities, classes = dense.class_logits[0].sigmoid().max(1)
        self._scores = probabilities.cpu().numpy() * self.qualities
        self._classes = classes.cpu().numpy()

    def record(self, cell: int) -> StartingPoint:
        x, y = self.points[cell].round(2).tolist()
        rays = self._rays[cell].astype(float).round(1).tolist()
        return StartingPoint(x=x, y=y, quality=round(float(self.qualities[cell]), 3), rays=rays)

    def cells_at(self, point: Point) -> list[int]:
        """Each level's cell around the point, the best predicted quality first."""
        return sorted(
            self._cells_at(np.array([point]))[0].tolist(), key=lambda c: -self.qualities[c]
        )

    def best_qualities(self, points: Points) -> NDArray:
        return self.qualities[self._cells_at(points)].max(1)

    def strongest_class(self, shape: shapely.MultiPolygon, cell: int) -> tuple[int, float]:
        """The class index and score of the shape's best cell; only central cells learn them."""
        best = max([cell, *self.cells_in(shape)], key=self._scores.__getitem__)
        return int(self._classes[best]), float(self._scores[best])

    def candidates(self, shape: shapely.MultiPolygon) -> list[StartingPoint]:
        """Good starting points in the shape, far enough apart to tell and to click."""
        cells = np.array(self.cells_in(shape), int)
        cells = cells[np.argsort(-self.qualities[cells])]
        spacing = 0.2 * np.sqrt(shape.area)
        chosen: list[int] = []
        while len(cells) and len(chosen) < MOST_CANDIDATES:
            chosen.append(int(cells[0]))
            gaps = np.linalg.norm(self.points[cells] - self.points[cells[0]], axis=1)
            cells = cells[gaps > spacing]
        return [self.record(cell) for cell in chosen]

    def _cells_at(self, points: Points) -> NDArray:
        """(points, levels)"""
        grid, count = self._dense.grid, len(self._dense.grid.strides)
        in_view = self._dense.rays.new_tensor(self._view.to_view(points).repeat(count, 0))
        levels = grid.strides.new_tensor(range(count)).repeat(len(points))
        return grid.cells_at(in_view, levels).view(-1, count).cpu().numpy()

    def cells_in(self, shape: shapely.MultiPolygon) -> list[int]:
        left, top, right, bottom = shape.bounds
        x, y = self.points.T
        near = np.flatnonzero((x > left) & (x < right) & (y > top) & (y < bottom))
        return near[shapely.contains_xy(shape, x[near], y[near])].tolist()
