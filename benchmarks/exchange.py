"""COCO import and export, beside FiftyOne's own reader and writer.

python benchmarks/exchange.py [IMAGE_COUNT...]
Each image has ten generated outlines of 36 vertices. Our times are whole commands, start-up and the
backup included; FiftyOne is already running, and sits out sets of more than 10,000 images.
"""

import io
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from timing import polarnext, report, seconds_for

from polarnext.geometry.rays import ray_directions

OBJECTS, WIDTH, HEIGHT = 10, 640, 480
MOST_FOR_FIFTYONE = 10_000


def make_set(folder: Path, count: int) -> Path:
    (folder / "images").mkdir(parents=True)
    random, content = np.random.default_rng(0), io.BytesIO()
    Image.effect_noise((WIDTH, HEIGHT), 8).save(content, "jpeg")
    images, annotations, directions = [], [], ray_directions(36)
    for number in range(1, count + 1):
        # Bytes after a JPEG's end are ignored, and make each file differ.
        (folder / "images" / f"{number}.jpg").write_bytes(content.getvalue() + b"%d" % number)
        images.append(
            {"id": number, "file_name": f"{number}.jpg", "width": WIDTH, "height": HEIGHT}
        )
        for index in range(OBJECTS):
            ring = directions * random.uniform(30, 40, (36, 1)) + random.uniform(50, 430, 2)
            annotations.append(
                {
                    "id": number * OBJECTS + index,
                    "image_id": number,
                    "category_id": 1,
                    "segmentation": [ring.round(2).ravel().tolist()],
                    "bbox": [*ring.min(0).round(2), *np.ptp(ring, axis=0).round(2)],
                    "iscrowd": 0,
                }
            )
    document = {
        "images": images,
        "annotations": annotations,
        "categories": [{"id": 1, "name": "a"}],
    }
    (folder / "labels.json").write_text(json.dumps(document))
    return folder / "labels.json"


def fiftyones_seconds(images: Path, labels: Path, out: Path) -> tuple[float, float]:
    import fiftyone as fo  # noqa: PLC0415

    fo.config.show_progress_bars = False
    dataset, coco = fo.Dataset(), {"dataset_type": fo.types.COCODetectionDataset}
    shapes = {"label_types": "segmentations", "use_polylines": True, "label_field": "shapes"}
    places = {"data_path": str(images), "labels_path": str(labels)}
    return (
        seconds_for(dataset.add_dir, **places, **coco, **shapes),
        seconds_for(dataset.export, labels_path=str(out), label_field="shapes", **coco),
    )


def compare(scratch: Path, count: int) -> None:
    labels, images, out = make_set(scratch, count), scratch / "images", scratch / "out.json"
    ours = (
        seconds_for(polarnext, "import", images, labels),
        seconds_for(polarnext, "export", images, out),
    )
    theirs = fiftyones_seconds(images, labels, out) if count <= MOST_FOR_FIFTYONE else (0, 0)
    times = (ours[0], theirs[0], ours[1], theirs[1])
    report(f"{count:,}", " | ".join(f"{seconds:.1f} s" if seconds else "" for seconds in times))


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["FIFTYONE_DATABASE_DIR"] = os.fspath(Path(scratch, "database"))
        os.environ["FIFTYONE_DO_NOT_TRACK"] = "true"
        print("| Images | `import` | FiftyOne's | `export` | FiftyOne's |")
        print("|---|---|---|---|---|")
        for count in map(int, sys.argv[1:] or ["10000", "100000"]):
            compare(Path(scratch, str(count)), count)


if __name__ == "__main__":
    main()
