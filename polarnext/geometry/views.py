"""The transform between an image and what a network sees of it."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from polarnext.geometry.outlines import Points
from polarnext.images import Pixels


@dataclass(frozen=True)
class View:
    """A window of an image, resized to `width` by `height` and perhaps mirrored."""

    # Left, top, width and height in the image.
    window: tuple[int, int, int, int]
    width: int
    height: int
    mirrored: bool = False

    @classmethod
    def of_whole(cls, width: int, height: int, scale: float, mirrored: bool = False) -> Self:
        size = max(1, round(width * scale)), max(1, round(height * scale))
        return cls((0, 0, width, height), *size, mirrored)

    @property
    def scale(self) -> float:
        """View pixels to one image pixel. The two axes differ only by rounding."""
        return max(self.width, self.height) / max(self.window[2:])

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
