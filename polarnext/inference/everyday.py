"""Everyday objects with no training: DETR's boxes for COCO's classes, outlined by SAM."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torchvision.ops import box_convert

from polarnext.checkpoints import ModelCard
from polarnext.geometry.outlines import from_shape
from polarnext.geometry.views import View
from polarnext.inference.duplicates import distinct
from polarnext.inference.feature_cache import FeatureCache
from polarnext.inference.prompting import prompted
from polarnext.inference.runtime import Runtime
from polarnext.inference.sam import Prompt, sam
from polarnext.networks.encoders import normalised_batch
from polarnext.networks.pretrained import fetched
from polarnext.pictures import Picture
from polarnext.records import Proposal

DETR = "facebook/detr-resnet-50"
# DETR is sure of nearly all that it finds, and each box costs a question to SAM.
_LEAST_PROBABILITY = 0.3


def everyday_classes() -> dict[str, int]:
    """DETR's output for each class name."""
    from transformers import DetrConfig  # noqa: PLC0415

    names: Any = fetched(DETR, lambda: DetrConfig.from_pretrained(DETR)).id2label
    return {name: int(output) for output, name in sorted(names.items()) if name != "N/A"}


class EverydayModel:
    def __init__(self, card: ModelCard, class_ids: Sequence[str], cache: FeatureCache) -> None:
        """The ids of the card's classes are DETR's outputs."""
        self._card, self._class_ids, self._cache = card, class_ids, cache
        self._runtime = Runtime.best()
        self._detector = _detector(self._runtime)

    def propose(self, picture: Picture, least_score: float = 0) -> list[Proposal]:
        found = [one for one in self._boxes(picture) if one[0] >= least_score]
        if not found:
            return []
        embedding = sam().embed(picture, picture.whole, self._cache)
        outlined = []
        for probability, index, box in found:
            shape, quality = prompted(embedding, Prompt.of(box=box))
            outlined += [(probability * quality, index, shape)] if shape else []
        outlined.sort(key=lambda one: -one[0])
        kept = distinct([one[2] for one in outlined], [one[1] for one in outlined], ())
        return [
            Proposal(class_id=self._class_ids[index], score=score, outline=from_shape(shape))
            for score, index, shape in map(outlined.__getitem__, kept)
            if score >= least_score
        ]

    @torch.inference_mode()
    def _boxes(self, picture: Picture) -> list[tuple[float, int, list[float]]]:
        """Probability, index among the card's classes, and left, top, right and bottom."""
        scale = self._card.recipe.scale_for(*picture.size)
        # Whole strides, since padding would count as image.
        width, height = (max(round(side * scale / 32), 1) * 32 for side in picture.size)
        batch = normalised_batch([picture.render(View(picture.whole, width, height))])
        with self._runtime.autocast():
            output = self._detector(batch.to(self._runtime.device))
        outputs = [category.id for category in self._card.classes]
        probabilities, indices = output.logits[0].float().softmax(1)[:, outputs].cpu().max(1)
        boxes = box_convert(output.pred_boxes[0].float().cpu(), "cxcywh", "xyxy")
        boxes = boxes * torch.tensor(picture.size * 2)
        rows = zip(probabilities.tolist(), indices.tolist(), boxes.tolist(), strict=True)
        return [row for row in rows if row[0] >= _LEAST_PROBABILITY]


@functools.cache
def _detector(runtime: Runtime) -> Any:
    from transformers import DetrForObjectDetection  # noqa: PLC0415

    model: Any = fetched(DETR, lambda: DetrForObjectDetection.from_pretrained(DETR))
    # bfloat16 would round a box by several pixels.
    boxes = model.bbox_predictor
    boxes.forward = torch.autocast(runtime.device.type, enabled=False)(boxes.forward)
    boxes.register_forward_pre_hook(lambda _, inputs: inputs[0].float())
    return model.eval().to(runtime.device, memory_format=torch.channels_last)
