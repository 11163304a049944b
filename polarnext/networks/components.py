"""The multi-component strategy: in an object's box, find each visible piece and outline it."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from polarnext.networks.polar_head import ray_tips
from polarnext.networks.pyramid import conv_block
from polarnext.networks.windows import cut_windows, widened
from polarnext.recipes import Recipe

GRID_SIDE = 16
_WIDTH, _DEPTH, _GROUPS = 64, 4, 8
_MARGIN_SHARE, _MARGIN_PIXELS = 0.1, 2
_LEAST_HEAT = 0.25


@dataclass(frozen=True)
class Pieces:
    # Top-left and bottom-right corners in input pixels, (objects, 2, 2).
    windows: Tensor
    # Whether a piece has its centre in a cell, (objects, GRID_SIDE, GRID_SIDE).
    heat_logits: Tensor
    # That piece's rays, measured in cells, (objects, GRID_SIDE, GRID_SIDE, rays).
    rays: Tensor

    def peaks(self) -> Tensor:
        """Where the pieces have their centres, like `heat_logits`."""
        heat = self.heat_logits.sigmoid()
        return (heat == functional.max_pool2d(heat[:, None], 3, 1, 1)[:, 0]) & (heat > _LEAST_HEAT)

    def polygons(self) -> tuple[Tensor, Tensor]:
        """Each piece's object, (pieces,), and its polygon in input pixels, (pieces, rays, 2)."""
        owners, rows, columns = self.peaks().nonzero().unbind(1)
        in_cells = ray_tips(
            torch.stack([columns, rows], 1).float() + 0.5, self.rays[owners, rows, columns]
        )
        low, high = self.windows[owners, :1], self.windows[owners, 1:]
        return owners, low + in_cells / GRID_SIDE * (high - low)


class ComponentHead(nn.Module):
    """It knows no classes."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self._stride = recipe.strides[0]
        widths = [recipe.channels, *[_WIDTH] * (_DEPTH - 1)]
        self.layers = nn.Sequential(
            *(conv_block(inputs, _WIDTH, groups=_GROUPS) for inputs in widths)
        )
        self.heat_and_rays = nn.Conv2d(_WIDTH, 1 + recipe.rays, 3, padding=1)
        nn.init.normal_(self.heat_and_rays.weight, std=0.01)
        bias = nn.init.constant_(self.get_parameter("heat_and_rays.bias"), math.log(GRID_SIDE / 4))
        nn.init.constant_(bias[:1], -math.log(99))

    def forward(self, detail: list[Tensor], images: Tensor, boxes: Tensor) -> Pieces:
        """`images` says which image of the batch each box lies in, in ascending order."""
        windows = widened(boxes, _MARGIN_SHARE, _MARGIN_PIXELS)
        features = cut_windows(detail[0], self._stride, images, windows, GRID_SIDE)
        outputs = self.heat_and_rays(self.layers(features)).permute(0, 2, 3, 1).float()
        return Pieces(windows, outputs[..., 0], outputs[..., 1:].clamp(-4, 4).exp())
