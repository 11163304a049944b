"""From the dense output to the starting points worth outlining."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torchvision.ops import nms

from polarnext.networks.dense import DenseOutput
from polarnext.recipes import Recipe

MOST_PER_LEVEL = 1000


@dataclass(frozen=True)
class Detections:
    """One row an object, best first."""

    cells: Tensor
    classes: Tensor
    scores: Tensor


def detect(
    dense: DenseOutput, recipe: Recipe, width: int, height: int, least_score: float | Tensor
) -> Detections:
    """The objects in a one-image batch whose unpadded size is `width` by `height`.

    The best is there whatever its score, so that nothing after this meets an empty tensor.
    """
    presence = dense.presence()
    if recipe.one_class_per_point:
        presence = presence * (presence == presence.amax(1, keepdim=True))
    class_count, least = presence.shape[1], presence.max().clamp(max=recipe.least_class_probability)
    most, pairs, first = max(MOST_PER_LEVEL, 9 * recipe.most_proposals), [], 0
    for level in presence.split(dense.grid.level_lengths):
        likely = (level.flatten() >= least).nonzero()[:, 0]
        pairs.append(first + likely[level.flatten()[likely].argsort(descending=True)[:most]])
        first += level.numel()
    cells, classes = torch.cat(pairs) // class_count, torch.cat(pairs) % class_count

    scores = dense.class_logits[0, cells, classes].sigmoid() * dense.qualities()[cells]
    kept = (scores >= scores.max().minimum(torch.as_tensor(least_score))).nonzero()[:, 0]
    cells, classes, scores = cells[kept], classes[kept], scores[kept]
    boxes = dense.boxes(cells).clamp(min=0).minimum(scores.new_tensor([width, height]))
    # Set apart by class, so that each suppresses only its own.
    apart = boxes.flatten(1) + classes[:, None] * (max(width, height) + 1)
    kept = nms(apart, scores, recipe.box_overlap_limit)[: recipe.most_proposals]
    return Detections(cells[kept], classes[kept], scores[kept])
