"""Batches cut from a frozen encoder's maps, which are computed once and used many times."""

import math
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from polarnext.inference.runtime import Runtime
from polarnext.networks.encoders import COARSEST_ENCODER_STRIDE, FrozenEncoder, normalised_batch
from polarnext.networks.model import PolarNeXt
from polarnext_train.data.augmentation import TrainingView
from polarnext_train.data.batches import Batch, crop_targets, join_targets
from polarnext_train.data.targets import Targets

CROP_SIDE = 256
_MOST_BYTES = 1200 * 2**20
_VIEWS_PER_IMAGE = 30
# Shares of the time for encoding: before the first step, and in all.
_OPENING_SHARE, _ENCODING_SHARE = 0.08, 0.3
_OBJECT_CROP_SHARE = 0.7


@dataclass(frozen=True)
class _Encoded:
    maps: list[Tensor]
    targets: Targets

    @property
    def bytes(self) -> int:
        return sum(part.nbytes for part in (*self.maps, self.targets.candidates.crossings))


class CachedViews:
    """New views keep arriving during training; when memory is full, the oldest make way."""

    def __init__(
        self,
        views: Iterator[TrainingView],
        model: PolarNeXt,
        runtime: Runtime,
        batch_size: int,
        *,
        image_count: int,
        seconds: float,
        random: np.random.Generator,
    ) -> None:
        self._views, self._model, self._runtime = views, model, runtime
        self._batch_size, self._seconds, self._random = batch_size, seconds, random
        self._views_left = image_count * _VIEWS_PER_IMAGE
        self._cache: deque[_Encoded] = deque()
        self._bytes, self._encoding_seconds = 0, 0.0
        self.seen: set[str] = set()

    def next_batch(self, progress: float) -> Batch:
        self._encode_due_views(progress)
        picks = self._random.integers(len(self._cache), size=self._batch_size)
        views = [self._cache[pick] for pick in picks]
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
        return Batch(maps, join_targets(targets, self._runtime.device))

    def _encode_due_views(self, progress: float) -> None:
        if math.isinf(self._seconds):
            # Counting views rather than seconds keeps a run by epochs repeatable.
            for _ in range(min(self._batch_size, self._views_left)):
                self._encode_one()
            return
        allowed = min(_OPENING_SHARE + progress * 0.45, _ENCODING_SHARE) * self._seconds
        while not self._cache or (self._views_left and self._encoding_seconds < allowed):
            self._encode_one()

    @torch.no_grad()
    def _encode_one(self) -> None:
        started, view = time.monotonic(), next(self._views)
        maps = self._model.encoder(normalised_batch([view.pixels]).to(self._runtime.device))
        self._cache.append(_Encoded([level[0] for level in maps], view.targets))
        self._bytes += self._cache[-1].bytes
        while self._bytes > _MOST_BYTES:
            self._bytes -= self._cache.popleft().bytes
        self.seen.add(view.name)
        self._views_left -= 1
        self._encoding_seconds += time.monotonic() - started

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
