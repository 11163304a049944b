"""Making a synced dataset ready to review. It changes no label, here or in FiftyOne."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

import fiftyone as fo
import numpy as np

from polarnext.checkpoints import read_card
from polarnext.inference.embeddings import EMBEDDING_NAME, Embedder
from polarnext.records import Proposal
from polarnext.reporting import Notes, OnProgress, counted, ignore_progress
from polarnext_app.workflows.cross_check import FEWEST_IMAGES, Fold, current_folds, unseen_by
from polarnext_app.workflows.sync import connected
from polarnext_datasets.review.assessment import similarity
from polarnext_datasets.review.assessment.evaluation import Evaluation
from polarnext_datasets.review.assessment.mirrors import Compute, Findings, Mirror, mirrors_of
from polarnext_datasets.review.assessment.mistakes import Ranking
from polarnext_datasets.review.assessment.overlaps import Overlaps
from polarnext_datasets.review.assessment.predictions import predictions_of
from polarnext_datasets.review.assessment.uncertainty import publish_uncertainty, uncertainty
from polarnext_datasets.review.assessment.views import save_views
from polarnext_datasets.review.documents import Documents
from polarnext_datasets.review.names import ClassNames
from polarnext_datasets.store.annotations import annotations_of
from polarnext_datasets.store.models import StoredModel, all_models, current_model_id
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.proposals import proposals_of

_CROSS_CHECK = "cross_check"
# Automatic training makes dozens, and each has to look at every finished image.
_MOST_MODELS = 3


def assess(
    location: Location, minutes: float | None = None, on_progress: OnProgress = ignore_progress
) -> list[str]:
    """With `minutes`, the models that look for mistakes are trained afresh, for that long."""
    notes = Notes()
    with connected(location, lock="assess") as (project, dataset):
        if not (mirrors := mirrors_of(project, Documents(dataset))):
            return ["FiftyOne has no image of this project to assess."]
        findings = Findings(project, notes, on_progress)
        job = _Assessment(dataset, mirrors, findings)
        models = _latest_models(project)
        fields = [f"model_{model.id}" for model in models]

        def show_so_far() -> None:
            save_views(dataset, [*filter(dataset.has_field, [*fields, _CROSS_CHECK])])

        # What reviewers want first comes first.
        if models:
            job.evaluate(models[0], fields[0])
            show_so_far()
        groups = job.compare_images()
        show_so_far()
        folds = current_folds(project, groups, minutes, notes, on_progress)
        ranked = job.rank_mistakes(folds, groups)
        show_so_far()
        for model, field in zip(models[1:], fields[1:], strict=True):
            job.evaluate(model, field)
            show_so_far()
        checkpoints = [model.checkpoint.stem for model in models if model.checkpoint]
        findings.keep_only([EMBEDDING_NAME, *checkpoints, *(fold.name for fold in folds)])
    alike = sum(len(group) for group in groups if len(group) > 1)
    mistakes = (
        f"likely mistakes ranked on {counted(ranked, 'image')}"
        if folds
        else f"no ranking of mistakes, which takes {FEWEST_IMAGES} varied finished images"
    )
    summary = (
        f"FiftyOne's saved views are up to date (reload its page): {counted(len(models), 'model')} "
        f"evaluated, {counted(alike, 'near-duplicate')}, {mistakes}."
    )
    return [summary, *notes.lines()]


def _latest_models(project: Project) -> list[StoredModel]:
    """The one that proposes comes first."""
    chosen = current_model_id(project)
    trained = [one for one in all_models(project) if one.checkpoint and one.checkpoint.is_file()]
    return sorted(trained, key=lambda one: (one.id != chosen, -one.id))[:_MOST_MODELS]


class _Assessment:
    def __init__(self, dataset: fo.Dataset, mirrors: list[Mirror], findings: Findings) -> None:
        self._project, self._dataset, self._mirrors = findings.project, dataset, mirrors
        self._findings, self._names = findings, ClassNames(findings.project)
        # By sample id, from the first model that looks at it.
        self._uncertainty: dict[str, float] = {}

    def evaluate(self, model: StoredModel, field: str) -> None:
        assert model.checkpoint
        evaluation = Evaluation(self._dataset, field, self._names)
        finished = [mirror for mirror in self._mirrors if mirror.finished]
        self._judge(model.checkpoint, model.class_ids, finished, evaluation)
        evaluation.publish()
        for mirror in self._mirrors:
            if not mirror.finished and mirror.image.proposed_by == model.id:
                proposals = proposals_of(self._project, mirror.image.id).values()
                self._note_uncertainty(mirror, proposals, model.card.score_threshold)
        publish_uncertainty(self._dataset, self._uncertainty)

    def compare_images(self) -> list[list[Mirror]]:
        """Returns the images in groups of near-duplicates, most of them groups of one."""

        def load() -> Compute:
            embedder = Embedder()
            return lambda file: embedder.embed(file).tobytes()

        embedded = self._findings.of(EMBEDDING_NAME, self._mirrors, "Embedding", load)
        vectors = {mirror.sample_id: np.frombuffer(value, np.float32) for mirror, value in embedded}
        if not vectors:
            return []
        numbers, groups = similarity.duplicate_groups(vectors), defaultdict(list)
        similarity.publish_duplicates(self._dataset, numbers)
        similarity.publish_embeddings(self._dataset, vectors)
        for mirror in self._mirrors:
            if mirror.sample_id in numbers:
                groups[numbers[mirror.sample_id]].append(mirror)
        return list(groups.values())

    def rank_mistakes(self, folds: list[Fold], groups: list[list[Mirror]]) -> int:
        """Returns how many images were judged."""
        if not folds:
            return 0
        evaluation = Evaluation(self._dataset, _CROSS_CHECK, self._names)
        ranking, judged = Ranking(self._dataset, self._names), unseen_by(folds, groups)
        for fold, mirrors in zip(folds, judged, strict=True):
            self._judge(
                fold.checkpoint(self._project), fold.class_ids, mirrors, evaluation, ranking
            )
        evaluation.publish()
        ranking.publish()
        publish_uncertainty(self._dataset, self._uncertainty)
        return sum(map(len, judged))

    def _judge(
        self,
        checkpoint: Path,
        class_ids: list[str],
        mirrors: list[Mirror],
        evaluation: Evaluation,
        ranking: Ranking | None = None,
    ) -> None:
        threshold = read_card(checkpoint).score_threshold
        for mirror, predictions in predictions_of(self._findings, checkpoint, class_ids, mirrors):
            overlaps = Overlaps(predictions, annotations_of(self._project, mirror.image.id))
            evaluation.add(mirror, overlaps, threshold)
            self._note_uncertainty(mirror, predictions.values(), threshold)
            if ranking:
                ranking.add(mirror, overlaps)

    def _note_uncertainty(
        self, mirror: Mirror, proposals: Iterable[Proposal], threshold: float
    ) -> None:
        scores = (found.score for found in proposals)
        self._uncertainty.setdefault(mirror.sample_id, uncertainty(scores, threshold))
