"""From the dense output to the starting points worth outlining."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
import torch
from pycocotools import mask as coco_mask
from torch import Tensor
from torchvision.ops import batched_nms

from polarnext.geometry.views import View
from polarnext.networks.polar_head import DenseOutput, ray_tips
from polarnext.recipes import Recipe

LEAST_CLASS_PROBABILITY = 0.05
MOST_PER_LEVEL = 1000


@dataclass(frozen=True)
class Detections:
    """One row an object, best first."""

    cells: Tensor
    classes: Tensor
    scores: Tensor


def detect(dense: DenseOutput, recipe: Recipe, width: int, height: int) -> Detections:
    """The objects in a one-image batch whose unpadded size is `width` by `height`."""
    probabilities = dense.class_logits[0].sigmoid()
    class_count = probabilities.shape[1]
    pairs, first = [], 0
    for level in probabilities.flatten().split((dense.grid.level_lengths * class_count).tolist()):
        best, places = level.topk(min(len(level), max(MOST_PER_LEVEL, 9 * recipe.most_proposals)))
        pairs.append(first + places[best > LEAST_CLASS_PROBABILITY])
        first += len(level)
    cells, classes = torch.cat(pairs) // class_count, torch.cat(pairs) % class_count

    scores = probabilities[cells, classes] * dense.quality_logits[0, cells].sigmoid()
    tips = ray_tips(dense.grid.points()[cells], dense.rays[0, cells])
    tips = tips.clamp(min=0).minimum(tips.new_tensor([width, height]))
    boxes = torch.cat([tips.amin(1), tips.amax(1)], 1)
    kept = batched_nms(boxes, scores, classes, recipe.box_overlap_limit)[: recipe.most_proposals]
    return Detections(cells[kept], classes[kept], scores[kept])


def distinct_polygons(vertices: Tensor, classes: Tensor, view: View, limit: float) -> list[int]:
    """Which polygons, given best first, overlap no better one of their class by over `limit`."""
    if not len(vertices):
        return []
    # Run-length masks compare a hundred times faster than shapely's polygons.
    inside = vertices.clamp(min=0).minimum(vertices.new_tensor([view.width, view.height]))
    masks = coco_mask.frPyObjects(inside.flatten(1).tolist(), view.height, view.width)
    rivals: dict[int, list[object]] = defaultdict(list)
    kept = []
    for index, (mask, label) in enumerate(zip(masks, classes.tolist(), strict=True)):
        better = rivals[label]
        if not better or np.max(coco_mask.iou([mask], better, [0] * len(better))) <= limit:
            better.append(mask)
            kept.append(index)
    return kept
