"""Batches of whole images, for encoders that are trained."""

from collections.abc import Iterator
from itertools import islice

from polarnext.inference.runtime import Runtime
from polarnext.networks.encoders import normalised_batch
from polarnext.networks.model import PolarNeXt
from polarnext_train.data.augmentation import TrainingView
from polarnext_train.data.batches import Batch, join_targets


class StreamedViews:
    def __init__(
        self, views: Iterator[TrainingView], model: PolarNeXt, runtime: Runtime, batch_size: int
    ) -> None:
        self._views, self._model, self._runtime = views, model, runtime
        self._batch_size = batch_size
        self.seen: set[str] = set()

    def next_batch(self) -> Batch:
        views = list(islice(self._views, self._batch_size))
        self.seen.update(view.name for view in views)
        device = self._runtime.device
        with self._runtime.autocast():
            maps = self._model.encoder(normalised_batch([view.pixels for view in views]).to(device))
        return Batch(maps, join_targets([view.targets for view in views], device))
