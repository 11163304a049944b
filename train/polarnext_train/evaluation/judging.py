"""What the held-out images say about a new model: its polish, its threshold and its AP."""

import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import compress, takewhile

from polarnext.checkpoints import ModelCard
from polarnext.inference.polish import Opinion, polished, second_opinions
from polarnext.inference.predictor import Analysis, Predictor
from polarnext.inference.sam import sam
from polarnext.inference.tiles import Finding
from polarnext.inference.tiling import Placement, centres_of, placements
from polarnext.pictures import Picture
from polarnext.recipes import Recipe
from polarnext.records import Proposal
from polarnext_train.data.samples import Sample
from polarnext_train.evaluation.average_precision import average_precision
from polarnext_train.evaluation.thresholds import best_threshold

# The weights of SAM's mask to choose from. The usual one needs no evidence, and gives way only to
# a clear lead: this many points of AP, over the square root of the number of objects.
USUAL_POLISH, _OTHER_POLISHES, _NOISE = 0.6, (0, 0.3, 0.9), 12


class _Trial:
    """A held-out image, or of a large one the tile with the most objects."""

    def __init__(self, whole: Sample, recipe: Recipe) -> None:
        self._whole, self._recipe = whole, recipe
        self.picture = Picture.of(whole.path, whole.decoding)

    @cached_property
    def place(self) -> Placement:
        places = placements(*self.picture.size, self._recipe)
        centres = centres_of([shape for _, shape in self._whole.shapes])
        return max(places, key=lambda place: place.answers_for(centres).sum())

    @cached_property
    def sample(self) -> Sample:
        objects = [found for found, _ in self._whole.shapes]
        own = self.place.answers_for(centres_of([shape for _, shape in self._whole.shapes]))
        return replace(self._whole, objects=list(compress(objects, own)))


class Judge:
    def __init__(self, predictor: Predictor, held_out: Sequence[Sample]) -> None:
        """The predictor's cache keeps what `preparations` computes."""
        self._predictor = predictor
        self._trials = [_Trial(sample, predictor.card.recipe) for sample in held_out]
        self._embedded = 0

    def preparations(self) -> Iterator[None]:
        """The frozen networks' part, an image at a time. It can be done during training."""
        predictor = self._predictor
        for trial in self._trials if predictor.model.frozen else ():
            predictor.encode(trial.picture.render(trial.place.view), predictor.cache)
            yield
        for trial in self._trials if predictor.card.polish else ():
            sam().embed(trial.picture, trial.place.view.window, predictor.cache)
            self._embedded += 1
            yield

    def verdict(self, seconds: float) -> ModelCard:
        """From as many images as the time allows, and at least one."""
        card, started = self._predictor.card, time.monotonic()
        findings: list[list[Finding]] = []
        for trial in self._trials:
            if findings and time.monotonic() > started + seconds / 2:
                break
            analysis = Analysis(self._predictor, trial.picture, [trial.place])
            findings.append(analysis.findings(trial.place))
        opinions = self._opinions(findings, started + seconds)
        weight = self._best_polish(findings, opinions)
        opinions += [[None] * len(found) for found in findings[len(opinions) :]]
        findings = self._polished(findings, opinions, weight)
        if (ap := self._ap(findings)) is None:
            return card
        found_out = {
            "polish": weight,
            "score_threshold": best_threshold(*self._outcome(findings), card.score_threshold),
            "held_out_images": len(findings),
            "held_out_ap": round(ap, 1),
        }
        return card.model_copy(update=found_out)

    def _best_polish(
        self, findings: list[list[Finding]], opinions: list[list[Opinion | None]]
    ) -> float:
        usual = self._predictor.card.polish
        if not (
            objects := sum(len(trial.sample.objects) for trial in self._trials[: len(opinions)])
        ):
            return usual
        aps = {
            weight: self._ap(self._polished(findings, opinions, weight)) or 0
            for weight in (usual, *_OTHER_POLISHES)
        }
        aps[usual] += _NOISE / math.sqrt(objects)
        return max(aps, key=aps.__getitem__)

    def _opinions(
        self, findings: list[list[Finding]], deadline: float
    ) -> list[list[Opinion | None]]:
        """For as many of the first images as there is time for."""
        done: list[list[Opinion | None]] = []
        cache = self._predictor.cache
        embedded = self._trials if math.isinf(deadline) else self._trials[: self._embedded]
        for trial, found in zip(
            embedded if self._predictor.card.polish else (), findings, strict=False
        ):
            coming = second_opinions(found, trial.picture, trial.place.view.window, cache)
            opinions = list(takewhile(lambda _: time.monotonic() < deadline, coming))
            if len(opinions) < len(found):
                break
            done.append(opinions)
        return done

    def _polished(
        self, findings: list[list[Finding]], opinions: list[list[Opinion | None]], weight: float
    ) -> list[list[Finding]]:
        return [
            polished(found, asked, weight, trial.picture.size) if weight else found
            for trial, found, asked in zip(self._trials, findings, opinions, strict=False)
        ]

    def _ap(self, findings: list[list[Finding]]) -> float | None:
        scores = average_precision(*self._outcome(findings))
        return scores.ap if scores else None

    def _outcome(self, findings: list[list[Finding]]) -> tuple[list[Sample], list[list[Proposal]]]:
        samples = [trial.sample for trial in self._trials[: len(findings)]]
        return samples, [[*map(self._predictor.proposal, found)] for found in findings]
