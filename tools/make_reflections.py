"""Makes reflections.safetensors: how the frozen encoder's channels change in a reflected image.

    python tools/make_reflections.py DATA

DATA holds the set `coco`, as `images/` and `train.json`. Only its pictures are used.
"""

import sys
from collections import defaultdict
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import functional

from polarnext.images import Pixels, read_image
from polarnext.networks.encoders import LAYER_CHANNELS, frozen_encoder, normalised_batch
from polarnext.reporting import Notes
from polarnext_datasets.formats.coco import load_coco
from polarnext_train.data.reflections import MATRICES, MIRROR, TRANSPOSE, reflected_cells

_IMAGES, _SIDE, _RIDGE = 120, 256, 1e-3


def main(folder: Path) -> None:
    moments: dict[str, Tensor] = defaultdict(lambda: torch.zeros(()))
    for number, image in enumerate(load_coco(folder / "train.json", Notes()).images[:_IMAGES]):
        photo = read_image(folder / "images" / image.file_name)
        square = cv2.resize(photo, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        # Some lie on their side, as transposed ones do.
        pixels = np.rot90(np.asarray(square, np.uint8), int(number % 4 == 3))
        plain = _maps(pixels)
        for reflection in (MIRROR, TRANSPOSE):
            for level, true in enumerate(_maps(reflected_cells(pixels, reflection)), 1):
                moved = reflected_cells(plain[level - 1], reflection)
                name = f"{reflection}.{level}"
                moments[name] = moments[name] + _moments(_by_layer(moved), _by_layer(true))
    save_file({name: _fitted(*sums).half() for name, sums in moments.items()}, MATRICES)


def _maps(pixels: Pixels) -> list[Tensor]:
    _, *maps = frozen_encoder()(normalised_batch([pixels.copy()]))
    return [level[0].permute(1, 2, 0) for level in maps]


def _by_layer(cells: Tensor) -> Tensor:
    """(layers, cells, channels), with a last channel of ones."""
    layers = torch.stack(cells.flatten(0, 1).double().split(LAYER_CHANNELS, 1))
    return functional.pad(layers, (0, 1), value=1)


def _moments(first: Tensor, second: Tensor) -> Tensor:
    """Both ways, since a reflection undoes itself."""
    across = first.mT @ second
    return torch.stack([first.mT @ first + second.mT @ second, across + across.mT])


def _fitted(own: Tensor, across: Tensor) -> Tensor:
    """The best rotation of the whitened channels. Least squares would shrink their spread."""
    count = own[:, -1:, -1:]
    mean = own[:, -1:, :-1] / count
    spread, shared = (sums[:, :-1, :-1] / count - mean.mT * mean for sums in (own, across))
    variances, axes = torch.linalg.eigh(spread)
    deviations = (variances + _RIDGE * variances.mean(1, keepdim=True)).sqrt()[:, None]
    whitening, colouring = axes / deviations @ axes.mT, axes * deviations @ axes.mT
    left, _, right = torch.linalg.svd(whitening @ shared @ whitening)
    mixing = whitening @ left @ right @ colouring
    affine = functional.pad(torch.cat([mixing, mean - mean @ mixing], 1), (0, 1))
    affine[:, -1, -1] = 1
    return affine


if __name__ == "__main__":
    main(Path(sys.argv[1]) / "coco")
