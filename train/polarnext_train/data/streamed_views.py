"""Batches of whole views, for encoders that are trained."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import batched

from torch.utils.data import DataLoader, Dataset

from polarnext.errors import UserError
from polarnext.networks.encoders import normalised_batch
from polarnext_train.data.augmentation import Augmentation
from polarnext_train.data.batches import Batch, join_targets
from polarnext_train.data.visits import Visit


class _Batches(Dataset):
    """Asked by visits, not by number, so that a loader process holds no labels of its own."""

    def __init__(self, augmentation: Augmentation) -> None:
        self._augmentation = augmentation

    def __getitem__(self, visits: tuple[Visit, ...]) -> tuple[list[str], Batch] | UserError:
        try:
            # Copies, so that what a sample caches goes with its batch.
            views = [next(self._augmentation.views_of(replace(one), key)) for one, key in visits]
        except UserError as error:  # Raised in a loader process, it would gain a traceback.
            return error
        images = normalised_batch([view.pixels for view in views])
        targets = join_targets([view.targets for view in views])
        return [view.name for view in views], Batch([images], targets)


def _as_it_is(item: object) -> object:
    return item


class StreamedViews:
    def __init__(
        self, visits: Iterator[Visit], augmentation: Augmentation, workers: int, seen: set[str]
    ) -> None:
        """With no workers, batches are made between the steps. They are the same either way."""
        size = augmentation.recipe.batch_size
        loader = DataLoader(
            _Batches(augmentation),
            sampler=batched(visits, size, strict=False),
            batch_size=None,
            collate_fn=_as_it_is,
            num_workers=workers,
            # A forked process would come to copy all labels, as its garbage collector touches them.
            multiprocessing_context="spawn" if workers else None,
        )
        self._batches, self._seen = iter(loader), seen

    def next_batch(self) -> Batch:
        if isinstance(made := next(self._batches), UserError):
            raise made
        self._seen.update(made[0])
        return made[1]
