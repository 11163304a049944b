"""URM: the overlap of a ray polygon and a true mask, rasterised in the box around both."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torchvision.ops import roi_align

from polarnext.networks.polar_head import ray_tips
from polarnext_train.data.targets import Bitmap, Candidates, Targets

SOFTNESS = 0.1
_POLYGONS_AT_ONCE = 16


def raster_overlap(
    rays: Tensor, candidates: Candidates, targets: Targets, size: int, soft: bool
) -> tuple[Tensor, Tensor]:
    """Dice, for cost and loss, and IoU, for weight and quality. Both are (candidates,).

    Hard masks are much cheaper, and close enough to rank candidates, but have no gradient.
    """
    truth_boxes = targets.objects.boxes[candidates.owners]
    boxes = union_boxes(ray_tips(candidates.points, rays), truth_boxes)
    truth = true_masks(targets.bitmaps, candidates.owners, boxes, size)
    masks = (soft_masks if soft else hard_masks)(candidates.points, rays, boxes, size).to(
        rays.dtype
    )
    dice = (2 * (masks * truth).sum(1) + 1) / (masks.sum(1) + truth.sum(1) + 1)
    iou = masks.minimum(truth).sum(1) / masks.maximum(truth).sum(1).clamp(min=1e-6)
    return dice, iou.detach()


def union_boxes(vertices: Tensor, truth_boxes: Tensor) -> Tensor:
    """Top-left and bottom-right corners, (n, 2, 2), without a gradient."""
    corners = torch.cat([vertices.detach(), truth_boxes], 1)
    return torch.stack([corners.amin(1), corners.amax(1)], 1)


def true_masks(bitmaps: Sequence[Bitmap], owners: Tensor, boxes: Tensor, size: int) -> Tensor:
    """Each owner's mask, averaged over the cells of each box and thresholded: (n, size * size)."""
    masks = boxes.new_zeros(len(boxes), size * size)
    for owner in owners.unique().tolist():
        bitmap, rows = bitmaps[owner], owners == owner
        windows = (boxes[rows] - bitmap.corner.to(boxes)).flatten(1)
        cells = roi_align(bitmap.mask.to(boxes)[None, None], [windows], size, aligned=True)
        masks[rows] = (cells.flatten(1) >= 0.5).to(masks.dtype)
    return masks


@torch.no_grad()
def hard_masks(points: Tensor, rays: Tensor, boxes: Tensor, size: int) -> Tensor:
    """Whether each grid pixel is inside its polygon, (n, size * size).

    A ray polygon is star-shaped, so a pixel's angle picks the one edge that decides.
    """
    shares = (_grid(size, rays) + 0.5) / size
    pixels = boxes[:, :1] + shares * (boxes[:, 1:] - boxes[:, :1]) - points[:, None]
    count = rays.shape[1]
    wedges = (pixels[..., 1].atan2(pixels[..., 0]) * (count / math.tau)).floor().long() % count
    starts, spans = _edges_at(ray_tips(torch.zeros_like(points), rays), wedges)
    offsets = pixels - starts
    return spans[..., 0] * offsets[..., 1] > spans[..., 1] * offsets[..., 0]


def soft_masks(points: Tensor, rays: Tensor, boxes: Tensor, size: int) -> Tensor:
    """The sigmoid of each grid pixel's signed squared distance to its polygon, (n, size * size)."""
    vertices = (ray_tips(points, rays) - boxes[:, :1]) / (boxes[:, 1:] - boxes[:, :1]) * size - 0.5
    pixels = _grid(size, rays)
    # Only the nearest edge has a gradient, so the search for it needs none.
    with torch.no_grad():
        nearest = torch.cat(
            [
                _squared_distances(
                    pixels[:, None], some[:, None], (some.roll(-1, 1) - some)[:, None]
                ).argmin(2)
                for some in vertices.split(_POLYGONS_AT_ONCE)
            ]
        )
    distances = _squared_distances(pixels, *_edges_at(vertices, nearest))
    inside = hard_masks(points, rays, boxes, size)
    return (torch.where(inside, distances, -distances) / SOFTNESS).sigmoid()


def _grid(size: int, like: Tensor) -> Tensor:
    """x and y of each grid pixel, row by row."""
    steps = torch.arange(size, dtype=like.dtype, device=like.device)
    return torch.cartesian_prod(steps, steps).flip(1)


def _edges_at(vertices: Tensor, indices: Tensor) -> tuple[Tensor, Tensor]:
    """The start and the span of the chosen edges."""
    chosen = indices[..., None].expand(-1, -1, 2)
    return vertices.gather(1, chosen), (vertices.roll(-1, 1) - vertices).gather(1, chosen)


def _squared_distances(pixels: Tensor, starts: Tensor, spans: Tensor) -> Tensor:
    x, y = pixels[..., 0] - starts[..., 0], pixels[..., 1] - starts[..., 1]
    across, down = spans.unbind(-1)
    share = ((x * across + y * down) / (across**2 + down**2 + 1e-5)).clamp(0, 1)
    return (x - share * across) ** 2 + (y - share * down) ** 2
