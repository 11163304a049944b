"""From the dense output to the starting points worth outlining."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torchvision.ops import batched_nms

from polarnext.networks.polar_head import DenseOutput, ray_boxes
from polarnext.recipes import Recipe

MOST_PER_LEVEL = 1000


@dataclass(frozen=True)
class Detections:
    """One row an object, best first."""

    cells: Tensor
    classes: Tensor
    scores: Tensor


def detect(
    dense: DenseOutput, recipe: Recipe, width: int, height: int, least_score: float
) -> Detections:
    """The objects in a one-image batch whose unpadded size is `width` by `height`."""
    probabilities = dense.class_logits[0].sigmoid()
    if recipe.one_class_per_point:
        probabilities = probabilities * (probabilities == probabilities.amax(1, keepdim=True))
    class_count = probabilities.shape[1]
    pairs, first = [], 0
    for level in probabilities.flatten().split((dense.grid.level_lengths * class_count).tolist()):
        best, places = level.topk(min(len(level), max(MOST_PER_LEVEL, 9 * recipe.most_proposals)))
        pairs.append(first + places[best > recipe.least_class_probability])
        first += len(level)
    cells, classes = torch.cat(pairs) // class_count, torch.cat(pairs) % class_count

    scores = probabilities[cells, classes] * dense.quality_logits[0, cells].sigmoid()
    cells, classes, scores = (column[scores >= least_score] for column in (cells, classes, scores))
    boxes = ray_boxes(dense.grid.points()[cells], dense.rays[0, cells])
    boxes = boxes.clamp(min=0).minimum(boxes.new_tensor([width, height])).flatten(1)
    kept = batched_nms(boxes, scores, classes, recipe.box_overlap_limit)[: recipe.most_proposals]
    return Detections(cells[kept], classes[kept], scores[kept])
