"""The one decoder behind the page, the model, exports and FiftyOne."""

import io
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from polarnext.errors import UserError

Pixels = NDArray[np.uint8]

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff")
MOST_PIXELS = 170_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "TIFF")
# Pillow calls a JPEG with a second picture in it, as phones write them, "MPO".
_JPEG_FORMATS = ("JPEG", "MPO")
_QUARTER_TURNS = (5, 6, 7, 8)

# MOST_PIXELS is the limit; Pillow would warn at half of it.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def find_images(folder: Path) -> list[str]:
    """Sorted paths relative to `folder`, with forward slashes. Hidden names are passed over."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    found: list[str] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        found += (prefix + name for name in names if is_image_name(name))
    return sorted(found)


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES) and not name.startswith(".")


def image_size(path: Path) -> tuple[int, int]:
    """The upright width and height, from the file's header."""
    with _opened(path) as image:
        # Pillow reports a TIFF's size already turned.
        turned = image.format != "TIFF" and _orientation(image) in _QUARTER_TURNS
        return (image.height, image.width) if turned else image.size


def read_image(path: Path, shortest_side: int | None = None) -> Pixels:
    """Upright 8-bit RGB, (height, width, 3).

    With `shortest_side`, a JPEG may come smaller, though never below it, which decodes faster.
    """
    with _opened(path) as image:
        if shortest_side:
            image.draft(None, (shortest_side, shortest_side))
        ImageOps.exif_transpose(image, in_place=True)
        return np.array(_as_rgb(image))


def displayable_copy(path: Path) -> tuple[bytes, str] | None:
    """The image's content and format name for a browser, or None if the file itself will do."""
    with _opened(path) as image:
        is_jpeg = image.format in _JPEG_FORMATS
        plain = image.mode in ("RGB", "L") and not image.has_transparency_data
        if plain and image.format != "TIFF" and _orientation(image) == 1:
            return None
    kind, content = "jpeg" if is_jpeg else "png", io.BytesIO()
    Image.fromarray(read_image(path)).save(content, kind, quality=95, compress_level=1)
    return content.getvalue(), kind


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    too_large = UserError(f"{path} has more than {MOST_PIXELS // 10**6} million pixels.")
    try:
        with Image.open(path, formats=_FORMATS) as image:
            if image.width * image.height > MOST_PIXELS:
                raise too_large
            if image.format == "TIFF" and getattr(image, "is_animated", False):
                raise UserError(f"{path} has several pages; save each as a file of its own.")
            yield image
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise UserError(f"{path} is not a JPEG, PNG, WebP, BMP or TIFF image.") from None
    except (OSError, SyntaxError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise UserError(f"Cannot read the image {path}: {reason}.") from error


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _as_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):
        # Pillow would clip at 255. Percentiles cope with 12-bit data and with hot pixels.
        deep = np.nan_to_num(np.asarray(image, np.float32))
        low, high = np.percentile(deep, (0.05, 99.95))
        if high == low:
            low, high = deep.min(), deep.max()
        scaled = np.clip((deep - low) / ((high - low) or 1), 0, 1)
        image = Image.fromarray(np.rint(scaled * 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
