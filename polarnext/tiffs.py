"""TIFFs. A layer is a grey or colour page, or one channel of a page that has others."""

import logging
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage

from polarnext.decoding import Decoding, to_eight_bits
from polarnext.errors import UserError

_GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
_COLOURS: dict[int, int] = {
    **dict.fromkeys((*_GREY, PHOTOMETRIC.PALETTE), 1),
    PHOTOMETRIC.SEPARATED: 4,
}
_ALPHA = ((EXTRASAMPLE.ASSOCALPHA,), (EXTRASAMPLE.UNASSALPHA,))
_ORIENTATION_TAG = 274
_MOST_SAMPLES = 2**31

# A damaged file gets one message of ours, not a line for each of its tags.
logging.getLogger("tifffile").setLevel(logging.CRITICAL)


class Tiff:
    def __init__(self, path: Path, file: TiffFile) -> None:
        self._path, self._file = path, file
        first = file.pages.first
        self.stored_size = (int(first.imagewidth), int(first.imagelength))
        self.orientation = int(first.tags.valueof(_ORIENTATION_TAG, 1))

    def layers(self) -> list[tuple[TiffPage, int | None]]:
        """Each one's page, and its channel unless it is the whole page."""
        # Reduced pages are thumbnails, or the upper levels of a pyramid.
        first, *others = (page.aspage() for page in self._file.pages)
        pages = [first, *(page for page in others if not page.is_reduced and not page.is_mask)]
        if (self._file.imagej_metadata or {}).get("images", 1) > len(pages):
            raise ValueError("it lists only some of its pages")
        if any(page.size > _MOST_SAMPLES for page in pages):
            raise ValueError("a page has too many channels for its size")
        return [
            (page, channel)
            for page in pages
            for channel in (
                [None] if _is_picture(page) else range(page.samplesperpixel * page.imagedepth)
            )
        ]

    def read(self, decoding: Decoding) -> Image.Image:
        """The chosen layers, in 8 bits and not yet turned upright."""
        layers = self.layers()
        numbers = decoding.layers if len(layers) > 1 else (1,)
        if not numbers or max(numbers) > len(layers):
            raise UserError(
                f"{self._path} has {len(layers)} pages or channels; choose among them with "
                '"Pages and levels" in the editor, or with `polarnext pixels FOLDER --layers N`.'
            )
        pictures = [_picture(*layers[number - 1], decoding.levels) for number in numbers]
        if any(picture.size != self.stored_size for picture in pictures):
            raise ValueError("the chosen page differs in size from the first")
        if len(pictures) == 1:
            return pictures[0]
        bands = [*(picture.convert("L") for picture in pictures), Image.new("L", self.stored_size)]
        return Image.merge("RGB", bands[:3])


def _is_picture(page: TiffPage) -> bool:
    extra = 0 if page.extrasamples in _ALPHA else len(page.extrasamples)
    colours = page.samplesperpixel - len(page.extrasamples)
    return page.imagedepth == 1 and not extra and colours == _COLOURS.get(page.photometric, 3)


def _picture(
    page: TiffPage, channel: int | None, levels: tuple[float, float] | None
) -> Image.Image:
    planes = page.asarray(squeeze=False)
    # From (separate samples, depth, height, width, interleaved samples).
    values = np.moveaxis(planes, (2, 3), (0, 1)).reshape(*planes.shape[2:4], -1)
    if channel is not None:
        return Image.fromarray(to_eight_bits(values[..., channel], levels))
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None:
        # Some writers fill the 16-bit table with 8-bit colours.
        table = page.colormap >> (8 if page.colormap.max() > 255 else 0)
        return Image.fromarray(table.T.astype(np.uint8)[values[..., 0].astype(np.intp)])
    alpha = values[..., -1] if page.extrasamples else None
    picture = _coloured(page, values[..., :-1] if page.extrasamples else values, levels)
    if alpha is not None:
        picture = picture.convert("RGB")
        opaque = 1 if alpha.dtype.kind == "f" else 2**page.bitspersample - 1
        picture.putalpha(Image.fromarray(to_eight_bits(alpha, (0, opaque))))
        if page.extrasamples == (EXTRASAMPLE.ASSOCALPHA,):
            picture = Image.frombytes("RGBa", picture.size, picture.tobytes()).convert("RGBA")
    return picture


def _coloured(
    page: TiffPage, values: NDArray[Any], levels: tuple[float, float] | None
) -> Image.Image:
    if page.bitspersample < 8:
        values, levels = values.astype(np.uint16), (0, 2**page.bitspersample - 1)
    pixels = to_eight_bits(values, levels)
    if page.photometric in _GREY:
        inverted = page.photometric == PHOTOMETRIC.MINISWHITE
        return Image.fromarray(255 - pixels[..., 0] if inverted else pixels[..., 0])
    # tifffile hands JPEG-compressed YCbCr over as RGB.
    modes = {
        PHOTOMETRIC.RGB: "RGB",
        PHOTOMETRIC.SEPARATED: "CMYK",
        PHOTOMETRIC.YCBCR: "RGB" if page.compression in (6, 7) else "YCbCr",
    }
    if (mode := modes.get(PHOTOMETRIC(page.photometric))) is None:
        raise ValueError("its colours are neither grey, RGB nor CMYK")
    return Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes())
