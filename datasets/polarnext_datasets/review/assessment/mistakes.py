"""Likely label mistakes: where a model that never saw the image disagrees with its labels."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import fiftyone as fo

from polarnext.records import Proposal, derived_id
from polarnext_datasets.review.assessment.evaluation import LEAST_IOU
from polarnext_datasets.review.assessment.mirrors import Mirror
from polarnext_datasets.review.assessment.overlaps import Overlaps
from polarnext_datasets.review.dataset import add_field, add_polylines_field
from polarnext_datasets.review.documents import Documents, polylines_field
from polarnext_datasets.review.polylines import Polyline, proposed_polyline

SUSPECTS, MISTAKENNESS = "suspects", "mistakenness"
_LEAST_SHOWN = 0.1


@dataclass(frozen=True)
class Suspect:
    # What the model says is there. Its score is how likely the labels are wrong, from 0 to 1.
    suggestion: Proposal
    # The annotation whose class is in doubt; None where one seems to be missing.
    annotation_id: str | None = None


def find_suspects(overlaps: Overlaps) -> list[Suspect]:
    return [*_wrong_classes(overlaps), *_missing_objects(overlaps)]


def _wrong_classes(overlaps: Overlaps) -> Iterator[Suspect]:
    """Scored by the lead of the best class over the annotation's own."""
    scores: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for key, found in overlaps.predictions.items():
        for other, iou in overlaps.ious[key].items():
            if iou >= LEAST_IOU and not overlaps.annotations[other].crowd:
                scores[other][found.class_id] = max(scores[other][found.class_id], found.score)
    for key, by_class in scores.items():
        annotation, best = overlaps.annotations[key], max(by_class, key=by_class.__getitem__)
        if (lead := by_class[best] - by_class[annotation.class_id]) > 0:
            yield Suspect(Proposal(class_id=best, score=lead, outline=annotation.outline), key)


def _missing_objects(overlaps: Overlaps) -> Iterator[Suspect]:
    """Scored by the prediction's score, which fades to nothing as an annotation matches it."""
    for key, found in overlaps.predictions.items():
        if (apart := 1 - max(overlaps.ious[key].values(), default=0) / LEAST_IOU) > 0:
            yield Suspect(found.model_copy(update={"score": found.score * apart}))


class Ranking:
    """Takes the judged images one by one, and writes what is suspected on each."""

    def __init__(self, dataset: fo.Dataset, names: Mapping[str, str]) -> None:
        add_polylines_field(dataset, SUSPECTS)
        add_field(dataset, MISTAKENNESS, fo.FloatField)
        self._documents, self._names = Documents(dataset), names
        self._sample_ids: list[str] = []

    def add(self, mirror: Mirror, overlaps: Overlaps) -> None:
        suspects = find_suspects(overlaps)
        shown = [suspect for suspect in suspects if suspect.suggestion.score >= _LEAST_SHOWN]
        values = {
            SUSPECTS: polylines_field(self._polyline(mirror, suspect) for suspect in shown),
            MISTAKENNESS: max((suspect.suggestion.score for suspect in suspects), default=0.0),
        }
        self._documents.remark(mirror.sample_id, values)
        self._sample_ids.append(mirror.sample_id)

    def publish(self) -> None:
        self._documents.forget_remarks(self._sample_ids, [SUSPECTS, MISTAKENNESS], [])

    def _polyline(self, mirror: Mirror, suspect: Suspect) -> Polyline:
        found, key = suspect.suggestion, derived_id(mirror.sample_id, suspect)
        name = self._names[found.class_id]
        return proposed_polyline(key, found, name, mirror.size) | {
            "label": f"{'really' if suspect.annotation_id else 'missing'} {name}?",
            "filled": False,
            "annotation_id": suspect.annotation_id,
        }
