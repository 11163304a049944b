"""Does the queue's order teach a model more than a random one?

python benchmarks/queue_order.py SET_FOLDER... [--seeds 2]
A model trained on four images orders a pool; ten more are labelled, its first ten or random ones;
and a model trained on all fourteen is scored on another part of train.json. Each run takes 18 seconds.
"""

import argparse
import random
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from polarnext.inference.predictor import Predictor
from polarnext.recipes import QUICK
from polarnext.reporting import Notes
from polarnext_datasets.formats.coco import load_coco
from polarnext_datasets.formats.labels import LabelledImage
from polarnext_datasets.store.queue import doubt_of, teaching_order
from polarnext_train.budget import Budget
from polarnext_train.data.samples import locate_samples
from polarnext_train.evaluation.average_precision import average_precision
from polarnext_train.trainer import train

FIRST, ADDED, POOL, SCORED, MINUTES = 4, 10, 50, 25, 0.3


def compare(folder: Path, seed: int, checkpoint: Path) -> list[float]:
    """Mask AP after the queue's choice, and after a random one."""
    labels, images = load_coco(folder / "train.json", Notes()), folder / "images"
    shuffled = random.Random(seed).sample(labels.images, len(labels.images))
    count = min(SCORED, len(shuffled) // 3)
    scored, known = locate_samples(shuffled[:count], images, Notes()), shuffled[count:][:FIRST]
    pool = shuffled[count + FIRST :][:POOL]

    def trained_on(chosen: list[LabelledImage]) -> Predictor:
        budget = Budget(QUICK, MINUTES)
        subset = replace(labels, images=chosen)
        train(subset, images, checkpoint, recipe=QUICK, budget=budget, notes=Notes(), seed=seed)
        return Predictor.load(checkpoint)

    first = trained_on(known)
    looks = (first.analyse(images / image.file_name) for image in pool)
    embeddings, doubts = zip(
        *((a.embedding, doubt_of(a.proposals(0.05))) for a in looks), strict=True
    )
    finished = [first.analyse(images / image.file_name).embedding for image in known]
    order = teaching_order(np.array(embeddings), np.array(doubts), np.array(finished))
    results = []
    for added in ([pool[index] for index in order[:ADDED]], pool[:ADDED]):
        model = trained_on(known + added)
        scores = average_precision(scored, [model.analyse(s.path).proposals() for s in scored])
        results.append(scores.ap if scores else 0)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    print("| Set | Queue | Random | Difference by seed |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for folder in options.sets:
            runs = [compare(folder, seed, Path(scratch, "model")) for seed in range(options.seeds)]
            means = " | ".join(f"{statistics.mean(way):.1f}" for way in zip(*runs, strict=True))
            differences = ", ".join(f"{ours - chance:+.1f}" for ours, chance in runs)
            print(f"| {folder.name} | {means} | {differences} |", flush=True)


if __name__ == "__main__":
    main()
