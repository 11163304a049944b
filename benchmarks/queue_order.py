"""Do images chosen by the model teach it more than a shuffled queue does?

python benchmarks/queue_order.py SET_FOLDER... [--seeds 2]
A model trained on four images chooses ten more from a pool, or chance does. A model trained on all
fourteen is then scored on another part of train.json. Each run takes 18 seconds.
"""

import argparse
import random
import statistics
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from polarnext.geometry.views import View
from polarnext.images import read_image
from polarnext.inference.predictor import Predictor
from polarnext.networks.encoders import normalised_batch
from polarnext.recipes import QUICK
from polarnext.reporting import Notes
from polarnext_datasets.formats.coco import load_coco
from polarnext_datasets.formats.labels import LabelledImage
from polarnext_train.budget import Budget
from polarnext_train.context import Options
from polarnext_train.data.samples import locate_samples
from polarnext_train.evaluation.average_precision import average_precision
from polarnext_train.trainer import train

FIRST, ADDED, POOL, SCORED, MINUTES = 4, 10, 50, 25, 0.3


def impression(model: Predictor, path: Path) -> tuple[np.ndarray, float]:
    """The image as a vector of length 1, and the model's doubt there, from 0 to 1."""
    analysis = model.analyse(path)
    view = View.of_whole(*analysis.size, model.card.recipe.scale_for(*analysis.size))
    batch = normalised_batch([view.render(read_image(path))]).to(model.runtime.device)
    with torch.inference_mode():
        embedding = model.model.encoder(batch)[-1][0].float().mean((1, 2)).cpu().numpy()
    scores = np.array([proposal.score for proposal in analysis.proposals(0.05)])
    doubt = 1 - scores @ scores / scores.sum() if scores.any() else 0.5
    return embedding / np.linalg.norm(embedding), doubt


def most_instructive(embeddings: np.ndarray, doubts: np.ndarray, finished: np.ndarray) -> list[int]:
    """Each next image stands for the most doubted ones that none so far resembles."""
    likeness, covered = embeddings @ embeddings.T, (embeddings @ finished.T).max(1, initial=0)
    chosen: list[int] = []
    for _ in range(ADDED):
        gains = np.maximum(likeness - covered, 0) @ (0.5 + doubts)
        gains[chosen] = -1
        chosen.append(int(gains.argmax()))
        covered = np.maximum(covered, likeness[chosen[-1]])
    return chosen


def compare(folder: Path, seed: int, checkpoint: Path) -> list[float]:
    """Mask AP after the model's choice, and after a random one."""
    labels, images = load_coco(folder / "train.json", Notes()), folder / "images"
    shuffled = random.Random(seed).sample(labels.images, len(labels.images))
    count = min(SCORED, len(shuffled) // 3)
    scored, known = locate_samples(shuffled[:count], images, Notes()), shuffled[count:][:FIRST]
    pool = shuffled[count + FIRST :][:POOL]

    def trained_on(chosen: list[LabelledImage]) -> Predictor:
        budget = Budget(QUICK, MINUTES)
        subset = replace(labels, images=chosen)
        train(
            subset,
            images,
            checkpoint,
            recipe=QUICK,
            budget=budget,
            notes=Notes(),
            options=Options(seed),
        )
        return Predictor.load(checkpoint)

    first = trained_on(known)
    embeddings, doubts = zip(*(impression(first, images / i.file_name) for i in pool), strict=True)
    finished = [impression(first, images / image.file_name)[0] for image in known]
    order = most_instructive(np.array(embeddings), np.array(doubts), np.array(finished))
    results = []
    for added in ([pool[index] for index in order], pool[:ADDED]):
        model = trained_on(known + added)
        scores = average_precision(scored, [model.analyse(s.path).proposals() for s in scored])
        results.append(scores.ap if scores else 0)
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    print("| Set | Chosen | Shuffled | Difference by seed |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for folder in options.sets:
            runs = [compare(folder, seed, Path(scratch, "model")) for seed in range(options.seeds)]
            means = " | ".join(f"{statistics.mean(way):.1f}" for way in zip(*runs, strict=True))
            differences = ", ".join(f"{ours - chance:+.1f}" for ours, chance in runs)
            print(f"| {folder.name} | {means} | {differences} |", flush=True)


if __name__ == "__main__":
    main()
