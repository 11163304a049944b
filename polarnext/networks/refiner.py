"""The refiner: a close look at each polygon, which gives a mask that rays could not express."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from polarnext.networks.polar_head import ray_boxes
from polarnext.networks.pyramid import DETAIL_CHANNELS, DETAIL_STRIDE, conv_block, doubled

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
        boxes = ray_boxes(starts, rays)
        margins = (boxes[:, 1] - boxes[:, 0]) * _MARGIN_SHARE + _MARGIN_PIXELS
        windows = boxes + torch.stack([-margins, margins], 1)

        colours = functional.pixel_unshuffle(_cut(pixels, 1, images, windows, MASK_SIDE), 2)
        prior = _polygon_maps(starts, rays, windows, MASK_SIDE // 2).to(colours.dtype)
        seen = torch.cat([colours, prior], 1).contiguous(memory_format=torch.channels_last)
        features = _cut(features, DETAIL_STRIDE, images, windows, MASK_SIDE // 2)
        fine = (self.from_pixels(seen) + self.from_detail(features)).relu()
        middle = self.to_middle(fine)
        context = _cut(context, _CONTEXT_STRIDE, images, windows, MASK_SIDE // 8)
        coarse = self.to_coarse(middle) + self.from_context(context)
        for block in self.coarse:
            coarse = coarse + block(coarse)
        middle = self.middle(middle + doubled(self.from_coarse(coarse)))
        fine = self.fine(fine + doubled(self.from_middle(middle)))
        masks = functional.pixel_shuffle(self.mask(fine), 2)[:, 0].float()
        summary = torch.cat([coarse.mean((2, 3)), middle.mean((2, 3))], 1)
        return Refined(windows, masks, self.fit(summary)[:, 0].float())


def sample_places(windows: Tensor, side: int) -> Tensor:
    """The centres of `side` cells across and down each window: x then y, (windows, 2, side)."""
    shares = (torch.arange(side, device=windows.device) + 0.5) / side
    return windows[:, 0, :, None] + (windows[:, 1] - windows[:, 0])[..., None] * shares


def resampling(places: Tensor, length: int) -> Tensor:
    """Weights (windows, side, length) that read a row of cells at evenly spaced places.

    Where the places are further apart than the cells they average, and outside they give zero.
    """
    reach = (places[:, 1:2] - places[:, :1]).clamp(min=1)[..., None]
    gaps = places[..., None] - 0.5 - torch.arange(length, device=places.device)
    return (1 - gaps.abs() / reach).clamp(min=0) / reach


def _cut(maps: Tensor, stride: int, images: Tensor, windows: Tensor, side: int) -> Tensor:
    """Each window of its image's map at `side` by `side`, by matrix products.

    On a processor these are several times faster than RoIAlign, above all backwards.
    """
    if len(maps) == 1 and not maps.requires_grad:
        maps, windows = _surroundings(maps[0], stride, windows)
        images = torch.arange(len(maps), device=maps.device)
    places = sample_places(windows, side) / stride
    channels, rows, columns = maps.shape[1:]
    across, down = resampling(places[:, 0], columns), resampling(places[:, 1], rows)
    counts = torch.bincount(images, minlength=len(maps)).tolist()
    sources = maps.permute(0, 2, 3, 1).flatten(2)
    strips = [
        weights.flatten(0, 1) @ source
        for weights, source in zip(down.split(counts), sources.unbind(), strict=True)
    ]
    by_column = torch.cat(strips).view(-1, side, columns, channels).transpose(1, 2).flatten(2)
    cut = (across @ by_column).view(-1, side, side, channels)
    return cut.permute(0, 3, 2, 1).contiguous(memory_format=torch.channels_last)


def _surroundings(source: Tensor, stride: int, windows: Tensor) -> tuple[Tensor, Tensor]:
    """A small map for each window, and the windows in them: a whole image's would be slow."""
    whole = windows.new_tensor(source.shape[:0:-1])
    # With room for the averaging, and in few sizes, since kernels are built for each.
    needed = (windows[:, 1] - windows[:, 0]).amax(0) / stride * 1.15 + 4
    size = (2 ** ((needed.log2() * 2).ceil() / 2)).ceil().minimum(whole)
    corners = (windows.mean(1) / stride - size / 2).round().clamp(min=0).minimum(whole - size)
    width, height = size.long().tolist()
    cells = source.permute(1, 2, 0)
    parts = [
        cells[top : top + height, left : left + width] for left, top in corners.long().tolist()
    ]
    return torch.stack(parts).permute(0, 3, 1, 2), windows - corners[:, None] * stride


def _polygon_maps(starts: Tensor, rays: Tensor, windows: Tensor, side: int) -> Tensor:
    """How deep each cell lies in the polygon, and how near it is to the starting point."""
    offsets = sample_places(windows, side) - starts[..., None]
    x, y = offsets[:, 0, None, :], offsets[:, 1, :, None]
    count = rays.shape[1]
    turns = (torch.atan2(y, x) * (count / (2 * math.pi)) + count).flatten(1)
    before, after = (rays.gather(1, (turns.long() + step) % count) for step in (0, 1))
    lengths = torch.lerp(before, after, turns.frac()).view(-1, side, side)
    distances, radius = torch.hypot(x, y), rays.mean(1)[:, None, None]
    return torch.stack(
        [(3 * (lengths - distances) / radius).tanh(), (-distances / radius).exp()], 1
    )
