"""Whether each recipe learns: three images by heart, and a real set in five minutes.

python benchmarks/recipes.py SET_FOLDER [RECIPE...] [--start-from CHECKPOINT]
"""

import argparse
import tempfile
from pathlib import Path

from timing import from_tests, report

from polarnext.recipes import RECIPES, Recipe
from polarnext_app.workflows.evaluate import evaluate
from polarnext_app.workflows.retrain import Run, train_from_file

_IMAGES, _SMALL = 3, {"short_side": 96, "long_side": 128, "batch_size": 3}
# One step each. Poly-YOLO has no pretrained weights.
_EPOCHS = {"polarnext": 120, "polarmask": 120, "poly-yolo": 600}


def by_heart(recipe: Recipe, start_from: Path | None, scratch: Path) -> str:
    support, images, model = from_tests("support"), scratch / "images", scratch / "m.safetensors"
    labels = support.write_json(scratch / "labels.json", support.paint_scenes(images, _IMAGES))
    epochs = _EPOCHS[recipe.family]
    run = Run(recipe=recipe.varied(**_SMALL), epochs=epochs, start_from=start_from)
    train_from_file(labels, images, model, run)
    return f"AP50 {evaluate(model, labels, images)[0].ap50:.0f} after {epochs} steps"


def in_five_minutes(recipe: Recipe, start_from: Path | None, folder: Path, scratch: Path) -> str:
    model, images = scratch / "m.safetensors", folder / "images"
    run = Run(recipe=recipe, minutes=5, start_from=start_from)
    account = train_from_file(folder / "train.json", images, model, run)[0]
    return f"{evaluate(model, folder / 'val.json', images)[1][0]} | {account}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("recipes", nargs="*", default=[*RECIPES])
    parser.add_argument("--start-from", type=Path)
    options = parser.parse_args()
    for name in options.recipes:
        with tempfile.TemporaryDirectory() as scratch:
            chosen = RECIPES[name], options.start_from
            report(name, by_heart(*chosen, Path(scratch)))
            report(name, in_five_minutes(*chosen, options.set, Path(scratch)))


if __name__ == "__main__":
    main()
