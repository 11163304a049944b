"""A whole image as one vector, to tell similar images from different ones."""

from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch.nn import functional

from polarnext.images import read_image
from polarnext.networks.encoders import frozen_encoder, normalised_batch

_SIDE, _CELLS = 160, 2
# Stored vectors are filed under this, so it changes with the way they are computed.
EMBEDDING_NAME = f"dinov2-{_SIDE}-{_CELLS}"


def embed_image(path: Path) -> NDArray[np.float32]:
    """DINOv2's mean over each quarter of the image, so that layout counts too. Of length 1."""
    pixels = cv2.resize(read_image(path, _SIDE), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    encoder = frozen_encoder()
    batch = normalised_batch([np.asarray(pixels, np.uint8)]).to(next(encoder.parameters()).device)
    # Not around the encoder's first use: built in this mode, it could take no checkpoint.
    with torch.inference_mode():
        quarters = functional.adaptive_avg_pool2d(encoder(batch)[-1].float(), _CELLS)
    return functional.normalize(quarters.flatten(), dim=0).cpu().numpy()
