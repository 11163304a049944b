"""Generated scenes with exact outlines: thin, hollow, angular and touching objects."""

from collections.abc import Sequence

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import affinity

from polarnext.geometry.masks import to_mask
from polarnext.geometry.outlines import from_shape, polygons_in
from polarnext.geometry.rays import ray_directions
from polarnext.images import Pixels

SIDE = 640
_FRAME = shapely.box(0, 0, SIDE, SIDE)
_LEAST_VISIBLE = 0.6


class Scenery:
    def __init__(self, photos: Sequence[Pixels], random: np.random.Generator) -> None:
        """Textures are cut from the photos."""
        self._photos, self._random = photos, random

    def scene(self) -> tuple[Pixels, list[shapely.MultiPolygon]]:
        """A few kinds of object, each several times, and what is visible of each."""
        random = self._random
        # Each with the area that it had when it was placed.
        shapes: list[tuple[shapely.MultiPolygon, float]] = []
        canvas, shadow = self._texture(SIDE, SIDE // 12), random.uniform(0, 0.5)
        for _ in range(random.integers(1, 4)):
            form, radius = self._form(), np.exp(random.uniform(np.log(16), np.log(110)))
            texture, centre = (
                self._texture(128, int(random.integers(4, 100))),
                random.uniform(0, SIDE, 2),
            )
            for _ in range(random.integers(3, 6 + 500 // radius)):
                centre = (centre + random.normal(0, 2.2 * radius, 2)) % SIDE
                angle, size = random.uniform(0, 2 * np.pi), radius * random.uniform(0.75, 1.25)
                cos, sin = size * np.cos(angle), size * np.sin(angle)
                placed = affinity.affine_transform(form, [cos, -sin, sin, cos, *centre])
                shape = polygons_in(placed & _FRAME)
                covered = (
                    other for other, area in shapes if (other - shape).area < _LEAST_VISIBLE * area
                )
                if shape.area < 60 or any(covered):
                    continue
                turn = np.array([[cos, -sin], [sin, cos]])
                placing = np.column_stack([turn / 64, centre - turn.sum(1)])
                colours = cv2.warpAffine(
                    texture, placing, (SIDE, SIDE), borderMode=cv2.BORDER_REFLECT
                )
                _paste(canvas, colours * random.uniform(0.85, 1.15), shape, shadow)
                shapes = [(polygons_in(other - shape), area) for other, area in shapes]
                shapes.append((shape, shape.area))
        blurred = cv2.GaussianBlur(canvas, (0, 0), random.uniform(0.3, 1.4))
        noisy = blurred + random.normal(0, random.uniform(0, 7), (SIDE, SIDE, 1))
        return noisy.clip(0, 255).astype(np.uint8), [shape for shape, _ in shapes]

    def _form(self) -> shapely.Geometry:
        """About 1 in radius."""
        random, angles = self._random, np.linspace(0, 2 * np.pi, 72, endpoint=False)
        waves = (
            random.normal(0, 0.25 / n) * np.cos(n * angles + random.uniform(0, 7))
            for n in range(2, 7)
        )
        blob = shapely.Polygon(ray_directions(72) * np.exp(sum(waves) * random.random())[:, None])
        limbs = [
            shapely.LineString([(0, 0), tip / 2 + random.normal(0, 0.2, 2), tip * 1.3])
            for tip in ray_directions(int(random.integers(2, 7)))
        ]
        forms = (
            blob,
            blob - affinity.scale(blob, *random.uniform(0.3, 0.7, 2)),
            shapely.box(-1, -1, 1, 1).buffer(random.uniform(0, 0.2)),
            shapely.MultiPoint(random.uniform(-1.2, 1.2, (7, 2))).convex_hull,
            shapely.union_all(limbs).buffer(random.uniform(0.08, 0.25)),
        )
        form = forms[random.choice(len(forms), p=(0.3, 0.12, 0.2, 0.13, 0.25))]
        return affinity.scale(form, 1, 1 - 0.8 * random.random() ** 2)

    def _texture(self, side: int, detail: int) -> NDArray[np.float32]:
        """A mirrored patch of a photo, too small to show an object of its own."""
        photo = self._photos[int(self._random.integers(len(self._photos)))]
        top, left = self._random.integers(np.array(photo.shape[:2]) - detail)
        patch = photo[top : top + detail, left : left + detail]
        patch = np.pad(
            patch, [(0, detail * int(self._random.integers(side // 100)))] * 2 + [(0, 0)], "reflect"
        )
        return cv2.resize(patch, (side, side), interpolation=cv2.INTER_CUBIC).astype(np.float32)


def _paste(canvas: NDArray, colours: NDArray, shape: shapely.MultiPolygon, shadow: float) -> None:
    left, top, right, bottom = (int(side) for side in shape.bounds)
    near = np.s_[max(top - 15, 0) : bottom + 15, max(left - 15, 0) : right + 15]
    mask = to_mask(from_shape(shape), SIDE, SIDE)[near].astype(np.float32)
    canvas[near] *= 1 - shadow * cv2.GaussianBlur(np.roll(mask, 4, (0, 1)), (0, 0), 3)[..., None]
    canvas[near] += mask[..., None] * (colours[near] - canvas[near])
