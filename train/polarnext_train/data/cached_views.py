"""Batches cut from a frozen encoder's maps, which are computed once and used many times."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from polarnext.inference.feature_cache import NO_CACHE, FeatureCache
from polarnext.inference.predictor import Predictor
from polarnext.networks.encoders import COARSEST_ENCODER_STRIDE, FrozenEncoder
from polarnext_train.data.augmentation import TrainingView
from polarnext_train.data.batches import Batch, crop_targets, join_targets
from polarnext_train.data.targets import Targets

CROP_SIDE = 256
_MOST_BYTES = 900 * 2**20
# A run's first views are those of the run before, so these are worth keeping on disk.
_VIEWS_ON_DISK = 250
_OBJECT_CROP_SHARE = 0.7


@dataclass(frozen=True)
class _Encoded:
    maps: list[Tensor]
    targets: Targets

    @property
    def bytes(self) -> int:
        tables = (self.targets.candidates.crossings, self.targets.objects.masks)
        return sum(part.nbytes for part in (*self.maps, *tables))


class CachedViews:
    """One thread may add views while another takes batches. The oldest views make way."""

    def __init__(
        self,
        views: Iterator[TrainingView],
        predictor: Predictor,
        disk: FeatureCache,
        random: np.random.Generator,
        seen: set[str],
    ) -> None:
        self._views, self._predictor, self._disk, self._random = views, predictor, disk, random
        self._cache: deque[_Encoded] = deque()
        self._bytes = 0
        self.added, self.seen = 0, seen

    def add_view(self) -> None:
        view = next(self._views)
        disk = self._disk if self.added < _VIEWS_ON_DISK else NO_CACHE
        maps = self._predictor.encode(view.pixels, disk)
        self._cache.append(_Encoded([level[0] for level in maps], view.targets))
        self._bytes += self._cache[-1].bytes
        while self._bytes > _MOST_BYTES:
            self._bytes -= self._cache.popleft().bytes
        self.seen.add(view.name)
        self.added += 1

    def next_batch(self) -> Batch:
        # A copy, which the other thread cannot shorten.
        at_hand = self._cache.copy()
        picks = self._random.integers(len(at_hand), size=self._predictor.card.recipe.batch_size)
        views = [at_hand[pick] for pick in picks]
        corners = [self._corner_in(view) for view in views]
        maps = []
        for level, stride in enumerate(FrozenEncoder.strides):
            side, first = CROP_SIDE // stride, views[0].maps[level]
            crops = first.new_zeros(len(views), side, side, len(first)).permute(0, 3, 1, 2)
            for crop, view, (left, top) in zip(crops, views, corners, strict=True):
                cut = view.maps[level][:, top // stride :, left // stride :][:, :side, :side]
                crop[:, : cut.shape[1], : cut.shape[2]] = cut
            maps.append(crops)
        targets = [
            crop_targets(view.targets, *corner, CROP_SIDE)
            for view, corner in zip(views, corners, strict=True)
        ]
        return Batch(maps, join_targets(targets))

    def _corner_in(self, view: _Encoded) -> tuple[int, int]:
        """A crop's top-left corner, on the coarsest grid, usually near an object."""
        size = np.array(view.maps[0].shape[:0:-1])
        boxes = view.targets.objects.boxes
        if len(boxes) and self._random.random() < _OBJECT_CROP_SHARE:
            focus = boxes[self._random.integers(len(boxes))].mean(0).numpy()
        else:
            focus = self._random.uniform(0, size)
        corner = focus - self._random.uniform(0.25, 0.75, 2) * CROP_SIDE
        corner = np.round(corner / COARSEST_ENCODER_STRIDE) * COARSEST_ENCODER_STRIDE
        left, top = np.maximum(np.minimum(corner, size - CROP_SIDE), 0)
        return int(left), int(top)
