"""Small inputs that the tests make for themselves."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO

from polarnext.recipes import QUICK
from polarnext.records import Annotation, Status, new_id
from polarnext_datasets.store.annotations import annotations_of
from polarnext_datasets.store.classes import ClassFinder
from polarnext_datasets.store.edit_log import apply_operation
from polarnext_datasets.store.images import all_images
from polarnext_datasets.store.operations import AnnotationChange, Operation, StatusChange

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the real data sets are not here")
# SAM takes a second an image, so only the tests about it use it.
UNPOLISHED = QUICK.model_copy(update={"polish": False})
# Settings that make a paper's network small enough to overfit in seconds.
TINY = {
    "encoder": "resnet18",
    "channels": 32,
    "tower_depth": 1,
    "norm_groups": 4,
    "short_side": 96,
    "long_side": 128,
    "batch_size": 2,
    "learning_rate": 0.005,
}
WIDTH, HEIGHT = 192, 160


def square(left, top, side):
    return [
        float(v) for v in (left, top, left + side, top, left + side, top + side, left, top + side)
    ]


def ring_shape():
    """A square with a hole, and a second part."""
    return [[square(10, 10, 60), square(30, 30, 20)], [square(100, 20, 30)]]


def paint_scenes(folder, count, seed=0):
    """Images with a red disc and a blue box on blotches. Returns them as a COCO document."""
    random = np.random.default_rng(seed)
    folder.mkdir(parents=True, exist_ok=True)
    images, annotations = [], []
    for number in range(1, count + 1):
        blotches = Image.fromarray(random.integers(70, 170, (8, 9), dtype=np.uint8))
        picture = blotches.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC).convert("RGB")
        for category, x in zip((3, 7), random.permutation([48, 144]), strict=True):
            radius, y = random.uniform(26, 38), random.uniform(45, 115)
            angles = np.linspace(0, 2 * np.pi, 16 if category == 3 else 4, endpoint=False) + 0.6
            ring = np.stack([x + radius * np.cos(angles), y + radius * np.sin(angles)], 1).round(1)
            fill = (230, 40, 40) if category == 3 else (40, 60, 230)
            ImageDraw.Draw(picture).polygon((ring - 0.5).ravel().tolist(), fill)
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": category,
                    "segmentation": [ring.ravel().tolist()],
                    "iscrowd": 0,
                    "area": 1,
                }
            )
        picture.save(folder / f"{number}.png")
        images.append(
            {"id": number, "file_name": f"{number}.png", "width": WIDTH, "height": HEIGHT}
        )
    categories = [{"id": 3, "name": "disc"}, {"id": 7, "name": "box"}]
    return {"info": {}, "images": images, "annotations": annotations, "categories": categories}


def write_json(path, document):
    path.write_text(json.dumps(document))
    return path


def write_files(folder, files):
    """Bytes and text are written as they are, and anything else as JSON."""
    for name, content in files.items():
        text = content if isinstance(content, bytes | str) else json.dumps(content)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder


def labelme_shape(label, ring, **others):
    points = np.reshape(ring, (-1, 2)).tolist()
    return {"label": label, "points": points, "shape_type": "polygon", **others}


def labelme_document(image, shapes):
    return {"shapes": shapes, "imagePath": image, "imageWidth": WIDTH, "imageHeight": HEIGHT}


def masks_by_id(path):
    """As pycocotools reads them."""
    coco = COCO(path)
    return {key: coco.annToRLE(annotation) for key, annotation in coco.anns.items()}


def mask_iou(first, second):
    return coco_mask.iou([first], [second], [0])[0, 0]


def image_named(project, path):
    return next(image for image in all_images(project) if image.path == path)


def statuses(project):
    return [image.status.value for image in all_images(project)]


def apply(project, *changes):
    return apply_operation(project, Operation(kind="test", changes=list(changes)), "tester")


def draw(project, path, outline, name="thing"):
    """Returns the new annotation's id."""
    finder, key = ClassFinder(project), new_id()
    annotation = Annotation(class_id=finder.find_or_add(name), outline=outline, origin="drawn")
    image_id = image_named(project, path).id
    apply(project, *finder.changes, AnnotationChange(id=key, image_id=image_id, after=annotation))
    return key


def edit(project, path, key, **changes):
    """Without changes, deletes it."""
    image_id = image_named(project, path).id
    before = annotations_of(project, image_id)[key]
    after = before.model_copy(update=changes) if changes else None
    apply(project, AnnotationChange(id=key, image_id=image_id, before=before, after=after))


def set_status(project, path, status=Status.FINISHED):
    apply(project, StatusChange(image_id=image_named(project, path).id, after=status))


def annotations_on(project, path):
    return annotations_of(project, image_named(project, path).id)
