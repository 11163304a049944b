"""URM: the overlap of a ray polygon and a true mask, rasterised in the box around both.

The paper measures every pixel against every edge. Here each row meets each edge once, and only
the pixels beside an edge get a distance. tests/dense_raster.py is the paper's way.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from polarnext.networks.dense import boxes_around
from polarnext.networks.polar_head import ray_tips
from polarnext.recipes import Recipe
from polarnext_train.data.targets import Bitmap, Candidates, Targets

SOFTNESS = 0.1
# A squared distance at which the sigmoid is 0 or 1 in float32. Nearer pixels are all found.
_FAR = 2.0


def raster_overlap(
    rays: Tensor, candidates: Candidates, targets: Targets, recipe: Recipe, soft: bool
) -> tuple[Tensor, Tensor]:
    """Dice, for cost and loss, and IoU, for weight and quality. Both are (candidates,).

    Hard masks are cheaper still, and close enough to rank candidates, but have no gradient.
    """
    tips, size = ray_tips(candidates.points, rays), recipe.raster_size
    match recipe.raster_alignment:
        case "union":
            corners = torch.cat([tips.detach(), targets.objects.boxes[candidates.owners]], 1)
            boxes = boxes_around(corners)
        case "object":
            boxes = targets.objects.boxes[candidates.owners]
        case "image":
            boxes = targets.frames[candidates.images]
    truth = true_masks(targets.bitmaps, candidates.owners, boxes, size)
    vertices = (tips - boxes[:, :1]) / (boxes[:, 1:] - boxes[:, :1]) * size - 0.5
    masks = soft_masks(vertices, size) if soft else hard_masks(vertices, size)
    shared, total = (masks * truth).sum(1), masks.sum(1) + truth.sum(1)
    # The true mask is binary, so the product is the minimum as well.
    return (2 * shared + 1) / (total + 1), (shared / (total - shared).clamp(min=1e-6)).detach()


def true_masks(bitmaps: Sequence[Bitmap], owners: Tensor, boxes: Tensor, size: int) -> Tensor:
    """Each owner's mask, averaged over the cells of each box and thresholded: (n, size * size)."""
    masks = boxes.new_zeros(len(boxes), size * size)
    for owner in owners.unique().tolist():
        bitmap, rows = bitmaps[owner], (owners == owner).nonzero()[:, 0]
        windows, mask = boxes[rows] - boxes.new_tensor(bitmap.corner), boxes.new_tensor(bitmap.mask)
        down, across = (
            _averaging(windows[..., 1 - axis], size, mask.shape[axis]) for axis in (0, 1)
        )
        masks[rows] = ((down @ mask @ across.mT).flatten(1) >= 0.5).to(masks.dtype)
    return masks


def _averaging(ends: Tensor, size: int, length: int) -> Tensor:
    """RoIAlign along one axis, as weights (n, size, length): two products do what it does by pixel.

    The pixels at both ends of the axis must be blank.
    """
    starts, steps = ends[:, :1, None], (ends[:, 1:, None] - ends[:, :1, None]) / size
    counts = steps.nan_to_num().ceil().clamp(1, length)
    cells, taps = (torch.arange(count, device=ends.device) for count in (size, int(counts.max())))
    places = starts - 0.5 + (cells[:, None] + (taps + 0.5) / counts) * steps
    places = places.nan_to_num().clamp(0, length - 1)
    before, shares = places.long().clamp(max=length - 2), (taps < counts) / counts
    weights = ends.new_zeros(len(ends), size, length)
    weights.scatter_add_(2, before, shares * (before + 1 - places))
    return weights.scatter_add_(2, before + 1, shares * (places - before))


@torch.no_grad()
def hard_masks(vertices: Tensor, size: int) -> Tensor:
    """1 for the pixels inside each polygon, (n, size * size). Pixels lie at whole coordinates."""
    (x, y), (next_x, next_y) = (
        ends[:, None].unbind(3) for ends in (vertices, vertices.roll(-1, 1))
    )
    rows = torch.arange(size, device=vertices.device)[:, None]
    # Where an edge crosses a row, all pixels to its right go in or out.
    turns = (next_y <= rows).to(x.dtype) - (y <= rows).to(x.dtype)
    crossings = (x + (rows - y) * ((next_x - x) / (next_y - y))).nan_to_num_()
    changes = x.new_zeros(len(x), size, size + 1)
    changes.scatter_add_(2, crossings.clamp_(0, size).ceil_().long(), turns)
    return changes[..., :size].cumsum(2).abs_().flatten(1)


def soft_masks(vertices: Tensor, size: int) -> Tensor:
    """The sigmoid of each pixel's signed squared distance to its polygon, (n, size * size)."""
    starts, spans = vertices.flatten(0, 1), (vertices.roll(-1, 1) - vertices).flatten(0, 1)
    edges, pixels = _pixels_beside(starts.detach(), spans.detach(), size)
    offsets, spans = pixels - starts.index_select(0, edges), spans.index_select(0, edges)
    (x, y), (across, down) = offsets.unbind(1), spans.unbind(1)
    share = ((x * across + y * down) / (across**2 + down**2 + 1e-5)).clamp(0, 1)
    distances = (x - share * across) ** 2 + (y - share * down) ** 2

    places = (edges // vertices.shape[1] * size + pixels[:, 1]) * size + pixels[:, 0]
    places, slots = places.unique(return_inverse=True)
    nearest = distances.new_full([len(places)], _FAR).scatter_reduce(0, slots, distances, "amin")
    masks = hard_masks(vertices, size).flatten()
    softened = (nearest * (2 * masks[places] - 1) / SOFTNESS).sigmoid()
    return masks.index_put((places,), softened).view(len(vertices), size * size)


def _pixels_beside(starts: Tensor, spans: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """Pairs of an edge and a pixel: the three by three around each step of a pixel along it."""
    # No edge in a union box is longer. One that leaves another kind of box gets wider steps.
    steps = spans.norm(dim=1).nan_to_num().clamp(1, 2 * size).ceil().long()
    edges = torch.repeat_interleave(steps)
    within = torch.arange(len(edges), device=edges.device) - (steps.cumsum(0) - steps)[edges]
    centres = starts[edges] + spans[edges] * ((within + 0.5) / steps[edges])[:, None]
    around = torch.cartesian_prod(*[torch.arange(-1, 2, device=edges.device)] * 2)
    pixels = (centres.round().long()[:, None] + around).clamp(0, size - 1)
    return edges.repeat_interleave(len(around)), pixels.flatten(0, 1)
