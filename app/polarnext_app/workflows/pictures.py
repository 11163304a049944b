"""Small pictures for lists: an image's thumbnail, and an object cropped with its outline."""

import io
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from PIL import Image, ImageOps

from polarnext.decoding import Decoding
from polarnext.errors import UserError
from polarnext.geometry.outlines import points_of
from polarnext.images import Pixels, read_image
from polarnext_datasets.store.annotations import annotation_by_id
from polarnext_datasets.store.decoding import decoding_of
from polarnext_datasets.store.images import file_of, image_by_id, size_of
from polarnext_datasets.store.project import Project

THUMBNAIL_SIZE, OBJECT_SIDE = (96, 72), 192
_MARGIN = 1.25


def thumbnail(file: Path, decoding: Decoding) -> bytes:
    picture = Image.fromarray(read_image(file, max(THUMBNAIL_SIZE), decoding))
    return _jpeg(ImageOps.fit(picture, THUMBNAIL_SIZE))


def object_picture(project: Project, image_id: int, annotation_id: str) -> bytes:
    image = image_by_id(project, image_id)
    if (annotation := annotation_by_id(project, image_id, annotation_id)) is None:
        raise UserError(f"{image.path} has no annotation {annotation_id}.")
    rings = [points_of(ring) for part in annotation.outline for ring in part]
    low, high = np.concatenate(rings).min(0), np.concatenate(rings).max(0)
    side = max((high - low).max() * _MARGIN, 16)
    corner = (low + high - side) / 2
    pixels = _decoded(
        file_of(project, image), decoding_of(project), size_of(project, image), image.revision
    )
    window = Image.fromarray(pixels).crop((*corner, *(corner + side)))
    picture = np.array(window.resize((OBJECT_SIDE, OBJECT_SIDE), reducing_gap=2))
    lines = [np.rint((ring - corner) * OBJECT_SIDE / side).astype(np.int32) for ring in rings]
    for colour, width in (((0, 0, 0), 2), ((255, 255, 255), 1)):
        cv2.polylines(picture, lines, True, colour, width, cv2.LINE_AA)
    return _jpeg(Image.fromarray(picture))


@lru_cache(maxsize=2)
def _decoded(file: Path, decoding: Decoding, _size: tuple[int, int], _revision: int) -> Pixels:
    """A grid asks for one image's objects in a row. Replacing a file raises its revision."""
    return read_image(file, None, decoding)


def _jpeg(picture: Image.Image) -> bytes:
    picture.save(content := io.BytesIO(), "jpeg", quality=85)
    return content.getvalue()
