"""Mask AP and effort on each set's val.json, for models from the `train` command.

python benchmarks/accuracy.py SET_FOLDER... [--minutes 2] [--images N] [--seed 0]
With --no-ap or --no-effort it leaves that out.
A set's folder holds images/, train.json and val.json.
"""

import argparse
import json
import random
import re
import tempfile
from pathlib import Path

from timing import polarnext

from polarnext.checkpoints import read_card
from polarnext.inference.feature_cache import FeatureCache
from polarnext_app.workflows.evaluate import evaluate, simulate_effort

_CACHE_BYTES = 8 * 2**30


def some_images(labels: Path, count: int | None, out: Path) -> Path:
    """The same random choice every time."""
    document = json.loads(labels.read_text(encoding="utf-8"))
    document["images"] = random.Random(0).sample(document["images"], len(document["images"]))[
        :count
    ]
    chosen = {image["id"] for image in document["images"]}
    document["annotations"] = [one for one in document["annotations"] if one["image_id"] in chosen]
    out.write_text(json.dumps(document), encoding="utf-8")
    return out


def measure(folder: Path, options: argparse.Namespace, scratch: Path) -> list[str]:
    model, images = scratch / f"{folder.name}.safetensors", folder / "images"
    labels = some_images(folder / "train.json", options.images, scratch / "train.json")
    settings = ("--out", model, "--minutes", options.minutes, "--seed", options.seed)
    account = polarnext("train", labels, "--images", images, *settings)
    on_val = (model, folder / "val.json", images)
    cache = FeatureCache(options.cache or scratch / "cache", _CACHE_BYTES)
    row = [
        folder.name,
        *re.findall(r"([\d,]+) steps .* in (\d+) s", account)[0],
        str(read_card(model).polish),
        f"{evaluate(*on_val, cache=cache)[0].ap:.1f}" if options.ap else "",
    ]
    if options.effort:
        effort, _ = simulate_effort(*on_val, cache=cache)
        actions = (effort.by_hand, effort.by_clicks, effort.ours, effort.ours_with_tools)
        row += [f"{figure:.2f}" for figure in (*actions, effort.ours / effort.baseline)]
        row += [f"{effort.untouched:.0%}"]
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--images", type=int, help="train on only this many")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--ap", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--effort", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--cache", type=Path, help="keep the validation images' features here")
    options = parser.parse_args()
    columns = ["Set", "Steps", "Seconds", "Polish", "Mask AP"]
    if options.effort:
        columns += ["By hand", "SAM clicks", "Ours", "With tools", "Ours / baseline", "Untouched"]
    print("|", " | ".join(columns), "|")
    with tempfile.TemporaryDirectory() as scratch:
        for folder in options.sets:
            print("|", " | ".join(measure(folder, options, Path(scratch))), "|", flush=True)


if __name__ == "__main__":
    main()
