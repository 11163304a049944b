"""A training step's assignment and polygon loss, beside rasterising every candidate densely.

python benchmarks/raster.py SET_FOLDER
Batches are two of the set's images at the paper's size. Rays are the true ones with some noise, as
in the middle of training.
"""

import sys
from dataclasses import replace
from itertools import islice
from pathlib import Path

import torch
from timing import best_seconds, from_tests, report

from polarnext.inference.runtime import Runtime
from polarnext.networks.model import Network
from polarnext.recipes import PAPER
from polarnext.reporting import Notes
from polarnext_datasets.formats.coco import load_coco
from polarnext_train.data.augmentation import Augmentation, Freedoms
from polarnext_train.data.batches import Batch
from polarnext_train.data.samples import locate_samples
from polarnext_train.data.streamed_views import StreamedViews
from polarnext_train.data.targets import ANGLES_PER_RAY
from polarnext_train.data.visits import visits
from polarnext_train.objectives.polarnext import polar_losses

# The network only lays out the cells.
_RECIPE = PAPER.varied(encoder="resnet18", channels=32, tower_depth=0, batch_size=2)
_BATCHES = 5


def compare(model: Network, batch: Batch) -> None:
    targets, candidates = batch.targets, batch.targets.candidates
    with torch.no_grad():
        dense = model(model.encoder(*batch.inputs))
    true_rays = candidates.crossings[:, ::ANGLES_PER_RAY, 0].abs() + 1
    cells = dense.grid.cells_at(candidates.points, candidates.levels)
    dense.rays[candidates.images, cells] = true_rays * (0.2 * torch.randn_like(true_rays)).exp()
    dense, results = replace(dense, rays=dense.rays.requires_grad_()), {}
    ways = {
        "ours": lambda: polar_losses(model, dense, targets, _RECIPE, Runtime.best())["polygon"],
        "dense": lambda: from_tests("dense_raster").dense_polygon_loss(dense, targets),
    }

    def step(way: str) -> None:
        loss = ways[way]()
        results[way] = loss.item(), torch.autograd.grad(loss, dense.rays)[0].flatten()

    ours, theirs = (best_seconds(2, step, way) for way in ways)
    (loss, gradient), (dense_loss, dense_gradient) = results.values()
    report(
        f"{len(targets.objects.classes)} objects, {len(candidates)} candidates",
        f"{1000 * ours:.0f} ms | dense {1000 * theirs:.0f} ms | {theirs / ours:.1f} times | "
        f"loss off by {abs(loss - dense_loss):.4f} | "
        f"gradient's cosine {torch.cosine_similarity(gradient, dense_gradient, 0):.3f}",
    )


def main(folder: Path) -> None:
    torch.manual_seed(0)
    labels = load_coco(folder / "train.json", Notes())
    samples = locate_samples(labels.images, folder / "images", Notes())
    augmentation = Augmentation(_RECIPE, {one.id: 0 for one in labels.classes}, Freedoms())
    batches = StreamedViews(visits(samples, _RECIPE, 0), augmentation, workers=0, seen=set())
    model = Network(_RECIPE, 1)
    for batch in islice(iter(batches.next_batch, None), _BATCHES):
        compare(model, replace(batch, targets=replace(batch.targets, looked_for=torch.ones(2, 1))))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
