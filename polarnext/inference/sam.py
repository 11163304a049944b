"""SAM 2.1: masks from clicks and boxes, for objects of any kind."""

import functools
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from polarnext.geometry.outlines import Points, points_of
from polarnext.geometry.soft_masks import SoftMask
from polarnext.geometry.views import View, Window
from polarnext.images import Pixels
from polarnext.inference.feature_cache import NO_CACHE, FeatureCache
from polarnext.inference.runtime import Runtime
from polarnext.networks.encoders import normalised_batch
from polarnext.networks.pretrained import attention, fetched
from polarnext.networks.sam_decoder import decode
from polarnext.networks.sam_encoder import SamEncoder
from polarnext.pictures import Picture
from polarnext.records import Point

SAM = "facebook/sam2.1-hiera-tiny"
SIDE, MASK_SIDE = 1024, 256
# How SAM names its prompts.
_OUTSIDE, _INSIDE, _TOP_LEFT, _BOTTOM_RIGHT = range(4)


@dataclass(frozen=True)
class Embedding:
    """A window of an image, stretched to a square and made ready for any number of prompts."""

    window: Window
    # At strides 4, 8 and 16.
    maps: list[Tensor]

    @property
    def corners(self) -> Points:
        left, top, width, height = self.window
        return np.array([[left, top], [left + width, top + height]], float)


@dataclass(frozen=True)
class Prompt:
    # In image pixels, (points, 2), each with one of the labels above.
    points: Points
    labels: Sequence[int]
    # An outline to start from.
    mask: SoftMask | None

    @classmethod
    def of(
        cls,
        inside: Sequence[Point] = (),
        outside: Sequence[Point] = (),
        box: Sequence[float] = (),
        mask: SoftMask | None = None,
    ) -> Self:
        """`box` is left, top, right and bottom."""
        labels = [_TOP_LEFT, _BOTTOM_RIGHT] if box else []
        labels += [_INSIDE] * len(inside) + [_OUTSIDE] * len(outside)
        return cls(np.vstack([points_of(box), points_of(inside), points_of(outside)]), labels, mask)


class Sam:
    def __init__(self) -> None:
        from transformers import AttentionInterface, Sam2Model, logging  # noqa: PLC0415

        # The checkpoint is that of the video model, and transformers would say so at length.
        logging.set_verbosity_error()
        logging.disable_progress_bar()
        AttentionInterface.register("by_head", attention)
        self._runtime = Runtime.best()
        model: Any = fetched(
            SAM, lambda: Sam2Model.from_pretrained(SAM, attn_implementation="by_head")
        )
        self._model = model.requires_grad_(False).eval().to(self._runtime.device)
        self._places = _cells(
            model.get_image_wide_positional_embeddings().to(self._runtime.precision)
        )
        # The prompt encoder stays in float32: bfloat16 would round a click by several pixels.
        for part in (model.vision_encoder, model.mask_decoder):
            part.to(self._runtime.precision)
        self._encoder = SamEncoder(model, SIDE)

    def embed(self, picture: Picture, window: Window, cache: FeatureCache = NO_CACHE) -> Embedding:
        pixels = picture.render(View(window, SIDE, SIDE))
        network = f"{SAM} {self._runtime.precision}"
        return Embedding(window, cache.maps(network, pixels, lambda: self._encode(pixels)))

    @torch.inference_mode()
    def segment(self, embedding: Embedding, prompt: Prompt) -> tuple[SoftMask, float]:
        """The mask and its expected IoU. A lone click is ambiguous."""
        *detailed, coarse = (part.to(self._runtime.device) for part in embedding.maps)
        corners = embedding.corners
        # SAM adds the half pixel from a pixel's index to its centre.
        points = (prompt.points - corners[0]) / (corners[1] - corners[0]) * SIDE - 0.5
        earlier = prompt.mask and prompt.mask.over(corners, MASK_SIDE).logits
        sparse, dense = self._model.prompt_encoder(
            torch.tensor(points, dtype=torch.float32, device=coarse.device)[None, None],
            torch.tensor(prompt.labels, device=coarse.device)[None, None],
            None,
            None if earlier is None else torch.from_numpy(earlier).to(coarse.device)[None, None],
        )
        maps = [_cells(part) for part in (*detailed, coarse + dense.to(coarse.dtype))]
        ambiguous = len(prompt.labels) == 1 and earlier is None
        tokens = sparse[0, 0].to(coarse.dtype)
        logits, quality = decode(self._model.mask_decoder, maps, self._places, tokens, ambiguous)
        return SoftMask(corners, logits.float().contiguous().cpu().numpy()), quality.item()

    @torch.inference_mode()
    def _encode(self, pixels: Pixels) -> list[Tensor]:
        return self._encoder(
            normalised_batch([pixels]).to(self._runtime.device, self._runtime.precision)
        )


_loading, _loaded = threading.Lock(), functools.cache(Sam)


def sam() -> Sam:
    """One for the whole process, whichever thread asks first."""
    with _loading:
        return _loaded()


def _cells(features: Tensor) -> Tensor:
    """(1, channels, rows, columns) as (rows, columns, channels)."""
    return features[0].permute(1, 2, 0).contiguous()
