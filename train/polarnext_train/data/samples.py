"""The images of a label set, as training and evaluation use them."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import shapely

from polarnext.decoding import DEFAULT_DECODING, Decoding
from polarnext.geometry.outlines import polygons_in, to_shape
from polarnext.images import find_images
from polarnext.reporting import Notes, skipped_if_unreadable
from polarnext_datasets.exchange.matching import checked_size, match_images, no_usable_image
from polarnext_datasets.exchange.splits import fingerprint
from polarnext_datasets.formats.labels import LabelledImage, LabelledObject
from polarnext_train.budget import Budget

# Looking through images is far faster than learning from them, so those that this share of the
# time does not reach could not have been trained on anyway.
_READING_SHARE = 0.1


@dataclass(frozen=True)
class Gaps:
    """Where, and for which classes, a missing label does not mean background."""

    # None if the whole image is finished.
    finished_area: shapely.Geometry | None = None
    # Classes that were added after it was finished.
    category_ids: frozenset[int] = frozenset()


@dataclass(frozen=True)
class Sample:
    # Relative to the image folder.
    name: str
    path: Path
    width: int
    height: int
    objects: list[LabelledObject]
    gaps: Gaps = Gaps()
    decoding: Decoding = DEFAULT_DECODING

    @cached_property
    def shapes(self) -> list[tuple[LabelledObject, shapely.MultiPolygon]]:
        """Each object with the area that it covers inside the image, if any."""
        frame = shapely.box(0, 0, self.width, self.height)
        clipped = (polygons_in(to_shape(found.outline) & frame) for found in self.objects)
        return [pair for pair in zip(self.objects, clipped, strict=True) if not pair[1].is_empty]


def locate_samples(
    images: list[LabelledImage],
    folder: Path,
    notes: Notes,
    budget: Budget | None = None,
    urgency: Callable[[str], int] = lambda _: 0,
) -> list[Sample]:
    """The images that are in the folder and fit their labels, in a random order.

    The most urgent, by name, come first, since the time may not reach all.
    """
    matched = list(match_images(images, find_images(folder), notes).items())
    random.Random(len(matched)).shuffle(matched)
    matched.sort(key=lambda pair: -urgency(pair[0]))
    samples: list[Sample] = []
    for name, image in matched:
        if samples and _out_of_time(budget, _READING_SHARE / 2, name, notes):
            continue
        if size := checked_size(image, folder / name, notes):
            samples.append(Sample(name, folder / name, *size, image.annotations))
    if not samples:
        raise no_usable_image(folder, notes)
    return samples


def fingerprint_samples(
    samples: list[Sample], notes: Notes, budget: Budget | None
) -> dict[str, int]:
    """By name. This decodes each image, so it also weeds out the broken ones."""
    prints: dict[str, int] = {}
    for sample in samples:
        if prints and _out_of_time(budget, _READING_SHARE, sample.name, notes):
            continue
        with skipped_if_unreadable(notes):
            prints[sample.name] = fingerprint(sample.path, sample.decoding)
    return prints


def _out_of_time(budget: Budget | None, share: float, name: str, notes: Notes) -> bool:
    late = budget is not None and budget.spent > share * budget.seconds
    if late:
        notes.add("Left out images for lack of time", name)
    return late
