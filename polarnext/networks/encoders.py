"""Pretrained networks that turn pixels into feature maps."""

import functools
import logging
from collections.abc import Sequence
from typing import Any, Self

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from polarnext.geometry.views import Span, spans
from polarnext.images import Pixels
from polarnext.networks.pretrained import attention, fetched
from polarnext.networks.pyramid import doubled

# Inputs are padded to a multiple of this, so that all maps line up.
COARSEST_ENCODER_STRIDE = 32
MEAN_COLOUR = (123.675, 116.28, 103.53)
_MEAN = torch.tensor(MEAN_COLOUR)[:, None, None]
_DEVIATION = torch.tensor([0.229, 0.224, 0.225])[:, None, None] * 255
DINO, RESNET_18 = "facebook/dinov2-small", "resnet18.a1_in1k"
MOBILE = "mobilenetv4_conv_small.e2400_r224_in1k"
_DINO_PATCH = 14
# The last layer says what a thing is, and the middle ones where it ends.
_DINO_LAYERS, LAYER_CHANNELS = (6, 9, 12), 384
# In patches. Attention over a whole large image would cost the square of its area.
_ATTENTION_SIDE, _ATTENTION_OVERLAP = 40, 4
# Names what the cached maps came from.
FROZEN_ENCODER = f"resnet18 {DINO} {_DINO_LAYERS} {_ATTENTION_SIDE}"


def normalised_batch(images: Sequence[Pixels]) -> Tensor:
    """(images, 3, height, width), padded right and below with the mean colour."""
    height, width = (max(image.shape[axis] for image in images) for axis in (0, 1))
    padded = (side + -side % COARSEST_ENCODER_STRIDE for side in (height, width))
    batch = torch.zeros(len(images), *padded, 3).permute(0, 3, 1, 2)
    for slot, image in zip(batch, images, strict=True):
        slot[:, : image.shape[0], : image.shape[1]] = normalised(torch.from_numpy(image))
    return batch


def normalised(image: Tensor) -> Tensor:
    """From bytes, (height, width, 3), to ImageNet's range, (3, height, width)."""
    return (image.float().permute(2, 0, 1) - _MEAN) / _DEVIATION


def unit_range(images: Tensor) -> Tensor:
    """A normalised batch with values from 0 to 1 instead."""
    return (images * _DEVIATION.to(images) + _MEAN.to(images)) / 255


class ResNetEncoder(nn.Module):
    """The paper's backbone: its stem, first stage and all BatchNorm statistics stay fixed."""

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        self.resnet = _stages(f"{name}.a1_in1k", (2, 3, 4), pretrained)
        self.channels = self.resnet.feature_info.channels()
        for name in ("conv1", "bn1", "layer1"):
            self.resnet.get_submodule(name).requires_grad_(False)
        self.resnet.eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Maps at strides 8, 16 and 32."""
        return self.resnet(images)


class MobileEncoder(nn.Module):
    """A MobileNetV4, which is trained with the rest."""

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.mobile = _stages(MOBILE, (1, 2, 3, 4), pretrained)
        # Its last layer only widens the map for ImageNet's classifier.
        self.mobile.blocks[-1] = nn.Identity()
        self.channels = (3, 32, 64, 96 + 128)

    def forward(self, images: Tensor) -> list[Tensor]:
        """The pixels themselves, then maps at strides 4, 8 and 16."""
        at_4, at_8, at_16, at_32 = self.mobile(images)
        return [images, at_4, at_8, torch.cat([at_16, doubled(at_32)], 1)]


class FrozenEncoder(nn.Module):
    """DINOv2 for meaning, and the first two stages of a ResNet-18 for edges. Never trained."""

    channels = (3, 64, 128, LAYER_CHANNELS * len(_DINO_LAYERS))
    strides = (1, 4, 8, 16)

    def __init__(self) -> None:
        # transformers takes seconds to import, and only this encoder needs it.
        from transformers import AttentionInterface, Dinov2Model, utils  # noqa: PLC0415

        super().__init__()
        utils.logging.disable_progress_bar()
        self.edges = _stages(RESNET_18, (1, 2), pretrained=True)
        AttentionInterface.register("by_head", attention)
        self.meaning = fetched(
            DINO, lambda: Dinov2Model.from_pretrained(DINO, attn_implementation="by_head")
        )
        self.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, images: Tensor) -> list[Tensor]:
        """The pixels themselves, then maps at strides 4, 8 and 16."""
        images = images.to(self.meaning.dtype)
        rows, columns = (int(side) // 16 for side in images.shape[2:])
        size = (rows * _DINO_PATCH, columns * _DINO_PATCH)
        patches = functional.interpolate(images.float(), size, mode="bilinear").to(images.dtype)

        def own_tokens(down: Span, across: Span) -> Tensor:
            seen = patches[..., down.seen(_DINO_PATCH), across.seen(_DINO_PATCH)]
            return self._tokens(seen)[:, down.own_within_seen, across.own_within_seen]

        downs, acrosses = (
            spans(side, _ATTENTION_SIDE, _ATTENTION_OVERLAP) for side in (rows, columns)
        )
        strips = [torch.cat([own_tokens(down, across) for across in acrosses], 2) for down in downs]
        return [images, *self.edges(images), torch.cat(strips, 1).permute(0, 3, 1, 2)]

    def _tokens(self, patches: Tensor) -> Tensor:
        """(images, rows, columns, channels)"""
        states = self.meaning(patches, output_hidden_states=True).hidden_states
        tokens = torch.cat([self.meaning.layernorm(states[layer]) for layer in _DINO_LAYERS], 2)
        return tokens[:, 1:].unflatten(1, (patches.shape[2] // _DINO_PATCH, -1))


@functools.cache
def frozen_encoder() -> FrozenEncoder:
    """One for the whole process, so that a new checkpoint loads in a moment."""
    return FrozenEncoder()


def _stages(name: str, stages: tuple[int, ...], pretrained: bool) -> Any:
    # timm would warn of the classifier's weights, which are not needed.
    logging.getLogger("timm").setLevel(logging.ERROR)
    options: dict[str, Any] = {"features_only": True, "out_indices": stages}
    return fetched(f"timm/{name}", lambda: timm.create_model(name, pretrained, **options))
