"""Instance masks: one PNG an image, in which each value or colour but black is one object."""

import io
import re
from pathlib import PurePosixPath
from typing import Any, BinaryIO

import numpy as np
import skimage
from numpy.typing import NDArray
from PIL import Image

from polarnext.geometry.masks import trace_mask
from polarnext.images import MOST_PIXELS
from polarnext.records import Outline
from polarnext.reporting import Notes
from polarnext_datasets.formats.labels import (
    UNNAMED_CLASS,
    ClassNumbers,
    LabelledImage,
    LabelledObject,
    LabelSet,
)
from polarnext_datasets.formats.shapes import checked_outline
from polarnext_datasets.formats.sources import Source

MOST_OBJECTS = 65_535
_ENDING = re.compile(r"[-_. ](masks?|labels?|instances?|seg)$", re.IGNORECASE)
_FOLDER = re.compile("mask|label|instance|segmentationobject", re.IGNORECASE)
# In a palette, as in Pascal VOC, it marks borders that belong to nothing.
_VOID = 255


def read_masks(source: Source, notes: Notes) -> LabelSet:
    """Where some PNGs are named as masks, by folder or ending, the others are images."""
    paths = [PurePosixPath(name) for name in source.ending_in(".png")]
    marked = [path for path in paths if _ENDING.search(path.stem)]
    paths = marked or [path for path in paths if _FOLDER.search(str(path.parent))] or paths
    classes, images = ClassNumbers(), []
    for path in paths:
        try:
            values, has_palette = mask_values(io.BytesIO(source.read(name := str(path))))
            outlines = _outlines(values, has_palette, name, notes)
        except ValueError as error:
            notes.add(f"Skipped files because {error}", path)
            continue
        objects = [LabelledObject(classes.of(UNNAMED_CLASS), outline) for outline in outlines]
        size, stem = (values.shape[1], values.shape[0]), _ENDING.sub("", path.stem)
        place = source.place_of(name)
        images.append(LabelledImage(None, stem, size, objects, label_file=place, by_stem=True))
    return classes.label_set(images)


def mask_values(content: BinaryIO) -> tuple[NDArray[Any], bool]:
    """One number a pixel, 0 where it is black or transparent; and whether they index a palette."""
    try:
        with Image.open(content, formats=["PNG"]) as image:
            if image.width * image.height > MOST_PIXELS:
                raise Image.DecompressionBombError
            # Pillow would drop the low byte, which is where small numbers are.
            if str(image.tile[0].args) in ("RGB;16B", "RGBA;16B", "LA;16B"):
                raise NotImplementedError
            if len(image.getbands()) == 1:
                return np.asarray(image), image.mode == "P"
            red, green, blue, alpha = np.asarray(image.convert("RGBA")).transpose(2, 0, 1)
    except Image.DecompressionBombError:
        raise ValueError(f"a mask has more than {MOST_PIXELS:,} pixels") from None
    except NotImplementedError:
        raise ValueError("a 16-bit mask has several channels") from None
    except Exception:  # Decoders fail on damaged files in every way there is.
        raise ValueError("a mask is no whole PNG") from None
    return (red.astype(np.int32) << 16 | green.astype(np.int32) << 8 | blue) * (alpha > 0), False


def _outlines(values: NDArray[Any], has_palette: bool, name: str, notes: Notes) -> list[Outline]:
    kinds = set(np.unique(values).tolist()) - {0}
    if kinds in ({255}, {0xFFFF}, {0xFFFFFF}) or (kinds and values.dtype == bool):
        notes.add("Took each connected region of a black-and-white mask for an object", name)
        numbers = skimage.measure.label(values > 0)
    else:
        if has_palette and _VOID in kinds:
            notes.add(f"Left out pixels of palette index {_VOID}, which marks borders", name)
            values = np.where(values == _VOID, 0, values)
        _check_flat(values, len(kinds))
        numbers = np.searchsorted([0, *sorted(kinds)], values)
    if numbers.max() > MOST_OBJECTS:
        raise ValueError(f"a mask has more than {MOST_OBJECTS:,} objects")
    return [
        checked_outline(trace_mask(region.image.astype(np.uint8), region.bbox[1], region.bbox[0]))
        for region in skimage.measure.regionprops(numbers)
    ]


def _check_flat(values: NDArray[Any], kinds: int) -> None:
    """Objects are flat areas. In a photo or along smoothed edges, most values form none."""
    corner = values[1:, 1:]
    flat = (corner == values[:-1, 1:]) & (corner == values[1:, :-1]) & (corner == values[:-1, :-1])
    if kinds > 16 and (len(np.unique(corner[flat])) < kinds / 2 or flat.mean() < 0.25):
        raise ValueError("they look like photos or smoothed masks")
