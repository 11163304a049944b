"""What the network makes of one view of an image."""

from dataclasses import dataclass, replace

import numpy as np
import shapely
import torch
from torch import Tensor

from polarnext.geometry.outlines import Points, to_shape
from polarnext.geometry.simplify import editable_shape
from polarnext.geometry.soft_masks import SoftMask
from polarnext.geometry.views import View
from polarnext.inference.decoding import Detections, detect
from polarnext.inference.runtime import Runtime
from polarnext.inference.starting_points import StartingPoints
from polarnext.networks.dense import DenseOutput
from polarnext.networks.model import Network
from polarnext.records import Point, StartingPoint

# Kernels are built for each batch size, and a batch of this many stays in the cache.
_REFINED_AT_ONCE = 16


@dataclass(frozen=True)
class Finding:
    """An object on its way to becoming a proposal, in image pixels."""

    class_index: int
    score: float
    shape: shapely.MultiPolygon
    start: StartingPoint
    # None without a refiner.
    mask: SoftMask | None


class Tile:
    """The dense output for one view. Asking it for outlines is cheap."""

    def __init__(
        self,
        model: Network,
        runtime: Runtime,
        dense: DenseOutput,
        view: View,
        image_size: tuple[int, int],
    ) -> None:
        self._model, self._runtime, self.view, self._image_size = model, runtime, view, image_size
        self.dense, self.starts = dense, StartingPoints(dense, view)

    @torch.inference_mode()
    def findings(self, least_score: float) -> list[Finding]:
        recipe, view = self._model.recipe, self.view
        found = detect(self.dense, recipe, view.width, view.height, least_score)
        return self.outlined(found, least_score)

    @torch.inference_mode()
    def finding_from(self, point: Point) -> Finding | None:
        """The outline that starts at the point, or None if the model has none around it."""
        cells = self.starts.cells_at(point)
        # A candidate lies at one level's cell centre, and stands for exactly that cell.
        cells.sort(key=lambda cell: np.abs(self.starts.points[cell] - point).max() > 0.01)
        # One at a time, since the first nearly always answers.
        for place in torch.tensor(cells, device=self.dense.grid.device).split(1):
            asked = Detections(place, torch.zeros_like(place), torch.ones_like(place).float())
            for found in self.outlined(asked, 0):
                if shapely.contains_xy(found.shape, *point):
                    class_index, score = self.starts.strongest_class(found.shape, cells[0])
                    return replace(found, class_index=class_index, score=score * found.score)
        return None

    def outlined(self, found: Detections, least_score: float) -> list[Finding]:
        cells, scores = found.cells, found.scores
        if not len(cells):
            return []
        masks: list[SoftMask | None] = [None] * len(cells)
        if self._model.refiner:
            masks[:], fits = self._refined(self.dense.starts[cells], self.dense.ray_lengths(cells))
            scores = scores * fits
        frame, findings = shapely.box(0, 0, *self._image_size), []
        columns = (found.classes.tolist(), scores.tolist(), self.starts.records(cells.tolist()))
        for class_index, score, start, polygons, mask in zip(
            *columns, self._polygons(cells), masks, strict=True
        ):
            if score < least_score:
                continue
            rough = mask.shape() if mask else to_shape([[one.ravel().tolist()] for one in polygons])
            if not (shape := editable_shape(rough, frame)).is_empty:
                findings.append(Finding(class_index, score, shape, start, mask))
        return findings

    def _polygons(self, cells: Tensor) -> list[Points]:
        """Of each object: its own polygon, or its pieces' if it has several."""
        whole = list(self._in_image(self.dense.polygons(cells))[:, None])
        if not self._model.components:
            return whole
        with self._runtime.autocast():
            boxes = self.dense.boxes(cells)
            pieces = self._model.components(self.dense.detail, torch.zeros_like(cells), boxes)
        owners, polygons = pieces.polygons()
        by_object = polygons.split(owners.bincount(minlength=len(cells)).tolist())
        return [
            self._in_image(own) if len(own) > 1 else one
            for one, own in zip(whole, by_object, strict=True)
        ]

    def _refined(self, starts: Tensor, rays: Tensor) -> tuple[list[SoftMask], Tensor]:
        assert self._model.refiner
        masks: dict[int, SoftMask] = {}
        fits = starts.new_empty(len(starts))
        # By size, so that no batch pays for one large window.
        for rows in rays.amax(1).argsort().split(_REFINED_AT_ONCE):
            polygons = (self.dense.detail, torch.zeros_like(rows), starts[rows], rays[rows])
            with self._runtime.autocast():
                refined = self._model.refiner(*polygons)
            windows, logits = self._in_image(refined.windows), refined.mask_logits.cpu().numpy()
            found = map(SoftMask, windows, logits, strict=True)
            masks.update(zip(rows.tolist(), found, strict=True))
            fits[rows] = refined.fit_logits.sigmoid()
        return [masks[row] for row in range(len(starts))], fits

    def _in_image(self, points: Tensor) -> np.ndarray:
        return self.view.to_image(points.cpu().numpy().astype(np.float64))
