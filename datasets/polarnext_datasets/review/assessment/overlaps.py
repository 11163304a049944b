"""How an image's predictions and annotations overlap."""

from collections.abc import Mapping

import numpy as np
import shapely

from polarnext.geometry.outlines import to_shape
from polarnext.records import Annotation, Proposal


class Overlaps:
    def __init__(
        self, predictions: Mapping[str, Proposal], annotations: Mapping[str, Annotation]
    ) -> None:
        self.predictions, self.annotations = predictions, annotations
        predicted = np.array([to_shape(found.outline) for found in predictions.values()], object)
        drawn = np.array([to_shape(found.outline) for found in annotations.values()], object)
        crowds = np.array([found.crowd for found in annotations.values()], bool)
        i, j = shapely.STRtree(drawn).query(predicted)
        shared = shapely.area(shapely.intersection(predicted[i], drawn[j]))
        # As in COCO, any part of a crowd is a perfect match for it.
        union = shapely.area(predicted[i]) + np.where(crowds[j], 0, shapely.area(drawn[j]) - shared)
        keys, others = list(predictions), list(annotations)
        # By prediction id, then by annotation id. Pairs that lie apart are left out.
        self.ious: dict[str, dict[str, float]] = {key: {} for key in keys}
        for row, column, iou in zip(i, j, np.minimum(shared / union, 1).tolist(), strict=True):
            self.ious[keys[row]][others[column]] = iou
