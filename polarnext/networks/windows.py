"""Reading a network's maps in a window around each object."""

import torch
from torch import Tensor


def widened(boxes: Tensor, share: float, pixels: float) -> Tensor:
    """On each side by a share of their size, plus pixels. Boxes are corners, (n, 2, 2)."""
    margins = (boxes[:, 1] - boxes[:, 0]) * share + pixels
    return boxes + torch.stack([-margins, margins], 1)


def sample_places(windows: Tensor, side: int) -> Tensor:
    """The centres of `side` cells across and down each window: x then y, (windows, 2, side)."""
    shares = (torch.arange(side, device=windows.device).float() + 0.5) / side
    return windows[:, 0, :, None] + (windows[:, 1] - windows[:, 0])[..., None] * shares


def resampling(places: Tensor, length: int) -> Tensor:
    """Weights (windows, side, length) that read a row of cells at evenly spaced places.

    Where the places are further apart than the cells they average, and outside they give zero.
    """
    reach = (places[:, 1:2] - places[:, :1]).clamp(min=1)[..., None]
    gaps = places[..., None] - 0.5 - torch.arange(length, device=places.device).float()
    return (1 - gaps.abs() / reach).clamp(min=0) / reach


def cut_windows(maps: Tensor, stride: int, images: Tensor, windows: Tensor, side: int) -> Tensor:
    """Each window of its image's map at `side` by `side`, by matrix products.

    On a processor these are several times faster than RoIAlign, above all backwards.
    """
    # A traced graph is for one image, and cannot hold what depends on the windows' values.
    traced = torch.jit.is_tracing()
    if len(maps) == 1 and not maps.requires_grad and not traced:
        maps, windows = _surroundings(maps[0], stride, windows)
        images = torch.arange(len(maps), device=maps.device)
    places = sample_places(windows, side) / stride
    channels, rows, columns = maps.shape[1:]
    across, down = resampling(places[:, 0], columns), resampling(places[:, 1], rows)
    by_image = [down] if traced else down.split(images.bincount(minlength=len(maps)).tolist())
    sources = maps.permute(0, 2, 3, 1).flatten(2)
    strips = [
        weights.flatten(0, 1) @ source
        for weights, source in zip(by_image, sources.unbind(), strict=True)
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
