"""A whole image as one vector, to tell similar images from different ones."""

from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from polarnext.images import read_image
from polarnext.networks.encoders import LAYER_CHANNELS, frozen_encoder, normalised_batch

_SIDE, _CELLS = 160, 2
# Stored vectors are filed under this, so it changes with the way they are computed.
EMBEDDING_NAME = f"dinov2-{_SIDE}-{_CELLS}"


class Embedder:
    def __init__(self) -> None:
        self._encoder = frozen_encoder()

    @torch.inference_mode()
    def embed(self, path: Path) -> NDArray[np.float32]:
        """DINOv2's mean over each quarter of the image, so that layout counts too. Of length 1."""
        pixels = cv2.resize(read_image(path, _SIDE), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
        device = next(self._encoder.parameters()).device
        meaning = self._encoder(normalised_batch([np.asarray(pixels, np.uint8)]).to(device))[-1]
        quarters = functional.adaptive_avg_pool2d(meaning[:, -LAYER_CHANNELS:].float(), _CELLS)
        return functional.normalize(quarters.flatten(), dim=0).cpu().numpy()
