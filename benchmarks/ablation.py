"""The six rows of the paper's ablation, with a small network and equal steps.

python benchmarks/ablation.py SET_FOLDER [--epochs 12] [--seeds 0 1]
"""

import argparse
import tempfile
from pathlib import Path

from timing import report

from polarnext.recipes import PAPER
from polarnext_app.workflows.evaluate import evaluate
from polarnext_app.workflows.retrain import Run, train_from_file

SMALL = PAPER.varied(
    encoder="resnet18",
    channels=64,
    tower_depth=2,
    norm_groups=8,
    short_side=192,
    long_side=192,
    # Some sets have left and right classes.
    mirror=False,
    optimiser="adamw",
    batch_size=2,
    learning_rate=5e-4,
    weight_decay=0.05,
    warm_up_steps=50,
)
# Weight, loss, cost and APSD, with the paper's AP on COCO.
ROWS = {
    (False, False, False, False): 29.1,
    (True, False, False, False): 30.3,
    (True, True, False, False): 31.0,
    (False, False, False, True): 28.6,
    (True, True, False, True): 30.7,
    (True, True, True, True): 33.9,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--epochs", type=int, default=12)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    options = parser.parse_args()
    folder, images = options.set, options.set / "images"
    for seed in options.seeds:
        for switches, published in ROWS.items():
            weight, loss, cost, apsd = switches
            recipe = SMALL.varied(
                weight="iou" if weight else "centerness",
                polygon_loss=loss,
                polygon_cost=cost,
                apsd=apsd,
            )
            with tempfile.TemporaryDirectory() as scratch:
                model = Path(scratch, "model.safetensors")
                run = Run(seed, recipe=recipe, epochs=options.epochs)
                trained = train_from_file(folder / "train.json", images, model, run)[0]
                judged = evaluate(model, folder / "val.json", images)[1][0]
            row = " | ".join("on" if switch else "off" for switch in switches)
            report(row, f"paper {published} | seed {seed} | {judged} | {trained}")


if __name__ == "__main__":
    main()
