"""The refiner: a close look at each polygon, which gives a mask that rays could not express."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from polarnext.networks.dense import boxes_around
from polarnext.networks.polar_head import ray_tips
from polarnext.networks.pyramid import DETAIL_CHANNELS, DETAIL_STRIDE, conv_block, doubled
from polarnext.networks.windows import cut_windows, sample_places, widened

MASK_SIDE = 64
# A window is its polygon's box and this much around it: a share of each side, plus input pixels.
_MARGIN_SHARE, _MARGIN_PIXELS = 0.18, 5
_CONTEXT_STRIDE = 16
_WIDTHS = (32, 48, 64)


@dataclass(frozen=True)
class Refined:
    # Top-left and bottom-right corners in input pixels, (polygons, 2, 2).
    windows: Tensor
    # (polygons, MASK_SIDE, MASK_SIDE), positive inside the object.
    mask_logits: Tensor
    # How well each mask is expected to fit its object, (polygons,).
    fit_logits: Tensor


class Refiner(nn.Module):
    """A small U-Net on a window around each polygon. It knows no classes."""

    def __init__(self, context_channels: int) -> None:
        super().__init__()
        fine, middle, coarse = _WIDTHS
        # Two by two pixels in three colours, and the polygon's two maps.
        self.from_pixels = nn.Conv2d(14, fine, 3, padding=1, bias=False)
        self.from_detail = nn.Sequential(
            nn.Conv2d(DETAIL_CHANNELS, fine, 1, bias=False), nn.BatchNorm2d(fine)
        )
        self.to_middle = conv_block(fine, middle, stride=2)
        self.to_coarse = conv_block(middle, coarse, stride=2)
        self.from_context = nn.Conv2d(context_channels, coarse, 1, bias=False)
        self.coarse = nn.ModuleList(conv_block(coarse, coarse) for _ in range(2))
        self.from_coarse = nn.Conv2d(coarse, middle, 1, bias=False)
        self.middle = conv_block(middle, middle)
        self.from_middle = nn.Conv2d(middle, fine, 1, bias=False)
        self.fine = conv_block(fine, fine)
        self.mask = nn.Conv2d(fine, 4, 1)
        self.fit = nn.Linear(coarse + middle, 1)

    def forward(
        self,
        detail: list[Tensor],
        images: Tensor,
        starts: Tensor,
        rays: Tensor,
    ) -> Refined:
        """`images` says which image of the batch each polygon lies in, in ascending order."""
        pixels, features, context = detail
        windows = widened(boxes_around(ray_tips(starts, rays)), _MARGIN_SHARE, _MARGIN_PIXELS)

        colours = functional.pixel_unshuffle(cut_windows(pixels, 1, images, windows, MASK_SIDE), 2)
        prior = _polygon_maps(starts, rays, windows, MASK_SIDE // 2).to(colours.dtype)
        seen = torch.cat([colours, prior], 1).contiguous(memory_format=torch.channels_last)
        features = cut_windows(features, DETAIL_STRIDE, images, windows, MASK_SIDE // 2)
        context = cut_windows(context, _CONTEXT_STRIDE, images, windows, MASK_SIDE // 8)
        return Refined(windows, *self.look(seen, features, context))

    def look(self, seen: Tensor, features: Tensor, context: Tensor) -> Sequence[Tensor]:
        """The U-Net itself: logits of masks, and of their fit."""
        fine = (self.from_pixels(seen) + self.from_detail(features)).relu()
        middle = self.to_middle(fine)
        coarse = self.to_coarse(middle) + self.from_context(context)
        for block in self.coarse:
            coarse = coarse + block(coarse)
        middle = self.middle(middle + doubled(self.from_coarse(coarse)))
        fine = self.fine(fine + doubled(self.from_middle(middle)))
        masks = functional.pixel_shuffle(self.mask(fine), 2)[:, 0].float()
        summary = torch.cat([coarse.mean((2, 3)), middle.mean((2, 3))], 1)
        return masks, self.fit(summary)[:, 0].float()


def _polygon_maps(starts: Tensor, rays: Tensor, windows: Tensor, side: int) -> Tensor:
    """How deep each cell lies in the polygon, and how near it is to the starting point."""
    offsets = sample_places(windows, side) - starts[..., None]
    x, y = offsets[:, 0, None, :], offsets[:, 1, :, None]
    count = int(rays.shape[1])
    turns = (torch.atan2(y, x) * (count / (2 * math.pi)) + count).flatten(1)
    before, after = (rays.gather(1, (turns.long() + step) % count) for step in (0, 1))
    lengths = torch.lerp(before, after, turns - turns.floor()).view(-1, side, side)
    distances, radius = (x * x + y * y).sqrt(), rays.mean(1)[:, None, None]
    return torch.stack(
        [(3 * (lengths - distances) / radius).tanh(), (-distances / radius).exp()], 1
    )
