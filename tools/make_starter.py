"""Makes polarnext/starter.safetensors: a `quick` model that outlines objects of any class.

    python tools/make_starter.py DATA [MINUTES]

DATA holds the sets `coco` and `nuclei`, each as `images/` and `train.json`.
"""

import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from scenes import SIDE, Scenery

from polarnext.checkpoints import STARTER
from polarnext.geometry.outlines import from_shape
from polarnext.images import read_image
from polarnext.recipes import QUICK
from polarnext.reporting import Notes
from polarnext_datasets.formats.coco import load_coco
from polarnext_datasets.formats.labels import LabelledClass, LabelledImage, LabelledObject, LabelSet
from polarnext_train.budget import Budget
from polarnext_train.data.samples import Sample, locate_samples
from polarnext_train.trainer import train

# Photos come twice, so that they make up half of what is seen.
_COPIES = {"coco": 2, "nuclei": 1}
_SCENES = 500


def main(data: Path, minutes: float) -> None:
    notes = Notes()
    sets = {
        name: locate_samples(
            load_coco(data / name / "train.json", notes).images, data / name / "images", notes
        )
        for name in _COPIES
    }
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        images = [
            _copied(sample, folder / f"{name}-{copy}-{number}{sample.path.suffix}")
            for name, copies in _COPIES.items()
            for copy in range(copies)
            for number, sample in enumerate(sets[name])
        ]
        scenery = Scenery([read_image(one.path) for one in sets["coco"]], np.random.default_rng(0))
        images += [_generated(scenery, folder / f"scene-{number}.jpg") for number in range(_SCENES)]
        recipe = QUICK.model_copy(update={"starter": False, "polish": False, "fixed_scale": 1.2})
        labels = LabelSet(images, [LabelledClass(1, "object")])
        result = train(
            labels, folder, STARTER, recipe=recipe, budget=Budget(recipe, minutes), notes=notes
        )
    print(*result.account, sep="\n")


def _copied(sample: Sample, file: Path) -> LabelledImage:
    shutil.copyfile(sample.path, file)
    objects = [replace(found, category_id=1) for found in sample.objects]
    return LabelledImage(None, file.name, (sample.width, sample.height), objects)


def _generated(scenery: Scenery, file: Path) -> LabelledImage:
    pixels, shapes = scenery.scene()
    Image.fromarray(pixels).save(file, quality=85)
    objects = [LabelledObject(1, from_shape(shape)) for shape in shapes]
    return LabelledImage(None, file.name, (SIDE, SIDE), objects)


if __name__ == "__main__":
    main(Path(sys.argv[1]), float(sys.argv[2]) if len(sys.argv) > 2 else 16)
