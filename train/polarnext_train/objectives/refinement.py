"""The refiner's losses."""

import torch
from torch import Tensor
from torch.nn import functional

from polarnext.networks.refiner import MASK_SIDE, Refined
from polarnext.networks.windows import resampling, sample_places


def refiner_losses(
    refined: Refined, masks: Tensor, boxes: Tensor, size: Tensor
) -> dict[str, Tensor]:
    """Against each object's mask over its own box.

    Only what lies inside the input, of width and height `size`, counts.
    """
    places = sample_places(refined.windows, MASK_SIDE)
    box_sizes = (boxes[:, 1] - boxes[:, 0]).clamp(min=0.01)
    in_box = (places - boxes[:, 0, :, None]) / box_sizes[..., None] * masks.shape[1]
    across, down = (resampling(in_box[:, axis], masks.shape[1]) for axis in (0, 1))
    masks = masks / 255
    within = ((places > 0) & (places < size[:, None])).float()
    seen = within[:, 1, :, None] * within[:, 0, None, :]
    wanted = (down @ masks @ across.transpose(1, 2)).clamp(max=1)

    logits = refined.mask_logits
    entropy = functional.binary_cross_entropy_with_logits(logits, wanted, seen, reduction="none")
    with torch.no_grad():
        cell_area = (refined.windows[:, 1] - refined.windows[:, 0]).prod(1) / MASK_SIDE**2
        beyond = masks.mean((1, 2)) * box_sizes.prod(1) / cell_area - wanted.sum((1, 2))
        fits = _iou((logits > 0) * seen, (wanted > 0.5) * seen, beyond.clamp(min=0))
    return {
        "mask": 2 * (entropy.sum((1, 2)) / seen.sum((1, 2)).clamp(min=1)).mean(),
        "overlap": 2 * (1 - _iou(logits.sigmoid() * seen, wanted * seen, 0)).mean(),
        "fit": functional.binary_cross_entropy_with_logits(refined.fit_logits, _credit(fits)),
    }


def _iou(first: Tensor, second: Tensor, missed: Tensor | float) -> Tensor:
    shared = first.minimum(second).sum((1, 2))
    return shared / (first.sum((1, 2)) + second.sum((1, 2)) - shared + missed).clamp(min=1)


def _credit(ious: Tensor) -> Tensor:
    """The share of COCO's thresholds that a mask passes, so that scores spread where it matters."""
    return ((ious - 0.45) * 2).clamp(0, 1)
