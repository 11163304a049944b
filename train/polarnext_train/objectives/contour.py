"""The refiner's losses."""

import torch
from torch import Tensor
from torch.nn import functional

from polarnext.networks.refiner import Refined

# Just past a crop's edge there is still something to go by.
_MARGIN = 4


def contour_losses(
    passes: list[Refined], boundaries: Tensor, areas: Tensor, size: Tensor
) -> dict[str, Tensor]:
    """The two-way distance between each pass and its object's boundary, and the last pass's fit.

    Only what lies inside the input, of width and height `size`, counts.
    """
    object_sizes = areas.sqrt().clamp(min=4)
    gaps = [_mean_gaps(refined.vertices, boundaries, size) for refined in passes]
    perimeters = boundaries.diff(dim=1).norm(dim=2).median(1).values * boundaries.shape[1]
    # The gap times the perimeter is about the area that is wrong, so this is close to the IoU.
    fits = (-gaps[-1].detach() * perimeters / areas.clamp(min=1)).exp()
    return {
        "contour": 10 * (torch.stack(gaps).sum(0) / object_sizes).mean(),
        "fit": functional.binary_cross_entropy_with_logits(passes[-1].fit_logits, fits),
    }


def _mean_gaps(vertices: Tensor, boundaries: Tensor, size: Tensor) -> Tensor:
    with torch.no_grad():
        distances = torch.cdist(vertices, boundaries)
        nearest_truth, nearest_vertex = distances.min(2).indices, distances.min(1).indices
    outward = _gaps_to(vertices, boundaries, nearest_truth)
    inward = _gaps_to(boundaries, vertices, nearest_vertex)
    return (_mean_inside(outward, vertices, size) + _mean_inside(inward, boundaries, size)) / 2


def _gaps_to(points: Tensor, ring: Tensor, nearest: Tensor) -> Tensor:
    """Distances to the short stretch of the ring around each nearest vertex."""
    with torch.no_grad():
        tangents = functional.normalize(ring.roll(-1, 1) - ring.roll(1, 1), dim=2)
        half_step = ring.diff(dim=1).norm(dim=2).median(1).values[:, None, None] / 2
    chosen = nearest[..., None].expand(-1, -1, 2)
    offsets, tangents = points - ring.gather(1, chosen), tangents.gather(1, chosen)
    along = (offsets * tangents).sum(2, keepdim=True).clamp(-half_step, half_step)
    return ((offsets - along * tangents).square().sum(2) + 1e-4).sqrt()


def _mean_inside(gaps: Tensor, points: Tensor, size: Tensor) -> Tensor:
    inside = ((points > -_MARGIN) & (points < size + _MARGIN)).all(2)
    return (gaps * inside).sum(1) / inside.sum(1).clamp(min=1)
