"""Boundary AP: COCO's AP, where masks must also agree in a band along their edges."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from pycocotools import mask as coco_mask
from pycocotools.cocoeval import COCOeval

from polarnext.geometry.masks import Rle

# Of the image's diagonal.
_BAND_SHARE = 0.02


class BoundaryEvaluation(COCOeval):
    def computeIoU(self, image: int, category: int) -> Any:  # noqa: N802
        """The lower of the masks' IoU and the bands'. A crowd counts by its mask alone."""
        ious = super().computeIoU(image, category)
        truths = self._gts[image, category]
        found = sorted(self._dts[image, category], key=lambda entry: -entry["score"])
        # A pair below every threshold stays there.
        for row, column in np.argwhere(np.atleast_2d(ious) >= self.params.iouThrs[0]):
            if not truths[column]["iscrowd"]:
                bands = (_band(one["segmentation"]) for one in (found[row], truths[column]))
                band_iou = coco_mask.iou(*([band] for band in bands), [0])[0, 0]
                ious[row, column] = min(ious[row, column], band_iou)
        return ious


def _band(rle: Rle) -> Rle:
    mask: NDArray[np.uint8] = coco_mask.decode(rle)
    left, top, width, height = coco_mask.toBbox(rle).astype(int)
    side = 2 * max(round(_BAND_SHARE * math.hypot(*mask.shape)), 1) + 1
    # A view, so that only the object's box is eroded. Beyond the image is background.
    box = mask[top : top + height, left : left + width]
    box[cv2.erode(box.copy(), np.ones((side, side), np.uint8), borderValue=(0,)) > 0] = 0
    return coco_mask.encode(mask)
