"""Pretrained networks that turn pixels into feature maps."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeVar

import timm
import torch
from huggingface_hub.errors import HfHubHTTPError
from torch import Tensor, nn
from torch.nn import functional

from polarnext.errors import UserError
from polarnext.images import Pixels

# Inputs are padded to a multiple of this, so that all maps line up.
COARSEST_ENCODER_STRIDE = 32
_MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None] * 255
_DEVIATION = torch.tensor([0.229, 0.224, 0.225])[:, None, None] * 255
_DINO, _DINO_PATCH = "facebook/dinov2-small", 14

Loaded = TypeVar("Loaded")


def normalised_batch(images: Sequence[Pixels]) -> Tensor:
    """(images, 3, height, width), padded right and below with the mean colour."""
    height, width = (max(image.shape[axis] for image in images) for axis in (0, 1))
    padded = (side + -side % COARSEST_ENCODER_STRIDE for side in (height, width))
    batch = torch.zeros(len(images), *padded, 3).permute(0, 3, 1, 2)
    for slot, image in zip(batch, images, strict=True):
        channels = torch.from_numpy(image).permute(2, 0, 1)
        slot[:, : image.shape[0], : image.shape[1]] = (channels - _MEAN) / _DEVIATION
    return batch


class ResNetEncoder(nn.Module):
    """The paper's backbone: its stem, first stage and all BatchNorm statistics stay fixed."""

    channels = (512, 1024, 2048)

    def __init__(self, pretrained: bool) -> None:
        super().__init__()
        self.resnet = _resnet("resnet50.a1_in1k", (2, 3, 4), pretrained)
        for name in ("conv1", "bn1", "layer1"):
            self.resnet.get_submodule(name).requires_grad_(False)
        self.resnet.eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, images: Tensor) -> list[Tensor]:
        """Maps at strides 8, 16 and 32."""
        return self.resnet(images)


class FrozenEncoder(nn.Module):
    """DINOv2 for meaning, and the first two stages of a ResNet-18 for edges. Never trained."""

    channels = (3, 64, 128, 384)
    strides = (1, 4, 8, 16)

    def __init__(self) -> None:
        # transformers takes seconds to import, and only this encoder needs it.
        from transformers import AttentionInterface, Dinov2Model, logging  # noqa: PLC0415

        super().__init__()
        logging.disable_progress_bar()
        self.edges = _resnet("resnet18.a1_in1k", (1, 2), pretrained=True)
        AttentionInterface.register("by_head", _attention)
        self.meaning = _fetched(
            _DINO, lambda: Dinov2Model.from_pretrained(_DINO, attn_implementation="by_head")
        )
        self.requires_grad_(False).eval()

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def forward(self, images: Tensor) -> list[Tensor]:
        """The pixels themselves, then maps at strides 4, 8 and 16."""
        images = images.to(self.meaning.dtype)
        rows, columns = (side // 16 for side in images.shape[2:])
        size = (rows * _DINO_PATCH, columns * _DINO_PATCH)
        patches = functional.interpolate(images.float(), size, mode="bilinear").to(images.dtype)
        tokens = self.meaning(patches).last_hidden_state[:, 1:].to(images.dtype)
        meaning = tokens.unflatten(1, (rows, columns)).permute(0, 3, 1, 2)
        return [images, *self.edges(images), meaning]


@functools.cache
def frozen_encoder() -> FrozenEncoder:
    """One for the whole process, so that a new checkpoint loads in a moment."""
    return FrozenEncoder()


def _attention(
    _: nn.Module, query: Tensor, key: Tensor, value: Tensor, *__: Any, scaling: float, **___: Any
) -> tuple[Tensor, None]:
    """On a processor, one head at a time stays in the cache and beats torch's fused kernel."""
    if query.device.type != "cpu":
        fused = functional.scaled_dot_product_attention(query, key, value, scale=scaling)
        return fused.transpose(1, 2), None
    heads = zip(*(part.flatten(0, 1) for part in (query * scaling, key, value)), strict=True)
    attended = torch.stack([(q @ k.T).softmax(1) @ v for q, k, v in heads])
    return attended.view(query.shape).transpose(1, 2), None


def _resnet(name: str, stages: tuple[int, ...], pretrained: bool) -> nn.Module:
    options: dict[str, Any] = {"features_only": True, "out_indices": stages}
    return _fetched(f"timm/{name}", lambda: timm.create_model(name, pretrained, **options))


def _fetched(name: str, load: Callable[[], Loaded]) -> Loaded:
    try:
        return load()
    except (OSError, HfHubHTTPError) as error:
        raise UserError(
            f"Could not fetch the pretrained model {name} from huggingface.co; "
            "its first use needs a connection."
        ) from error
