"""Batches cut from a frozen encoder's maps, which are computed once and used many times."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from polarnext.inference.feature_cache import NO_CACHE, FeatureCache
from polarnext.inference.predictor import Predictor
from polarnext.networks.encoders import COARSEST_ENCODER_STRIDE, FrozenEncoder
from polarnext_train.data.augmentation import CROP_SIDE, Freedoms, TrainingView
from polarnext_train.data.batches import Batch, crop_targets, join_targets
from polarnext_train.data.reflections import reflected_map, reflected_targets, symmetries
from polarnext_train.data.targets import Targets

_MOST_BYTES = 900 * 2**20
# A run's first views are those of the run before, so these are worth keeping on disk.
_VIEWS_ON_DISK = 250
_OBJECT_CROP_SHARE = 0.7


@dataclass
class _Encoded:
    # (rows, columns, channels), in half precision so that more views fit.
    maps: list[Tensor]
    targets: Targets
    crops_taken: int = 0

    @property
    def bytes(self) -> int:
        tables = (self.targets.candidates.crossings, self.targets.objects.masks)
        return sum(part.nbytes for part in (*self.maps, *tables))

    @property
    def freshness(self) -> float:
        """With even chances, the first views would be learnt by heart and the last hardly seen."""
        return (3 + self.crops_taken) ** -1.5


class CachedViews:
    """One thread may add views while another takes batches. The oldest views make way."""

    def __init__(
        self,
        views: Iterator[TrainingView],
        freedoms: Freedoms,
        predictor: Predictor,
        disk: FeatureCache,
        random: np.random.Generator,
        seen: set[str],
    ) -> None:
        self._views, self._predictor, self._disk, self._random = views, predictor, disk, random
        # A quarter turn must take each angle of the targets to another.
        turn = freedoms.turn and predictor.card.recipe.rays % 2 == 0
        self._symmetries = symmetries(Freedoms(freedoms.mirror, turn))
        self._cache: deque[_Encoded] = deque()
        self._bytes = 0
        self.added, self.seen = 0, seen

    def add_view(self) -> None:
        view = next(self._views)
        disk = self._disk if self.added < _VIEWS_ON_DISK else NO_CACHE
        maps = self._predictor.encode(view.pixels, disk)
        cells = [level[0].permute(1, 2, 0).half() for level in maps]
        self._cache.append(_Encoded(cells, view.targets))
        self._bytes += self._cache[-1].bytes
        while self._bytes > _MOST_BYTES:
            self._bytes -= self._cache.popleft().bytes
        self.seen.add(view.name)
        self.added += 1

    def next_batch(self) -> Batch:
        # A copy, which the other thread cannot shorten.
        at_hand = self._cache.copy()
        weights = np.array([view.freshness for view in at_hand])
        size = self._predictor.card.recipe.batch_size
        picks = self._random.choice(len(at_hand), size, p=weights / weights.sum())
        crops, targets = zip(*(self._crop_of(at_hand[pick]) for pick in picks), strict=True)
        maps = [torch.stack(level).permute(0, 3, 1, 2) for level in zip(*crops, strict=True)]
        return Batch(maps, join_targets(targets))

    def _crop_of(self, view: _Encoded) -> tuple[list[Tensor], Targets]:
        view.crops_taken += 1
        left, top = self._corner_in(view)
        symmetry = self._symmetries[self._random.integers(len(self._symmetries))]
        crops, precision = [], self._predictor.runtime.precision
        for level, stride in enumerate(FrozenEncoder.strides):
            side = CROP_SIDE // stride
            cut = view.maps[level][top // stride :, left // stride :][:side, :side]
            if cut.shape[:2] != (side, side):
                cut = functional.pad(cut, (0, 0, 0, side - cut.shape[1], 0, side - len(cut)))
            crops.append(reflected_map(cut.to(precision), level, symmetry))
        targets = crop_targets(view.targets, left, top, CROP_SIDE)
        for reflection in symmetry:
            targets = reflected_targets(targets, reflection, CROP_SIDE)
        return crops, targets

    def _corner_in(self, view: _Encoded) -> tuple[int, int]:
        """A crop's top-left corner, on the coarsest grid, usually near an object."""
        size = np.array(view.maps[0].shape[1::-1])
        boxes = view.targets.objects.boxes
        if len(boxes) and self._random.random() < _OBJECT_CROP_SHARE:
            focus = boxes[self._random.integers(len(boxes))].mean(0).numpy()
        else:
            focus = self._random.uniform(0, size)
        corner = focus - self._random.uniform(0.25, 0.75, 2) * CROP_SIDE
        corner = np.round(corner / COARSEST_ENCODER_STRIDE) * COARSEST_ENCODER_STRIDE
        left, top = np.maximum(np.minimum(corner, size - CROP_SIDE), 0)
        return int(left), int(top)
