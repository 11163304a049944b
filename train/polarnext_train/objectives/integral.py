"""Overlaps that need only the rays' crossings with the true outline."""

import math

import torch
from torch import Tensor

from polarnext.geometry.rays import SHORTEST_RAY
from polarnext_train.data.targets import ANGLES_PER_RAY


def ray_loss(rays: Tensor, crossings: Tensor) -> Tensor:
    """The Polar IoU loss against each ray's farthest crossing, (candidates,)."""
    return polar_iou_loss(rays, _true_rays(crossings))


def polar_iou_loss(rays: Tensor, wanted: Tensor) -> Tensor:
    return rays.maximum(wanted).sum(1).log() - rays.minimum(wanted).sum(1).log()


def centerness(crossings: Tensor) -> Tensor:
    """PolarMask's measure of a starting point: 1 in a disc's centre, and near 0 at an edge."""
    wanted = _true_rays(crossings)
    return (wanted.amin(1) / wanted.amax(1)).sqrt()


def integral_iou(rays: Tensor, crossings: Tensor) -> Tensor:
    """Each ray polygon's IoU with its object, with no raster.

    Area is the integral of half the squared radius over the angle. Signed crossings add what a ray
    has passed through and take away what it has not, so gaps and holes count rightly.
    """
    neighbours = rays.roll(-1, 1)
    # Where the polygon's edge meets the bisector of two rays.
    halfway = 2 * math.cos(math.pi / rays.shape[1]) / (1 / rays + 1 / neighbours)
    own = torch.stack([rays, halfway], 2).flatten(1).square()
    true, signs = crossings.square(), crossings.sign()
    shared = (signs * true.minimum(own[..., None])).sum((1, 2))
    united = own.sum(1) + (signs * true).sum((1, 2)) - shared
    return (shared / united.clamp(min=1e-6)).clamp(0, 1)


def _true_rays(crossings: Tensor) -> Tensor:
    return crossings[:, ::ANGLES_PER_RAY, 0].abs().clamp(min=SHORTEST_RAY)
