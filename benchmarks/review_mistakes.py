"""Plants label mistakes in a data set, and counts how many the assessment ranks near the top.

python benchmarks/review_mistakes.py FOLDER [MINUTES]
FOLDER holds images/ and train.json. Each mistake is on an image of its own: a wrong class on 4% of
the images, if there are several classes, and a missing object on another 4%.
"""

import json
import random
import sys
import tempfile
from pathlib import Path
from typing import Any

from review_database import use_scratch_database
from timing import report

from polarnext.geometry.outlines import overlapping_pairs, to_shape
from polarnext.records import Outline
from polarnext.reporting import Notes
from polarnext_app.workflows.labels import import_file
from polarnext_datasets.formats.coco import load_coco
from polarnext_datasets.store.project import Location

SHARE = 0.04
WRONG, MISSING = "wrong classes", "missing objects"
# The kind of mistake and its place, by file name.
Planted = dict[str, tuple[str, Outline]]


def plant(labels: Path, out: Path) -> Planted:
    document, seeded = json.loads(labels.read_text(encoding="utf-8")), random.Random(0)
    images = load_coco(labels, Notes()).images
    categories = sorted({found.category_id for image in images for found in image.objects})
    kinds = [*[WRONG] * (len(categories) > 1), MISSING] * round(SHARE * len(images))
    by_id, planted = {found["id"]: found for found in document["annotations"]}, {}
    choices = [image for image in images if not all(found.crowd for found in image.objects)]
    for kind, image in zip(kinds, seeded.sample(choices, len(kinds)), strict=True):
        found = seeded.choice([found for found in image.objects if not found.crowd])
        planted[image.file_name] = (kind, found.outline)
        if kind == MISSING:
            del by_id[found.id]
        else:
            others = [number for number in categories if number != found.category_id]
            by_id[found.id]["category_id"] = seeded.choice(others)
    out.write_text(json.dumps(document | {"annotations": list(by_id.values())}))
    return planted


def count(dataset: Any, planted: Planted) -> dict[str, str]:
    from polarnext_datasets.review.polylines import read_form  # noqa: PLC0415

    ranked = dataset.load_saved_view("Likely mistakes").values("path")
    worst_images = ranked[: dataset.count("mistakenness") // 10]
    suspects = [
        (label.confidence, sample.path, form.outline())
        for sample in dataset.exists("suspects")
        for label in sample.suspects.polylines
        if (form := read_form(label.to_dict(), (sample.metadata.width, sample.metadata.height)))
    ]
    worst = sorted(suspects, reverse=True)[: dataset.count("annotations.polylines") // 10]

    def points_at(path: str, outline: Outline) -> bool:
        shapes = [to_shape(suspect) for _, on, suspect in worst if on == path]
        return bool(overlapping_pairs(shapes, [to_shape(outline)], 0.5))

    counts = {}
    for kind in dict.fromkeys(kind for kind, _ in planted.values()):
        mistakes = {path: outline for path, (of, outline) in planted.items() if of == kind}
        objects = sum(points_at(*mistake) for mistake in mistakes.items())
        counts[kind] = f"{len(mistakes)} | {objects} | {len(mistakes.keys() & worst_images)}"
    return counts


def measure(scratch: Path, data: Path, minutes: float | None) -> None:
    from polarnext_app.workflows.assess import assess  # noqa: PLC0415
    from polarnext_app.workflows.sync import connected, sync  # noqa: PLC0415

    location = Location.of(data / "images", scratch / "project")
    planted = plant(data / "train.json", scratch / "labels.json")
    import_file(location, scratch / "labels.json", finished=True)
    sync(location)
    assess(location, minutes)
    print("| Set | Planted | In the top tenth of objects | In the top tenth of images |")
    with connected(location) as (_, dataset):
        for kind, counts in count(dataset, planted).items():
            report(f"{data.name}, {kind}", counts)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        use_scratch_database(Path(scratch))
        measure(Path(scratch), Path(sys.argv[1]), float(sys.argv[2]) if sys.argv[2:] else None)
