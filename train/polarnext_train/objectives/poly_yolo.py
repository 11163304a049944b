"""Poly-YOLO's targets and losses."""

import math
from functools import partial

import numpy as np
import shapely
import torch
from torch import Tensor
from torch.nn import functional
from torchvision.ops import box_iou

from polarnext.geometry.anchors import nearest_anchors
from polarnext.geometry.outlines import Points
from polarnext.networks.poly_yolo import SectorOutput
from polarnext_train.data.targets import Targets
from polarnext_train.distributed import averaged
from polarnext_train.objectives.assignment import ignored_cells, rank_within

_POLYGON_WEIGHT = 0.2
# A box that overlaps a true one this much is not taught as background.
_IGNORED_IOU = 0.5
_entropy = partial(functional.binary_cross_entropy_with_logits, reduction="none")


def sector_targets(shape: shapely.MultiPolygon, count: int) -> Points:
    """Each sector's farthest vertex: its distance, its place in the sector, and a 1 or 0."""
    offsets = np.reshape(shape.bounds, (2, 2)).mean(0) - shapely.get_coordinates(shape)
    distances = np.hypot(*offsets.T)
    turns = np.arctan2(offsets[:, 1], offsets[:, 0]) * (count / math.tau)
    targets = np.tile([1.0, 0, 0], (count, 1))
    # Nearest first, so that the farthest is written last.
    for vertex in np.argsort(distances):
        if distances[vertex] >= 1:
            targets[math.floor(turns[vertex]) % count] = distances[vertex], turns[vertex] % 1, 1
    return targets


def sector_losses(dense: SectorOutput, targets: Targets) -> dict[str, Tensor]:
    kept, images, cells = _positives(dense, targets)
    boxes, count = targets.objects.boxes[kept], dense.sector_logits.shape[2]
    sizes = boxes[:, 1] - boxes[:, 0]
    sectors = [sector_targets(targets.shapes[index], count) for index in kept.tolist()]
    distances, angles, occupied = boxes.new_tensor(np.array(sectors)).view(-1, count, 3).unbind(2)
    # Small objects count up to twice as much.
    boost = (2 - sizes.prod(1) / math.prod(dense.grid.input_size))[:, None]
    offsets = (boxes.mean(1) - dense.grid.points[cells]) / dense.grid.strides[0] + 0.5
    units = (dense.units[cells] * sizes.norm(dim=1))[:, None]
    classes = functional.one_hot(targets.objects.classes[kept], dense.class_logits.shape[2])

    centre, size = dense.box_logits[images, cells].split(2, 1)
    distance, angle, confidence = dense.sector_logits[images, cells].unbind(2)
    vertex_weight = _POLYGON_WEIGHT * boost * occupied
    terms = {
        "centre": boost * _entropy(centre, offsets.clamp(0, 1)),
        "size": boost / 2 * (size - (sizes / dense.anchors[cells]).log()) ** 2,
        "objectness": _objectness(dense, targets, images, cells),
        "class": _entropy(dense.class_logits[images, cells], classes.float()),
        "distance": vertex_weight / 2 * (distance - (distances / units).log()) ** 2,
        "angle": vertex_weight * _entropy(angle, angles),
        "vertex": _POLYGON_WEIGHT * _entropy(confidence, occupied),
    }
    divisor = averaged(boxes.new_tensor(len(kept))) + 1
    return {name: term.sum() / divisor for name, term in terms.items()}


def _positives(dense: SectorOutput, targets: Targets) -> tuple[Tensor, Tensor, Tensor]:
    """Objects, with their images and cells. Of two in one cell and anchor, the later stays."""
    boxes, images = targets.objects.boxes, targets.objects.images
    anchors = dense.anchors[:: dense.grid.level_lengths[0]].cpu().numpy()
    levels = nearest_anchors((boxes[:, 1] - boxes[:, 0]).cpu().numpy(), anchors)
    cells = dense.grid.cells_at(boxes.mean(1), images.new_tensor(levels))
    order = torch.arange(len(cells), device=cells.device)
    kept = order[rank_within(images * len(dense.anchors) + cells, -order) == 0]
    return kept, images[kept], cells[kept]


def _objectness(dense: SectorOutput, targets: Targets, images: Tensor, cells: Tensor) -> Tensor:
    wanted, counts = torch.zeros_like(dense.quality_logits), torch.ones_like(dense.quality_logits)
    for image in images.unique().tolist():
        truths = targets.objects.boxes[targets.objects.images == image].flatten(1)
        for some in truths.split(16):
            counts[image] *= box_iou(some, dense.all_boxes[image].flatten(1)).amax(0) < _IGNORED_IOU
    # Objectness knows no classes, so it learns no background where one was not looked for.
    counts *= targets.looked_for.amin(1, keepdim=True)
    if (unclear := ignored_cells(dense.grid, targets)) is not None:
        counts *= ~unclear
    wanted[images, cells] = counts[images, cells] = 1
    return _entropy(dense.quality_logits, wanted) * counts
