"""A checkpoint as a model for FiftyOne's `apply_model`."""

from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import fiftyone as fo
from fiftyone.core.models import SamplesMixin

from polarnext.errors import UserError
from polarnext.geometry.outlines import bridge_holes
from polarnext.images import image_size
from polarnext.inference.predictor import Predictor
from polarnext_datasets.review.polylines import shares_of


class CheckpointModel(SamplesMixin, fo.Model):
    """Gives polylines: those that the editor would show, or all from `confidence_thresh`."""

    media_type = "image"
    ragged_batches = False
    transforms = None
    preprocess = False

    def __init__(self, checkpoint: Path | str) -> None:
        SamplesMixin.__init__(self)
        self._predictor = Predictor.load(Path(checkpoint))
        card = self._predictor.card
        names = (category.name for category in card.classes)
        self._names = dict(zip(self._predictor.class_ids, names, strict=True))
        # `apply_model` puts its own threshold here for the time of the call.
        self.config = SimpleNamespace(confidence_thresh=card.score_threshold)

    @property
    def classes(self) -> Sequence[str]:
        return list(self._names.values())

    def predict(self, arg: Any, sample: fo.Sample | None = None) -> fo.Polylines:
        """Reads the sample's file in place of the pixels `arg`, to decode it as training did."""
        if sample is None:
            raise UserError("This model needs the sample too; use it through apply_model.")
        file = Path(sample.filepath)
        proposals = self._predictor.analyse(file).proposals(self.config.confidence_thresh)
        size = image_size(file)
        polylines = [
            fo.Polyline(
                label=self._names[found.class_id],
                points=shares_of([bridge_holes(part) for part in found.outline], size),
                confidence=found.score,
                closed=True,
                filled=True,
            )
            for found in proposals
        ]
        return fo.Polylines(polylines=polylines)
