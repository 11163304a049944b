"""Checkpoints in from the authors' format, and out to ONNX."""

from pathlib import Path

import cv2
import numpy as np
from skimage import data

from polarnext.checkpoints import save_checkpoint
from polarnext.errors import UserError
from polarnext.files import check_destination, write_atomically
from polarnext.geometry.views import View
from polarnext.images import Pixels, read_image
from polarnext.inference.portable import onnx_graph
from polarnext.inference.tiling import TILE_SIDE
from polarnext.networks.encoders import COARSEST_ENCODER_STRIDE, MEAN_COLOUR, FrozenEncoder
from polarnext.networks.model import load_network
from polarnext.networks.released import read_released
from polarnext.recipes import Recipe
from polarnext.reporting import counted

_LARGEST_SIDE = 4096


def from_released(source: Path, out: Path) -> list[str]:
    check_destination(out, ".safetensors")
    card, weights = read_released(source)
    save_checkpoint(out, card, weights)
    return [
        f"Wrote {card.recipe.name} with {counted(len(card.classes), 'class', 'classes')} to {out}."
    ]


def to_onnx(
    checkpoint: Path, out: Path, size: tuple[int, int] | None = None, image: Path | None = None
) -> list[str]:
    """`size` is the input's width and height. The graph is checked on `image`, or on a photo."""
    check_destination(out, ".onnx")
    if size and any(
        side % COARSEST_ENCODER_STRIDE or not 0 < side <= _LARGEST_SIDE for side in size
    ):
        raise UserError(f"Width and height must be multiples of 32, up to {_LARGEST_SIDE:,}.")
    card, model = load_network(checkpoint)
    if model.frozen:
        # The one that the process shares may be in bfloat16, or on a GPU.
        model.encoder = FrozenEncoder()
    size = size or _usual_size(card.recipe)
    pixels = read_image(image, None, card.decoding) if image else data.astronaut()
    content, count = onnx_graph(model, card, _fitted(pixels, size, card.recipe))
    write_atomically(out, content)
    checked_on = image or "a sample photo"
    return [
        "Wrote {}, for inputs of {}x{}.".format(out, *size),
        f"Its outlines match torch's for {counted(count, 'object')} in {checked_on}.",
        *(["SAM's polish is not part of it."] if card.polish else []),
    ]


def _usual_size(recipe: Recipe) -> tuple[int, int]:
    sides = [min(side, TILE_SIDE) for side in (recipe.long_side, recipe.short_side)]
    width, height = (side + -side % COARSEST_ENCODER_STRIDE for side in sides)
    return width, height


def _fitted(pixels: Pixels, size: tuple[int, int], recipe: Recipe) -> Pixels:
    """At the model's scale, cut or padded right and below."""
    own = pixels.shape[1], pixels.shape[0]
    scaled = View.of_whole(*own, recipe.scale_for(*own)).render(pixels)[: size[1], : size[0]]
    below, right = size[1] - scaled.shape[0], size[0] - scaled.shape[1]
    padded = cv2.copyMakeBorder(scaled, 0, below, 0, right, cv2.BORDER_CONSTANT, value=MEAN_COLOUR)
    return np.asarray(padded, np.uint8)
