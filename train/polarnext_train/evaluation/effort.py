"""A simulated annotator, who counts the actions that finishing an image takes.

docs/method.md gives the rules.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from polarnext.geometry.masks import mask_iou, to_mask
from polarnext.geometry.outlines import from_shape, points_of, to_shape
from polarnext.inference.predictor import Analysis
from polarnext.inference.prompting import corrected
from polarnext.inference.sam import Embedding, Prompt, sam
from polarnext.records import Outline, Point, Proposal
from polarnext_train.data.samples import Sample
from polarnext_train.evaluation.thresholds import DONE_IOU

IMAGES = 20
_MOST_CLICKS, _MOST_MOVED_VERTICES = 3, 3
_NEAR_MISS_IOU = 0.6
_TOLERANCES = 24
# For an object so small that no polygon of whole pixels fills it.
_PLAIN_BOX_ACTIONS = 5

Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class _Outcome:
    """One true object: what it costs with no proposal, and what the proposals did for it."""

    by_hand: int
    by_clicks: int
    # Actions spent on its proposal, and whether the object is done after them.
    spent: int
    done: bool
    spent_with_tools: int
    done_with_tools: bool


@dataclass
class Effort:
    outcomes: list[_Outcome] = field(default_factory=list)
    # Finishing each image, and deleting each proposal that is near no object.
    finishes: int = 0
    deletions: int = 0

    def add(
        self, sample: Sample, shown: Sequence[Proposal], analysis: Analysis, embedding: Embedding
    ) -> None:
        image = _Image(analysis, embedding)
        left = {index: image.mask(found.outline) for index, found in enumerate(shown)}
        truths = [(found, image.mask(found.outline)) for found in sample.objects if not found.crowd]
        matches: dict[int, int] = {}
        for least_iou in (DONE_IOU, _NEAR_MISS_IOU):
            for number, (found, truth) in enumerate(truths):
                near = [index for index, mask in left.items() if mask_iou(mask, truth) >= least_iou]
                if near and number not in matches:
                    right = (i for i in near if shown[i].class_id == str(found.category_id))
                    matches[number] = next(right, near[0])
                    del left[matches[number]]
        for number, (found, truth) in enumerate(truths):
            by_hand = _by_hand(truth)
            costs = by_hand, image.by_clicks(truth) or _MOST_CLICKS + by_hand
            if number not in matches:
                self.outcomes.append(_Outcome(*costs, 0, False, 0, False))
                continue
            proposal = shown[matches[number]]
            renaming = int(proposal.class_id != str(found.category_id))
            if mask_iou(image.mask(proposal.outline), truth) >= DONE_IOU:
                self.outcomes.append(_Outcome(*costs, renaming, True, renaming, True))
                continue
            tries, repaired = image.repair(proposal, found.outline, truth)
            spent = tries + (renaming if repaired else 1)
            self.outcomes.append(_Outcome(*costs, 1, False, spent, repaired))
        self.finishes += 1
        self.deletions += len(left)

    @property
    def by_hand(self) -> float:
        return self._per_object(lambda one: one.by_hand)

    @property
    def by_clicks(self) -> float:
        return self._per_object(lambda one: one.by_clicks)

    @property
    def baseline(self) -> float:
        return min(self.by_hand, self.by_clicks)

    @property
    def ours(self) -> float:
        return self._with_proposals(lambda one: (one.spent, one.done))

    @property
    def ours_with_tools(self) -> float:
        return self._with_proposals(lambda one: (one.spent_with_tools, one.done_with_tools))

    @property
    def untouched(self) -> float:
        return sum(one.done and not one.spent for one in self.outcomes) / len(self.outcomes)

    def _with_proposals(self, result: Callable[[_Outcome], tuple[int, bool]]) -> float:
        drawing = self.by_hand <= self.by_clicks

        def cost(one: _Outcome) -> int:
            spent, done = result(one)
            return spent + (0 if done else one.by_hand if drawing else one.by_clicks)

        return self._per_object(cost) + self.deletions / len(self.outcomes)

    def _per_object(self, cost: Callable[[_Outcome], int]) -> float:
        return (self.finishes + sum(map(cost, self.outcomes))) / len(self.outcomes)


class _Image:
    """The product's tools at work on one image."""

    def __init__(self, analysis: Analysis, embedding: Embedding) -> None:
        self._size, self._analysis, self._embedding = analysis.size, analysis, embedding

    def mask(self, outline: Outline) -> Mask:
        return (
            to_mask(outline, *self._size).view(bool)
            if outline
            else np.zeros(self._size[::-1], bool)
        )

    def by_clicks(self, truth: Mask) -> int | None:
        """The clicks and one action to close, or None if they do not get there."""
        mask = np.zeros_like(truth)
        clicks: tuple[list[Point], list[Point]] = [], []
        for count in range(1, _MOST_CLICKS + 1):
            point, inside = _deepest_error(mask, truth)
            clicks[not inside].append(point)
            # SAM's own mask, as other tools show it: simplifying must not weaken the baseline.
            best, _ = sam().segment(self._embedding, Prompt.of(*clicks))
            mask = cv2.resize(best.logits, self._size, interpolation=cv2.INTER_LINEAR) > 0
            if mask_iou(mask, truth) >= DONE_IOU:
                return count + 1
        return None

    def repair(self, proposal: Proposal, wanted: Outline, truth: Mask) -> tuple[int, bool]:
        """The tries that it takes, and whether the last one succeeds."""
        tries = 0
        for tries, outline in enumerate(self._attempts(proposal, wanted, truth), 1):
            if mask_iou(self.mask(outline), truth) >= DONE_IOU:
                return tries, True
        return tries, False

    def _attempts(self, proposal: Proposal, wanted: Outline, truth: Mask) -> Iterator[Outline]:
        """A corrective click, another starting point, then vertices; each kept only if it helps."""

        def better(*outlines: Outline) -> Outline:
            return max(outlines, key=lambda outline: mask_iou(self.mask(outline), truth))

        point, inside = _deepest_error(self.mask(proposal.outline), truth)
        clicked = from_shape(corrected(self._embedding, to_shape(proposal.outline), point, inside))
        yield clicked
        best = better(proposal.outline, clicked)
        for other in [one for one in proposal.candidates if one != proposal.start][:1]:
            found = self._analysis.proposal_from((other.x, other.y))
            yield (best := better(best, found.outline if found else best))
        for _ in range(_MOST_MOVED_VERTICES):
            yield (best := _worst_vertex_moved(best, to_shape(wanted)))


def _by_hand(truth: Mask) -> int:
    """The vertices of the simplest polygon that is good enough, and closing each ring."""
    left, top, width, height = cv2.boundingRect(truth.view(np.uint8))
    cut = truth[top : top + height, left : left + width].astype(np.uint8)
    if not cut.size:
        return _PLAIN_BOX_ACTIONS
    contours, _ = cv2.findContours(cut, cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
    for tolerance in np.geomspace(max(width, height) / 4, 0.3, _TOLERANCES):
        simplified = (cv2.approxPolyDP(contour, tolerance, True) for contour in contours)
        rings = [ring for ring in simplified if len(ring) > 2]
        drawn = cv2.fillPoly(np.zeros_like(cut), rings, (1,))
        if mask_iou(drawn > 0, cut > 0) >= DONE_IOU:
            break
    return sum(len(ring) + 1 for ring in rings) or _PLAIN_BOX_ACTIONS


def _deepest_error(mask: Mask, truth: Mask) -> tuple[Point, bool]:
    """The wrong pixel that is farthest from any right one, and whether it is a missing one."""
    missing, extra = (
        cv2.distanceTransform(np.pad(wrong, 1).view(np.uint8), cv2.DIST_L2, 3)
        for wrong in (truth & ~mask, mask & ~truth)
    )
    inside = bool(missing.max() >= extra.max())
    y, x = np.unravel_index((missing if inside else extra).argmax(), missing.shape)
    return (float(x) - 0.5, float(y) - 0.5), inside


def _worst_vertex_moved(outline: Outline, wanted: shapely.MultiPolygon) -> Outline:
    """The vertex nearest to the worst miss goes to the true boundary."""
    rings = [[points_of(ring).copy() for ring in part] for part in outline]
    ring = max((part[0] for part in rings), key=len)
    own, true = shapely.points(ring), shapely.points(shapely.get_coordinates(wanted))
    strays = shapely.distance(own, wanted.boundary)
    unreached = shapely.distance(true, to_shape(outline).boundary)
    if unreached.max() > strays.max():
        target = true[unreached.argmax()]
        ring[shapely.distance(own, target).argmin()] = shapely.get_coordinates(target)[0]
    else:
        way = shapely.shortest_line(own[strays.argmax()], wanted.boundary)
        ring[strays.argmax()] = shapely.get_coordinates(way)[1]
    return [[points.ravel().tolist() for points in part] for part in rings]
