"""A model's predictions against the annotations, in the form of FiftyOne's COCO evaluation.

Its `evaluate_detections` would save every sample by list position, under the reviewer's hands.
"""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import fiftyone as fo
from fiftyone.utils.eval.coco import COCOEvaluationConfig

from polarnext.records import FINISHED_STATUSES
from polarnext_datasets.review.assessment.mirrors import Mirror
from polarnext_datasets.review.assessment.overlaps import Overlaps
from polarnext_datasets.review.dataset import add_polylines_field
from polarnext_datasets.review.documents import Document, Documents, polylines_field
from polarnext_datasets.review.exchanges import ANNOTATIONS
from polarnext_datasets.review.polylines import proposed_polyline

LEAST_IOU = 0.5
_OUTCOMES = ("tp", "fp", "fn")


class Match(NamedTuple):
    """In the order that FiftyOne's results take. Either side may be absent."""

    true_class: str | None
    predicted_class: str | None
    iou: float | None
    score: float | None
    annotation_id: str | None
    prediction_id: str | None


def evaluation_key(field: str) -> str:
    return f"eval_{field}"


class Evaluation:
    """Takes the finished images one by one, and writes their predictions to `field`."""

    def __init__(self, dataset: fo.Dataset, field: str, names: Mapping[str, str]) -> None:
        add_polylines_field(dataset, field)
        self._dataset, self._documents, self._names = dataset, Documents(dataset), names
        self._field, self._key = field, evaluation_key(field)
        self._method = COCOEvaluationConfig(field, ANNOTATIONS, LEAST_IOU, classwise=False).build()
        self._method.register_samples(dataset, self._key)
        self._matches: list[Match] = []
        self._sample_ids: list[str] = []

    def add(self, mirror: Mirror, overlaps: Overlaps, least_score: float) -> None:
        matches, predictions = self._matched(overlaps, least_score), overlaps.predictions
        counts = Counter[str]()
        polylines, remarks = [], dict[str, Document]()
        for match in matches:
            right = match.true_class == match.predicted_class
            if key := match.prediction_id:
                name, outcome = match.predicted_class or "", "tp" if right else "fp"
                polyline = proposed_polyline(key, predictions[key], name, mirror.size)
                polylines.append(polyline | self._remarks(outcome, match.annotation_id, match.iou))
                counts[outcome] += 1
            if key := match.annotation_id:
                outcome = "tp" if right else "fn"
                remarks.setdefault(key, self._remarks(outcome, match.prediction_id, match.iou))
                counts["fn"] += not right
        totals = {f"{self._key}_{outcome}": counts[outcome] for outcome in _OUTCOMES}
        self._documents.remark(mirror.sample_id, {self._field: polylines_field(polylines)} | totals)
        self._documents.remark_labels(mirror.sample_id, ANNOTATIONS, remarks)
        self._matches += matches
        self._sample_ids.append(mirror.sample_id)

    def publish(self) -> None:
        """Clears images that are no longer finished, and stores the results for the App's panel."""
        self._documents.forget_remarks(
            self._sample_ids,
            [self._field, *(f"{self._key}_{outcome}" for outcome in _OUTCOMES)],
            [f"{ANNOTATIONS}.polylines.{name}" for name in self._remarks("", None, None)],
        )
        self._dataset.reload()
        finished = self._dataset.match({"status": {"$in": [*map(str, FINISHED_STATUSES)]}})
        method, classes = self._method, list(dict.fromkeys(self._names.values()))
        method.register_run(finished, self._key, cleanup=False)
        results = method.generate_results(finished, self._matches, self._key, classes)
        method.save_run_results(finished, self._key, results)
        method.add_fields_to_sidebar_group(finished, self._key, (self._field, ANNOTATIONS))

    def _matched(self, overlaps: Overlaps, least_score: float) -> list[Match]:
        """The best score chooses first. A crowd comes last, and takes any number of its class."""
        annotations, names = overlaps.annotations, self._names
        matches, taken = [], set()
        for key, found in sorted(overlaps.predictions.items(), key=lambda pair: -pair[1].score):
            if found.score < least_score:
                break
            choices = [
                (not annotations[other].crowd, iou, other)
                for other, iou in overlaps.ious[key].items()
                if iou >= LEAST_IOU
                and (
                    annotations[other].class_id == found.class_id
                    if annotations[other].crowd
                    else other not in taken
                )
            ]
            _, iou, other = max(choices) if choices else (False, None, None)
            truth = names[annotations[other].class_id] if other else None
            matches.append(Match(truth, names[found.class_id], iou, found.score, other, key))
            taken.add(other)
        return matches + [
            Match(names[found.class_id], None, None, None, key, None)
            for key, found in annotations.items()
            if key not in taken
        ]

    def _remarks(self, outcome: str, partner: str | None, iou: float | None) -> Document:
        return {self._key: outcome, f"{self._key}_id": partner or "", f"{self._key}_iou": iou}
