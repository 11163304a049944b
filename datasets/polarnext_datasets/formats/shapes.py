"""Shapes as label files give them. Each ValueError completes "Skipped annotations because"."""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field, TypeAdapter, ValidationError

from polarnext.geometry.outlines import encloses_area, points_of
from polarnext.records import LARGEST_COORDINATE, MOST_VERTICES, Coordinate, Outline, Ring

NO_AREA = "they are points, lines or shapes of an unknown kind"
ROUNDED = "Turned circles and ellipses into polygons"

_COORDINATES = TypeAdapter(Annotated[list[Coordinate], Field(fail_fast=True)])
# How far, in pixels, the polygon that stands for an ellipse may fall inside it.
_ELLIPSE_ERROR = 0.1


def checked_ring(values: Any) -> Ring:
    """Pairs of numbers within the limits. They need not enclose anything."""
    if isinstance(values, list) and len(values) > 2 * MOST_VERTICES:
        raise ValueError(f"a polygon has more than {MOST_VERTICES:,} vertices")
    try:
        ring = _COORDINATES.validate_python(values)
    except ValidationError:
        raise ValueError(f"a coordinate is no number within ±{LARGEST_COORDINATE:,}") from None
    if len(ring) % 2:
        raise ValueError("a polygon has an x without a y")
    return ring


def checked_outline(outline: Outline) -> Outline:
    return [[checked_ring(ring) for ring in part] for part in outline]


def polygon_ring(values: Any) -> Ring:
    if not encloses_area(ring := checked_ring(values)):
        raise ValueError("they enclose no area")
    return ring


def box_outline(box: Any) -> Outline:
    """From left, top, width and height."""
    if len(numbers := checked_ring(box)) != 4:
        raise ValueError("their box is not four numbers")
    left, top, width, height = numbers
    right, bottom = left + width, top + height
    return [[polygon_ring([left, top, right, top, right, bottom, left, bottom])]]


def ellipse_outline(centre: Any, radii: Any, radians: Any = 0) -> Outline:
    x, y, across, down, turn, _ = checked_ring([*centre, *radii, radians, 0])
    # A chord of angle a falls r * a² / 8 inside its circle.
    count = math.ceil(math.pi * math.sqrt(max(abs(across), abs(down)) / (2 * _ELLIPSE_ERROR)))
    angles = np.linspace(0, 2 * math.pi, max(count, 16), endpoint=False)
    points = (across * np.cos(angles) + 1j * down * np.sin(angles)) * np.exp(1j * turn)
    ring = np.column_stack([points.real + x, points.imag + y]).round(2)
    return [[polygon_ring(ring.ravel().tolist())]]


def in_pixels(outline: Outline, size: tuple[int, int]) -> Outline:
    """From shares of the width and height, to a ten-thousandth of a pixel."""
    return [
        [(points_of(ring) * size).round(4).ravel().tolist() for ring in part] for part in outline
    ]
