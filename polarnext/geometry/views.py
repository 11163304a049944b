"""The transform between an image and what a network sees of it."""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import cv2
import numpy as np

from polarnext.geometry.outlines import Points
from polarnext.images import Pixels

# Left, top, width and height in the image.
Window = tuple[int, int, int, int]


@dataclass(frozen=True)
class View:
    """A window of an image, resized to `width` by `height` and perhaps mirrored."""

    window: Window
    width: int
    height: int
    mirrored: bool = False

    @classmethod
    def of(cls, window: Window, scale: float, mirrored: bool = False) -> Self:
        width, height = (max(1, round(side * scale)) for side in window[2:])
        return cls(window, width, height, mirrored)

    @classmethod
    def of_whole(cls, width: int, height: int, scale: float, mirrored: bool = False) -> Self:
        return cls.of((0, 0, width, height), scale, mirrored)

    @property
    def scale(self) -> float:
        """View pixels to one image pixel. The two axes differ only by rounding."""
        return max(self.width, self.height) / max(self.window[2:])

    @property
    def matrix(self) -> Points:
        """`to_view` as an affine matrix, (3, 3)."""
        origin, *axes = self.to_view(np.array([[0, 0], [1, 0], [0, 1]], float))
        return np.vstack([np.column_stack([*(axes - origin), origin]), (0, 0, 1)])

    def to_view(self, points: Points) -> Points:
        return self._mirror((points - self.window[:2]) * self._scales)

    def to_image(self, points: Points) -> Points:
        return self._mirror(points) / self._scales + self.window[:2]

    def cut(self, image: Pixels) -> Pixels:
        left, top, width, height = self.window
        return image[top : top + height, left : left + width]

    def render(self, window: Pixels) -> Pixels:
        """The view's pixels, from those of its window at any resolution."""
        method = cv2.INTER_AREA if self.width < window.shape[1] else cv2.INTER_LINEAR
        resized = cv2.resize(window, (self.width, self.height), interpolation=method)
        return np.asarray(cv2.flip(resized, 1) if self.mirrored else resized, np.uint8)

    @property
    def _scales(self) -> Points:
        return np.array([self.width / self.window[2], self.height / self.window[3]])

    def _mirror(self, points: Points) -> Points:
        return points * (-1, 1) + (self.width, 0) if self.mirrored else points


@dataclass(frozen=True)
class Span:
    """A stretch that is looked at, and the part of it that no neighbour answers for."""

    start: int
    stop: int
    own: slice

    @property
    def length(self) -> int:
        return self.stop - self.start

    def seen(self, unit: int) -> slice:
        return slice(self.start * unit, self.stop * unit)

    @property
    def own_within_seen(self) -> slice:
        return slice(self.own.start - self.start, self.own.stop - self.start)


def spans(length: int, longest: int, overlap: int) -> list[Span]:
    """The fewest equal stretches that cover the length, each sharing `overlap` with the next."""
    count = max(math.ceil((length - overlap) / (longest - overlap)), 1)
    size = min(math.ceil((length - overlap) / count) + overlap, length)
    starts = np.linspace(0, length - size, count).round().astype(int).tolist()
    seams = [0, *((left + size + right) // 2 for left, right in pairwise(starts)), length]
    owned = pairwise(seams)
    return [
        Span(start, start + size, slice(*own)) for start, own in zip(starts, owned, strict=True)
    ]
