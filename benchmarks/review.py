"""The first sync beside FiftyOne's own `add_samples`, and a sync after one edit.

python benchmarks/review.py [IMAGE_COUNT]
Each image has twenty generated outlines of 36 vertices. Both sides start connected.
"""

import io
import json
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from review_database import use_scratch_database
from timing import report, seconds_for

from polarnext.geometry.rays import ray_directions
from polarnext_app.workflows.labels import import_file
from polarnext_datasets.store.annotations import annotations_of
from polarnext_datasets.store.edit_log import apply_operation
from polarnext_datasets.store.operations import AnnotationChange, Operation
from polarnext_datasets.store.project import Location, Project

OBJECTS, SIZE, REPEATS = 20, (640, 480), 5


def make_project(folder: Path, rings: np.ndarray) -> Location:
    folder.mkdir()
    Image.effect_noise(SIZE, 8).save(content := io.BytesIO(), "jpeg")
    for number in range(len(rings)):
        (folder / f"{number}.jpg").write_bytes(content.getvalue())
    document = {
        "images": [{"id": number, "file_name": f"{number}.jpg"} for number in range(len(rings))],
        "annotations": [
            {"image_id": number, "category_id": 1, "segmentation": [ring.ravel().tolist()]}
            for number, objects in enumerate(rings)
            for ring in objects
        ],
        "categories": [{"id": 1, "name": "a"}],
    }
    (folder / "labels.json").write_text(json.dumps(document))
    import_file(Location.of(folder), folder / "labels.json")
    return Location.of(folder)


def edit_here(project: Project, image_id: int) -> None:
    key, before = annotations_of(project, image_id).popitem()
    after = before.model_copy(update={"outline": [[[1.0, 1.0, 9.0, 1.0, 9.0, 9.0]]]})
    change = AnnotationChange(id=key, image_id=image_id, before=before, after=after)
    apply_operation(project, Operation(kind="edit", changes=[change]), "benchmark")


def measure(scratch: Path, count: int) -> None:
    import fiftyone as fo  # noqa: PLC0415

    from polarnext_app.workflows.sync import sync  # noqa: PLC0415

    random = np.random.default_rng(0)
    rays = ray_directions(36) * random.uniform(30, 40, (count, OBJECTS, 36, 1))
    rings = (rays + random.uniform(50, 430, (count, OBJECTS, 1, 2))).round(2)
    location = make_project(scratch / "images", rings)
    theirs = fo.Dataset()
    report("First `sync`", f"{seconds_for(sync, location):.1f} s")

    with Project(location) as project:
        ours = fo.load_dataset(project.setting("fiftyone")["name"])
        assert ours.count("annotations.polylines") == count * OBJECTS
        here, there = [], []
        for image_id in range(1, REPEATS + 1):
            edit_here(project, image_id)
            here.append(seconds_for(sync, location))
            sample = ours.one({"image_id": REPEATS + image_id})
            sample.annotations.polylines[0].points = [[(0.1, 0.1), (0.2, 0.1), (0.2, 0.2)]]
            sample.save()
            there.append(seconds_for(sync, location))
    report(f"`sync` after one edit here, slowest of {REPEATS}", f"{max(here):.2f} s")
    report(f"`sync` after one edit in FiftyOne, slowest of {REPEATS}", f"{max(there):.2f} s")

    def sample_of(number: int) -> fo.Sample:
        shapes = (rings[number] / SIZE).tolist()
        polylines = [fo.Polyline(label="a", points=[shape], closed=True) for shape in shapes]
        file = location.images / f"{number}.jpg"
        return fo.Sample(str(file), annotations=fo.Polylines(polylines=polylines))

    seconds = seconds_for(theirs.add_samples, map(sample_of, range(count)), num_samples=count)
    report("FiftyOne's `add_samples`, building its objects included", f"{seconds:.1f} s")
    theirs.delete()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        use_scratch_database(Path(scratch))
        measure(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 2000)
