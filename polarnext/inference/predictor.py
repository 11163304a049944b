"""Running a trained model on images."""

from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress
from pathlib import Path
from typing import Self

import shapely
import torch
from torch import Tensor

from polarnext.checkpoints import ModelCard
from polarnext.geometry.outlines import from_shape, to_shape
from polarnext.geometry.polarness import Heatmap, heatmap
from polarnext.images import Pixels
from polarnext.inference.compiled import CompiledNetwork
from polarnext.inference.duplicates import distinct
from polarnext.inference.feature_cache import NO_CACHE, FeatureCache
from polarnext.inference.lanes import on_half_the_threads
from polarnext.inference.polish import polished, second_opinions
from polarnext.inference.runtime import Runtime
from polarnext.inference.tiles import Finding, Tile
from polarnext.inference.tiling import Placement, centres_of, placements
from polarnext.networks.dense import DenseOutput
from polarnext.networks.encoders import FROZEN_ENCODER, normalised_batch
from polarnext.networks.model import Network, load_network
from polarnext.pictures import Picture
from polarnext.records import Outline, Point, Proposal, StartingPoint

_MOST_KEPT_TILES = 2


@dataclass(eq=False)
class Predictor:
    model: Network
    card: ModelCard
    runtime: Runtime
    # What each output is called in proposals. A project puts its own class ids here.
    class_ids: list[str] = field(default_factory=list)
    cache: FeatureCache = NO_CACHE
    compiled: CompiledNetwork | None = None

    def __post_init__(self) -> None:
        self.class_ids = self.class_ids or [str(category.id) for category in self.card.classes]

    @classmethod
    def load(cls, checkpoint: Path) -> Self:
        (card, model), runtime = load_network(checkpoint), Runtime.best()
        mobile = card.recipe.encoder == "mobile" and card.recipe.family == "polarnext"
        compiled = (
            CompiledNetwork(model, runtime) if mobile and runtime.device.type == "cpu" else None
        )
        return cls(runtime.place(model), card, runtime, compiled=compiled)

    def analyse(self, image: Path | Picture) -> Analysis:
        """A file is read as the training images were."""
        picture = image if isinstance(image, Picture) else Picture.of(image, self.card.decoding)
        return Analysis(self, picture, placements(*picture.size, self.card.recipe))

    def propose(self, picture: Picture, least_score: float = 0) -> list[Proposal]:
        """With their candidate starting points."""
        return self.analyse(picture).proposals(least_score, True)

    @torch.inference_mode()
    def dense(self, pixels: Pixels, maps: list[Tensor] | None = None) -> DenseOutput:
        """`maps` are the encoder's, if the caller has them."""
        if self.compiled:
            return self.compiled(normalised_batch([pixels]))
        maps = maps or self.encode(pixels, self.cache)
        with self.runtime.autocast():
            return self.model(maps)

    @torch.no_grad()
    def encode(self, pixels: Pixels, cache: FeatureCache = NO_CACHE) -> list[Tensor]:
        """The encoder's maps. Only a frozen encoder's can be cached."""
        batch = normalised_batch([pixels]).to(self.runtime.device)
        if not self.model.frozen:
            with self.runtime.autocast():
                return self.model.encoder(batch)
        network = f"{FROZEN_ENCODER} {self.runtime.precision}"
        maps = cache.maps(network, pixels, lambda: self.model.encoder(batch)[1:])
        return [batch.to(self.runtime.precision), *(part.to(batch.device) for part in maps)]

    def proposal(self, found: Finding, candidates: Sequence[StartingPoint] = ()) -> Proposal:
        return Proposal(
            class_id=self.class_ids[found.class_index],
            score=found.score,
            outline=from_shape(found.shape),
            start=found.start,
            candidates=list(candidates),
        )


class Analysis:
    """One image. Its tiles are computed when first asked about, and the last few are kept."""

    def __init__(self, predictor: Predictor, picture: Picture, places: list[Placement]) -> None:
        self._predictor, self._picture, self._places = predictor, picture, places
        self._tiles: OrderedDict[Placement, Tile] = OrderedDict()
        self.size = picture.size

    def prepare(self) -> None:
        """For clicks. Of an image in several tiles, nobody knows yet which will be needed."""
        if len(self._places) == 1:
            self._tile(self._places[0])

    def proposals(self, least_score: float = 0, with_candidates: bool = False) -> list[Proposal]:
        """Best first."""
        card, found = self._predictor.card, []
        for place in self._places:
            findings = self.findings(place, least_score)
            if card.polish:
                cache = self._predictor.cache
                opinions = second_opinions(findings, self._picture, place.view.window, cache)
                findings = polished(findings, opinions, card.polish, self.size)
            starts = self._tile(place).starts
            found += [
                (one, starts.candidates(one.shape) if with_candidates else [])
                for one in findings
                if one.score >= least_score
            ]
        found.sort(key=lambda pair: -pair[0].score)
        # Tiles share their seams, and SAM may draw two outlines to one object.
        again = card.polish or len(self._places) > 1
        kept = self._distinct([one for one, _ in found]) if again else range(len(found))
        return [self._predictor.proposal(*found[index]) for index in kept]

    def findings(self, place: Placement, least_score: float = 0) -> list[Finding]:
        """The objects that one tile answers for, best first, before any polish."""
        recipe = self._predictor.card.recipe
        found = self._tile(place).findings(max(least_score, recipe.least_score))
        found = list(compress(found, place.answers_for(centres_of([one.shape for one in found]))))
        found.sort(key=lambda one: -one.score)
        return [found[index] for index in self._distinct(found)] if recipe.automatic else found

    def proposal_from(self, point: Point) -> Proposal | None:
        """The polygon that starts at the point, or None if the model has none around it."""
        tile = self._tile_at(shapely.Point(point))
        with on_half_the_threads():
            found = tile.finding_from(point)
        return self._predictor.proposal(found) if found else None

    def candidates_in(self, outline: Outline) -> list[StartingPoint]:
        shape = to_shape(outline)
        return self._tile_at(shape).starts.candidates(shape)

    def quality_in(self, outline: Outline) -> Heatmap:
        shape = to_shape(outline)
        return heatmap(shape, self._tile_at(shape).starts.best_qualities)

    def _distinct(self, found: list[Finding]) -> list[int]:
        shapes, classes = [one.shape for one in found], [one.class_index for one in found]
        return distinct(shapes, classes, set(self._predictor.card.nesting))

    def _tile_at(self, shape: shapely.Geometry) -> Tile:
        centre = shape.envelope.centroid
        return self._tile(min(self._places, key=lambda place: place.territory.distance(centre)))

    def _tile(self, place: Placement) -> Tile:
        if place not in self._tiles:
            predictor = self._predictor
            dense = predictor.dense(self._picture.render(place.view))
            self._tiles[place] = Tile(
                predictor.model, predictor.runtime, dense, place.view, self.size
            )
        self._tiles.move_to_end(place)
        if len(self._tiles) > _MOST_KEPT_TILES:
            self._tiles.popitem(last=False)
        return self._tiles[place]
