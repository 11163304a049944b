"""Mask AP on each set's val.json, through the `train` and `evaluate` commands.

python benchmarks/accuracy.py SET_FOLDER... [--minutes 2] [--seeds 1]
A set's folder holds images/, train.json and val.json.
"""

import argparse
import re
import statistics
import tempfile
from pathlib import Path

from timing import polarnext


def measure(folder: Path, minutes: float, seed: int) -> tuple[float, int]:
    """Mask AP, and the seconds that training counted against its budget."""
    with tempfile.TemporaryDirectory() as scratch:
        model, images = Path(scratch, "model.safetensors"), ("--images", folder / "images")
        options = ("--out", model, "--minutes", minutes, "--seed", seed)
        trained = polarnext("train", folder / "train.json", *images, *options)
        judged = polarnext("evaluate", model, folder / "val.json", *images)
    ap, seconds = re.findall(r"Mask AP ([\d.]+)", judged), re.findall(r"in (\d+) s", trained)
    return float(ap[0]), int(seconds[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--minutes", type=float, default=2)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    print("| Set | Mask AP | By seed | Longest run |\n|---|---|---|---|")
    for folder in options.sets:
        runs = [measure(folder, options.minutes, seed) for seed in range(options.seeds)]
        scores, seconds = zip(*runs, strict=True)
        row = (folder.name, f"{statistics.mean(scores):.1f}", ", ".join(map(str, scores)))
        print("|", " | ".join(row), f"| {max(seconds)} s |", flush=True)


if __name__ == "__main__":
    main()
