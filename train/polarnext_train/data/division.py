"""Which images a run learns from, and which it is judged on."""

from dataclasses import dataclass, replace
from pathlib import Path

from polarnext.errors import UserError
from polarnext.recipes import Recipe
from polarnext.records import Split
from polarnext.reporting import Notes
from polarnext_datasets.exchange.splits import choose_splits
from polarnext_datasets.formats.labels import LabelSet
from polarnext_train.budget import Budget
from polarnext_train.context import Context
from polarnext_train.data.samples import Gaps, Sample, fingerprint_samples, locate_samples
from polarnext_train.distributed import process_count


@dataclass(frozen=True)
class Division:
    trained: list[Sample]
    held_out: list[Sample]
    splits: dict[str, Split]
    fingerprints: dict[str, int]


def divide(
    labels: LabelSet, folder: Path, recipe: Recipe, budget: Budget, notes: Notes, context: Context
) -> Division:
    for image in labels.images:
        if not image.finished:
            notes.add("Left out images that are not finished", image.file_name)
    finished = [image for image in labels.images if image.finished]
    if not finished:
        raise UserError("There is no finished image to train on; finish one first.")

    # Several processes must come to the same images, whatever their clocks say.
    clock = budget if process_count() == 1 else None

    def urgency(name: str) -> int:
        return {"held_out": 2, None: 1, "trained": 0}[context.splits.get(name)]

    located = [
        replace(sample, gaps=context.gaps.get(sample.name, Gaps()), decoding=context.decoding)
        for sample in locate_samples(finished, folder, notes, clock, urgency)
    ]
    prints = fingerprint_samples(located, notes, clock)
    readable = [sample for sample in located if sample.name in prints]
    # An image that is finished only in part cannot be judged, so it is never newly held out.
    in_part: dict[str, Split] = {one.name: "trained" for one in readable if one.gaps.finished_area}
    # The papers' recipes hold out nothing more, but what a project has held out stays so.
    splits = choose_splits(prints, {**in_part, **context.splits}, None if recipe.automatic else 0)
    trained = [sample for sample in readable if splits.get(sample.name) != "held_out"]
    if not any(not found.crowd for sample in trained for found, _ in sample.shapes):
        raise UserError("The images that can be trained on hold no object; outline one first.")
    held = (sample for sample in readable if splits.get(sample.name) == "held_out")
    judged = [sample for sample in held if sample.name not in in_part]
    return Division(trained, judged, splits, prints)
