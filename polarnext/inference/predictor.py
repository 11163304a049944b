"""Running a trained model on images."""

from pathlib import Path
from typing import Self

import numpy as np
import shapely
import torch
from torch import Tensor

from polarnext.checkpoints import ModelCard, read_card, read_weights
from polarnext.errors import UserError
from polarnext.geometry.outlines import from_shape, to_shape
from polarnext.geometry.polarness import Heatmap, heatmap
from polarnext.geometry.simplify import editable_shape
from polarnext.geometry.views import View
from polarnext.images import Pixels, image_size, read_image
from polarnext.inference.decoding import detect, distinct_polygons
from polarnext.inference.runtime import Runtime
from polarnext.inference.starting_points import StartingPoints
from polarnext.networks.encoders import normalised_batch
from polarnext.networks.model import PolarNeXt
from polarnext.networks.polar_head import ray_tips
from polarnext.records import Outline, Point, Proposal, StartingPoint


class Predictor:
    def __init__(self, model: PolarNeXt, card: ModelCard, runtime: Runtime) -> None:
        self.model, self.card, self.runtime = model.eval(), card, runtime
        # What each output is called in proposals. A project puts its own class ids here.
        self.class_ids = [str(category.id) for category in card.classes]

    @classmethod
    def load(cls, checkpoint: Path) -> Self:
        card, runtime = read_card(checkpoint), Runtime.best()
        model = PolarNeXt(card.recipe, len(card.classes), pretrained=False)
        try:
            model.load_learnt_weights(read_weights(checkpoint))
        except ValueError as error:
            raise UserError(f"{checkpoint} is damaged: {error}.") from error
        return cls(runtime.place(model), card, runtime)

    def analyse(self, image: Path) -> "Analysis":
        width, height = image_size(image)
        view = View.of_whole(width, height, self.card.recipe.scale_for(width, height))
        return Analysis(self, view.render(read_image(image, min(view.width, view.height))), view)


class Analysis:
    """The network's dense output for one image. Asking it for outlines is cheap."""

    @torch.inference_mode()
    def __init__(self, predictor: Predictor, pixels: Pixels, view: View) -> None:
        self._predictor, self._view = predictor, view
        self._recipe = predictor.card.recipe
        model, runtime = predictor.model, predictor.runtime
        with runtime.autocast():
            self._dense = model(model.encoder(normalised_batch([pixels]).to(runtime.device)))
        self._starts = StartingPoints(self._dense, view)

    @property
    def size(self) -> tuple[int, int]:
        """The image's width and height."""
        return self._view.window[2:]

    @torch.inference_mode()
    def proposals(self, least_score: float = 0, with_candidates: bool = False) -> list[Proposal]:
        """Best first."""
        found = detect(self._dense, self._recipe, self._view.width, self._view.height)
        vertices, fits = self._polygons(found.cells)
        scores = (found.scores * fits).tolist()
        cells, classes = found.cells.tolist(), found.classes.tolist()
        least_score = max(least_score, self._recipe.least_score)
        wanted = [index for index, score in enumerate(scores) if score >= least_score]
        wanted.sort(key=lambda index: -scores[index])
        if (limit := self._recipe.outline_overlap_limit) is not None:
            distinct = distinct_polygons(vertices[wanted], found.classes[wanted], self._view, limit)
            wanted = [wanted[place] for place in distinct]
        shapes = {index: self._shape(vertices[index]) for index in wanted}
        return [
            Proposal(
                class_id=self._predictor.class_ids[classes[index]],
                score=scores[index],
                outline=from_shape(shape),
                start=self._starts.record(cells[index]),
                candidates=self._starts.candidates(shape) if with_candidates else [],
            )
            for index, shape in shapes.items()
            if not shape.is_empty
        ]

    @torch.inference_mode()
    def proposal_from(self, point: Point) -> Proposal | None:
        """The polygon that starts at the point, or None if the model has none around it."""
        cells = self._starts.cells_at(point)
        # A candidate lies at one level's cell centre, and stands for exactly that cell.
        cells.sort(key=lambda cell: np.abs(self._starts.points[cell] - point).max() > 0.01)
        vertices, _ = self._polygons(self._dense.grid.strides.new_tensor(cells))
        for cell, polygon in zip(cells, vertices, strict=True):
            shape = self._shape(polygon)
            if shapely.contains_xy(shape, *point):
                class_index, score = self._starts.strongest_class(shape, cell)
                return Proposal(
                    class_id=self._predictor.class_ids[class_index],
                    score=score,
                    outline=from_shape(shape),
                    start=self._starts.record(cell),
                )
        return None

    def candidates_in(self, outline: Outline) -> list[StartingPoint]:
        return self._starts.candidates(to_shape(outline))

    def quality_in(self, outline: Outline) -> Heatmap:
        return heatmap(to_shape(outline), self._starts.best_qualities)

    def _polygons(self, cells: Tensor) -> tuple[Tensor, Tensor]:
        """Each cell's vertices in the view, and a factor for its score."""
        starts = self._dense.grid.points()[cells]
        tips = ray_tips(starts, self._dense.rays[0, cells])
        refiner = self._predictor.model.refiner
        if refiner is None or not len(cells):
            return tips, tips.new_ones(len(cells))
        with self._predictor.runtime.autocast():
            refined = refiner(self._dense.detail, torch.zeros_like(cells), starts, tips)[-1]
        return refined.vertices, refined.fit_logits.sigmoid()

    def _shape(self, vertices: Tensor) -> shapely.MultiPolygon:
        in_image = self._view.to_image(vertices.cpu().numpy().astype(np.float64))
        return editable_shape(in_image, *self.size)
