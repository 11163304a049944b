"""Training and predicting at scale, on generated images.

python benchmarks/large.py
"""

import json
import os
import re
import subprocess
import tempfile
from pathlib import Path

import cv2
import numpy as np
from skimage import data
from timing import COMMAND, polarnext, report, seconds_for

from polarnext.geometry.outlines import overlapping_pairs, to_shape
from polarnext.geometry.rays import ray_directions
from polarnext.reporting import Notes
from polarnext_datasets.demo import make_demo
from polarnext_datasets.formats.coco import load_coco, write_coco
from polarnext_datasets.formats.labels import LabelledClass, LabelledImage, LabelledObject, LabelSet

WIDTH, HEIGHT, OBJECTS, OBJECT_PIXELS = 8000, 6000, 2000, 20


def field_of_seeds(file: Path, seed: int) -> LabelledImage:
    """Ovals on grass, one in each of some cells of a grid, so that none touch."""
    random, cell = np.random.default_rng(seed), 2 * OBJECT_PIXELS
    grass = np.pad(data.grass(), ((0, HEIGHT - 512), (0, WIDTH - 512)), "reflect") // 2
    pixels = np.dstack([grass, grass + 50, grass])
    objects: list[LabelledObject] = []
    for place in random.choice(WIDTH // cell * (HEIGHT // cell), OBJECTS, replace=False):
        centre = (np.array(divmod(place, HEIGHT // cell)) + random.uniform(0.35, 0.65, 2)) * cell
        oval = ray_directions(16) @ (0.6, 0.45j) * np.exp(1j * random.uniform(0, 7)) * OBJECT_PIXELS
        ring = np.stack([oval.real, oval.imag], 1) + centre
        corners = ((ring - 0.5) * 16).astype(np.int32)
        cv2.fillPoly(pixels, [corners], random.uniform(140, 230, 3).tolist(), cv2.LINE_AA, 4)
        objects.append(LabelledObject(1, [[ring.ravel().tolist()]], len(objects) + 1))
    cv2.imwrite(str(file), pixels)
    return LabelledImage(seed + 1, file.name, (WIDTH, HEIGHT), objects)


def many_images(folder: Path, count: int, recipe: str) -> None:
    scenes = make_demo(folder / "scenes").images
    images, annotations = [], []
    for number in range(count):
        scene = scenes[number % len(scenes)]
        os.link(folder / "scenes" / scene.file_name, folder / f"{number}.jpg")
        images.append({"id": number, "file_name": f"{number}.jpg"})
        annotations += [
            {"image_id": number, "category_id": one.category_id, "segmentation": one.outline[0]}
            for one in scene.objects
        ]
    categories = [{"id": number, "name": f"kind {number}"} for number in (1, 2, 3)]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "labels.json").write_text(json.dumps(document), encoding="utf-8")
    options = ("--images", folder, "--out", folder / "model.safetensors", "--minutes", 1)
    arguments = ("train", folder / "labels.json", "--recipe", recipe, *options)
    command = [*COMMAND, *map(str, arguments)]
    training = subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    )
    assert training.stdout
    seconds = re.findall(r"in (\d+) s", training.stdout.read())[0]
    # In kilobytes on Linux.
    peak = os.wait4(training.pid, 0)[2].ru_maxrss / 1e6
    case = f"`{recipe}` for a minute, {count:,} images with {len(annotations):,} outlines"
    report(case, f"{seconds} s, peak memory {peak:.2f} GB")


def huge_images(folder: Path) -> None:
    taught, unseen = (field_of_seeds(folder / f"{seed}.jpg", seed) for seed in range(2))
    labels, model, out = folder / "labels.json", folder / "model.safetensors", folder / "out.json"
    labels.write_bytes(write_coco(LabelSet([taught], [LabelledClass(1, "seed")])))
    polarnext("train", labels, "--images", folder, "--out", model, "--minutes", 0.5)
    seconds = seconds_for(polarnext, "predict", model, folder / unseen.file_name, "--out", out)
    truths, found = (
        [to_shape(one.outline) for one in image.objects]
        for image in (unseen, load_coco(out, Notes()).images[0])
    )
    whole = {truth for truth, _ in overlapping_pairs(truths, found, 0.75)}
    report(
        f"{WIDTH}×{HEIGHT} with {OBJECTS:,} objects of {OBJECT_PIXELS} pixels",  # noqa: RUF001
        f"{len(whole):,} found whole among {len(found):,} proposals, in {seconds:.0f} s",
    )


if __name__ == "__main__":
    for case in ((10_000, "quick"), (1000, "polarnext-r50"), (10_000, "polarnext-r50")):
        with tempfile.TemporaryDirectory() as scratch:
            many_images(Path(scratch), *case)
    with tempfile.TemporaryDirectory() as scratch:
        huge_images(Path(scratch))
