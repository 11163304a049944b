"""The one decoder behind the page, the model, exports and FiftyOne."""

import io
import math
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.PngImagePlugin import PngImageFile
from tifffile import TiffFile

from polarnext.decoding import DEFAULT_DECODING, Decoding, to_eight_bits
from polarnext.errors import UserError
from polarnext.tiffs import Tiff

Pixels = NDArray[np.uint8]

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".tif", ".tiff")
MOST_PIXELS, LARGEST_IMAGE_FILE = 170_000_000, 4 * 1024**3
_PILLOW_FORMATS = ("JPEG", "PNG", "WEBP", "BMP")
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
_QUARTER_TURNS = (5, 6, 7, 8)
_SAVING = {
    "jpeg": {"quality": 95, "subsampling": 0},
    "png": {"compress_level": 1},
    "webp": {"lossless": True},
    "tiff": {"compression": "tiff_adobe_deflate"},
}

# MOST_PIXELS is the limit; Pillow would warn at half of it.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


def find_files(folder: Path) -> list[str]:
    """Sorted paths relative to `folder`, with forward slashes. Hidden names are passed over."""
    if not folder.is_dir():
        raise UserError(f"{folder} is not a folder.")
    found: list[str] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not is_hidden(name)]
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        found += (prefix + name for name in names if not is_hidden(name))
    return sorted(found)


def find_images(folder: Path) -> list[str]:
    return [path for path in find_files(folder) if is_image_name(path)]


def is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX"))


def is_image_name(name: str) -> bool:
    return name.lower().endswith(IMAGE_SUFFIXES) and not is_hidden(name)


def image_size(path: Path) -> tuple[int, int]:
    """The upright width and height, from the file's header."""
    with _opened(path) as image:
        width, height = _stored_size(image)
        return (height, width) if _orientation(image) in _QUARTER_TURNS else (width, height)


def layers_and_depth(path: Path) -> tuple[int, bool]:
    """How many pages or channels there are to choose from, and whether they need scaling."""
    with _opened(path) as image:
        if not isinstance(image, Tiff):
            return 1, _is_deep(image)
        layers = image.layers()
        return len(layers), any(page.bitspersample > 8 for page, _ in layers)


def read_image(
    path: Path, shortest_side: int | None = None, decoding: Decoding = DEFAULT_DECODING
) -> Pixels:
    """Upright 8-bit RGB, (height, width, 3). A project's images need its `decoding`.

    With `shortest_side`, a JPEG may come smaller, though never below it, which decodes faster.
    """
    with _opened(path) as image:
        if isinstance(image, Tiff):
            picture = image.read(decoding)
        elif _is_deep(image):
            picture = _read_deep_png(path, decoding)
        else:
            if shortest_side:
                image.draft(None, (shortest_side, shortest_side))
            picture = image
        picture.getexif()[ExifTags.Base.Orientation] = _orientation(image)
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.has_transparency_data:
            white = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(white, picture.convert("RGBA"))
        return np.array(picture.convert("RGB"))


def displayable_copy(path: Path, decoding: Decoding = DEFAULT_DECODING) -> tuple[bytes, str] | None:
    """The image's content and format name for a browser, or None if the file itself will do."""
    if (kind := _format_unless_plain(path)) is None:
        return None
    kind = kind if kind == "jpeg" else "png"
    return _encoded(path, decoding, kind), kind


def plain_copy(path: Path, decoding: Decoding) -> bytes | None:
    """The upright 8-bit image in the file's own format, or None if the file is that already."""
    kind = _format_unless_plain(path)
    return _encoded(path, decoding, kind) if kind else None


def _format_unless_plain(path: Path) -> str | None:
    with _opened(path) as image:
        if isinstance(image, Tiff):
            return "tiff"
        plain = image.mode in ("RGB", "L") and not image.has_transparency_data
        if plain and not _is_deep(image) and _orientation(image) == 1:
            return None
        # Pillow calls a JPEG with a second picture in it, as phones write them, "MPO".
        return "jpeg" if image.format == "MPO" else str(image.format).lower()


def _encoded(path: Path, decoding: Decoding, kind: str) -> bytes:
    options: Any = _SAVING.get(kind, {})
    Image.fromarray(read_image(path, None, decoding)).save(content := io.BytesIO(), kind, **options)
    return content.getvalue()


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image | Tiff]:
    too_large = UserError(f"{path} has more than {MOST_PIXELS // 10**6} million pixels.")
    try:
        with path.open("rb") as file:
            if os.fstat(file.fileno()).st_size > LARGEST_IMAGE_FILE:
                raise UserError(f"{path} is larger than {LARGEST_IMAGE_FILE >> 30} GB.")
            is_tiff = file.peek(4).startswith(_TIFF_STARTS)
            image = (
                Tiff(path, TiffFile(file)) if is_tiff else Image.open(file, "r", _PILLOW_FORMATS)
            )
            if math.prod(_stored_size(image)) > MOST_PIXELS:
                raise too_large
            yield image
    except UserError:
        raise
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise UserError(f"{path} is not a JPEG, PNG, WebP, BMP or TIFF image.") from None
    except Exception as error:  # Decoders fail on damaged files in every way there is.
        reason = getattr(error, "strerror", None) or " ".join(str(error).split())
        raise UserError(f"Cannot read the image {path}: {reason}.") from error


def _stored_size(image: Image.Image | Tiff) -> tuple[int, int]:
    return image.stored_size if isinstance(image, Tiff) else image.size


def _orientation(image: Image.Image | Tiff) -> int:
    if isinstance(image, Tiff):
        return image.orientation
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _is_deep(image: Image.Image) -> bool:
    """Ask before the pixels are loaded, which empties `tile`."""
    return isinstance(image, PngImageFile) and ";16" in str(image.tile[0].args)


def _read_deep_png(path: Path, decoding: Decoding) -> Image.Image:
    """Pillow would keep only the high byte of 16-bit colour, leaving 12-bit data nearly black."""
    # OpenCV would set aside gigabytes for a chunk whose length is damaged.
    with Image.open(path) as image:
        image.verify()
    values = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_UNCHANGED)
    if values is None:
        raise ValueError("it is damaged")
    if values.ndim == 2:
        return Image.fromarray(to_eight_bits(values, decoding.levels))
    colours, alpha = to_eight_bits(values[..., 2::-1], decoding.levels), values[..., 3:] // 256
    return Image.fromarray(np.dstack([colours, alpha.astype(np.uint8)]))
