"""A checkpoint's predictions on a project's images, weak ones included."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import TypeAdapter

from polarnext.inference.predictor import Predictor
from polarnext.records import Proposal, derived_id
from polarnext_datasets.review.assessment.mirrors import Compute, Findings, Mirror
from polarnext_datasets.store.classes import current_class_ids

_LEAST_SCORE = 0.05
_STORED = TypeAdapter(list[Proposal])


def predictions_of(
    findings: Findings, checkpoint: Path, class_ids: list[str], mirrors: Sequence[Mirror]
) -> Iterator[tuple[Mirror, dict[str, Proposal]]]:
    """By an id that is the same in every run. `class_ids` name the network's outputs."""

    def load() -> Compute:
        predictor = Predictor.load(checkpoint)
        predictor.class_ids = class_ids
        return lambda file: _STORED.dump_json(
            predictor.analyse(file).proposals(_LEAST_SCORE),
            include={"__all__": {"class_id", "score", "outline"}},
        )

    heirs = current_class_ids(findings.project)
    for mirror, stored in findings.of(checkpoint.stem, mirrors, "Predicting", load):
        predictions = {
            derived_id(checkpoint.stem, mirror.image.id, index): found.model_copy(
                update={"class_id": heirs[found.class_id]}
            )
            for index, found in enumerate(_STORED.validate_json(stored))
            if found.class_id in heirs
        }
        yield mirror, predictions
