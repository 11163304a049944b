"""How deep images and TIFFs with several layers become 8-bit colour."""

from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from polarnext.records import Record

# Percentiles cope with 12-bit data in a 16-bit file, and with hot pixels.
_DARKEST, _BRIGHTEST = 0.05, 99.95


class Decoding(Record):
    """A project's setting. It has no effect on ordinary 8-bit images."""

    # The values shown as black and as white. Without them, each image has its own.
    levels: tuple[float, float] | None = None
    # Of a TIFF's pages or channels, counted from 1: one, or else those shown as red, green, blue.
    layers: Annotated[tuple[Annotated[int, Field(ge=1)], ...], Field(max_length=3)] = ()

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        if self.levels and self.levels[0] >= self.levels[1]:
            raise ValueError("black must be below white")
        return self


DEFAULT_DECODING = Decoding()


def to_eight_bits(values: NDArray[Any], levels: tuple[float, float] | None) -> NDArray[np.uint8]:
    """Scales all of `values` alike. NaN becomes black."""
    if values.dtype == np.uint8:
        return values
    deep = values.astype(np.float32)
    low, high = levels or _own_levels(deep[np.isfinite(deep)])
    scaled = (np.clip(deep, low, high) / 2 - low / 2) / ((high / 2 - low / 2) or 1)
    return np.rint(np.nan_to_num(scaled) * 255).astype(np.uint8)


def _own_levels(values: NDArray[np.float32]) -> tuple[float, float]:
    if not values.size:
        return 0, 1
    low, high = np.percentile(values, (_DARKEST, _BRIGHTEST), method="nearest")
    return (float(low), float(high)) if low < high else (float(values.min()), float(values.max()))
