"""An image file, as networks look at it: whole, or a window at a time."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self

from polarnext.decoding import DEFAULT_DECODING, Decoding
from polarnext.geometry.views import View, Window
from polarnext.images import Pixels, image_size, read_image


@dataclass(frozen=True)
class Picture:
    """Equal ones have equal pixels, so a picture is a good key for a cache."""

    path: Path
    decoding: Decoding
    # Width and height.
    size: tuple[int, int]
    modified_ns: int

    @classmethod
    def of(cls, path: Path, decoding: Decoding = DEFAULT_DECODING) -> Self:
        return cls(path, decoding, image_size(path), path.stat().st_mtime_ns)

    @property
    def whole(self) -> Window:
        return (0, 0, *self.size)

    def render(self, view: View) -> Pixels:
        if view.window != self.whole:
            return view.render(view.cut(_in_full(self)))
        return view.render(read_image(self.path, max(view.width, view.height), self.decoding))


@lru_cache(maxsize=1)
def _in_full(picture: Picture) -> Pixels:
    return read_image(picture.path, None, picture.decoding)
