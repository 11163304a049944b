"""COCO's mask AP, computed by pycocotools."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from polarnext.geometry.masks import to_rle
from polarnext.records import Outline, Proposal
from polarnext_train.data.samples import Sample


@dataclass(frozen=True)
class AveragePrecision:
    """From 0 to 100."""

    ap: float
    ap50: float
    ap75: float


def average_precision(
    samples: Sequence[Sample], proposals: Sequence[Sequence[Proposal]], evaluation: type = COCOeval
) -> AveragePrecision | None:
    """None if the images hold no object. Proposals name their class by its category id."""
    truths = [
        _entry(index, sample, found.category_id, found.outline, iscrowd=int(found.crowd))
        for index, sample in enumerate(samples)
        for found in sample.objects
    ]
    if all(truth["iscrowd"] for truth in truths):
        return None
    results = [
        _entry(index, sample, int(proposal.class_id), proposal.outline, score=proposal.score)
        for index, (sample, found) in enumerate(zip(samples, proposals, strict=True))
        for proposal in found
        # Nobody looked for such a class in this image, so nobody can call the proposal wrong.
        if int(proposal.class_id) not in sample.gaps.category_ids
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        judge = evaluation(_index(samples, truths), _index(samples, results), "segm")
        judge.params.maxDets = [max(100, *(len(sample.objects) for sample in samples))]
        judge.params.areaRng, judge.params.areaRngLbl = judge.params.areaRng[:1], ["all"]
        judge.evaluate()
        judge.accumulate()
    # By IoU threshold from 0.5 to 0.95; classes without objects hold -1.
    by_overlap = [100 * float(row[row >= 0].mean()) for row in judge.eval["precision"]]
    return AveragePrecision(sum(by_overlap) / len(by_overlap), by_overlap[0], by_overlap[5])


def _entry(
    index: int, sample: Sample, category_id: int, outline: Outline, **more: float
) -> dict[str, Any]:
    mask = to_rle(outline, sample.width, sample.height)
    # All sizes are scored together, so the area plays no part.
    return {"image_id": index, "category_id": category_id, "segmentation": mask, "area": 1, **more}


def _index(samples: Sequence[Sample], entries: list[dict[str, Any]]) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [
            {"id": index, "width": sample.width, "height": sample.height}
            for index, sample in enumerate(samples)
        ],
        "categories": [{"id": found} for found in {entry["category_id"] for entry in entries}],
        # pycocotools takes the id 0 to mean "unmatched".
        "annotations": [{"id": number, **entry} for number, entry in enumerate(entries, 1)],
    }
    coco.createIndex()
    return coco
