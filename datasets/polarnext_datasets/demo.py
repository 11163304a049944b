"""A demo project, composed on the spot from the photos that scikit-image bundles."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from PIL import Image
from skimage import data

from polarnext.geometry.masks import to_mask
from polarnext.geometry.outlines import Points, from_shape, polygons_in
from polarnext.geometry.rays import ray_directions
from polarnext_datasets.formats.labels import LabelledClass, LabelledImage, LabelledObject, LabelSet

WIDTH, HEIGHT = 1024, 768
Floats = NDArray[np.floating]

_SPRITE = 256
_ANGLES = np.linspace(0, 2 * np.pi, 180, endpoint=False)
# Each sprite pixel's place, from -1 to 1.
_X, _Y = np.meshgrid(*[np.linspace(-1, 1, _SPRITE)] * 2)
# Centre and radius of some coins in scikit-image's photo.
_COINS = (
    (335, 44, 27),
    (155, 51, 21),
    (270, 119, 23),
    (347, 187, 29),
    (46, 260, 26),
    (173, 261, 26),
)


@dataclass(frozen=True)
class _Sprite:
    # (_SPRITE, _SPRITE, 3), and the outline from -1 to 1.
    colours: Floats
    outline: Points


def _shaded(shade: Floats, colour: tuple[int, int, int], random: np.random.Generator) -> Floats:
    return shade[..., None] * (np.array(colour) * random.uniform(0.88, 1.1, 3))


def _coin(random: np.random.Generator) -> _Sprite:
    x, y, radius = _COINS[random.integers(len(_COINS))]
    face = data.coins()[y - radius : y + radius, x - radius : x + radius]
    shade = cv2.resize(face.astype(np.float32), (_SPRITE, _SPRITE), interpolation=cv2.INTER_CUBIC)
    metal = ((226, 184, 84), (196, 200, 208), (200, 128, 86))[random.integers(3)]
    return _Sprite(
        _shaded(0.3 + 0.6 * shade / shade.mean(), metal, random), ray_directions(180) * 0.96
    )


def _starfish(random: np.random.Generator) -> _Sprite:
    arms = np.abs(np.cos(2.5 * (_ANGLES + 0.09 * np.sin(2 * _ANGLES + random.uniform(0, 6)))))
    lengths = 0.56 + 0.41 * arms**2.4
    ridge = np.abs(np.cos(2.5 * np.arctan2(_Y, _X))) ** 6
    grain = cv2.resize(data.gravel(), (_SPRITE, _SPRITE)) / 255
    colour = ((240, 110, 60), (226, 72, 80), (244, 150, 70))[random.integers(3)]
    shade = 0.62 + 0.22 * ridge + 0.45 * grain
    return _Sprite(_shaded(shade, colour, random), ray_directions(180) * lengths[:, None])


def _leaf(random: np.random.Generator) -> _Sprite:
    along, bend = np.cos(_ANGLES), random.uniform(-0.2, 0.2)
    across = np.sign(np.sin(_ANGLES)) * (1 - along**2) * (1 - 0.35 * along)
    outline = np.stack([along, across * random.uniform(0.38, 0.52) + bend * along**2], 1) * 0.97
    from_rib = np.abs(_Y - bend * _X**2)
    veins = np.exp(-from_rib * 55) + 0.5 * np.abs(np.cos(11 * (_X - 1.1 * from_rib))) ** 40
    shade = 0.75 + 0.3 * veins + 0.25 * _Y + data.grass()[:_SPRITE, :_SPRITE] / 255 * 0.2
    colour = ((86, 160, 62), (132, 172, 52), (58, 138, 84))[random.integers(3)]
    return _Sprite(_shaded(shade, colour, random), outline)


# Each class's name, how to make one, and the range of its radius in pixels.
_KINDS: tuple[tuple[str, Callable[[np.random.Generator], _Sprite], tuple[int, int]], ...] = (
    ("starfish", _starfish, (85, 135)),
    ("leaf", _leaf, (80, 130)),
    ("coin", _coin, (42, 66)),
)


def make_demo(folder: Path, count: int = 24) -> LabelSet:
    """Writes the images, and returns the exact outlines of everything in them."""
    folder.mkdir(parents=True, exist_ok=True)
    images = []
    for number in range(1, count + 1):
        pixels, objects = _scene(np.random.default_rng(number))
        name = f"beach-{number:02}.jpg"
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / name, quality=90)
        images.append(LabelledImage(number, name, (WIDTH, HEIGHT), objects))
    return LabelSet(images, [LabelledClass(index, kind[0]) for index, kind in enumerate(_KINDS, 1)])


def _scene(random: np.random.Generator) -> tuple[Floats, list[LabelledObject]]:
    stones = np.rot90(data.gravel(), int(random.integers(4)))
    stones = np.pad(stones, ((0, HEIGHT - len(stones)), (0, WIDTH - len(stones))), "reflect") / 255
    light = cv2.resize(random.uniform(0.8, 1.05, (3, 4)), (WIDTH, HEIGHT), None, 0, 0, 2)
    sand = random.uniform(0.92, 1.04) * np.array([214, 194, 164])
    pixels = (((0.62 + 0.55 * stones) * light)[..., None] * sand).astype(np.float32)

    objects: list[LabelledObject] = []
    taken = shapely.Polygon()
    for _ in range(40):
        kind = len(objects) % len(_KINDS)
        _, make, radii = _KINDS[kind]
        radius, angle = random.uniform(*radii), random.uniform(0, 2 * np.pi)
        centre = random.uniform(0.8 * radius, np.array([WIDTH, HEIGHT]) - 0.8 * radius)
        if len(objects) == 8 or taken.distance(shapely.Point(centre)) < radius + 6:
            continue
        sprite, (cos, sin) = make(random), (np.cos(angle), np.sin(angle))
        turn = radius * np.array([[cos, -sin], [sin, cos]])
        shape = shapely.Polygon(sprite.outline @ turn.T + centre).buffer(0)
        shape = polygons_in(shape & shapely.box(0, 0, WIDTH, HEIGHT))
        placing = np.column_stack([turn * 2 / _SPRITE, centre - turn.sum(1)])
        colours = cv2.warpAffine(sprite.colours.astype(np.float32), placing, (WIDTH, HEIGHT))
        _paste(pixels, colours, shape)
        taken |= shape
        objects.append(LabelledObject(kind + 1, from_shape(polygons_in(shape.simplify(0.6)))))
    return pixels, objects


def _paste(pixels: Floats, colours: np.ndarray, shape: shapely.MultiPolygon) -> None:
    """With a soft shadow, in place."""
    left, top, right, bottom = (int(side) for side in shape.bounds)
    near = np.s_[max(top - 30, 0) : bottom + 30, max(left - 30, 0) : right + 30]
    mask = to_mask(from_shape(shape), WIDTH, HEIGHT)[near].astype(np.float32)
    shadow = cv2.warpAffine(mask, np.array([[1.0, 0, 5], [0, 1, 7]]), mask.shape[::-1])
    pixels[near] *= 1 - 0.5 * cv2.GaussianBlur(shadow, (0, 0), 6)[..., None]
    pixels[near] += cv2.GaussianBlur(mask, (0, 0), 0.7)[..., None] * (colours[near] - pixels[near])
