"""COCO import and export and the first sync, beside FiftyOne's own reader and writer.

python benchmarks/exchange.py [IMAGE_COUNT...]
Each image has ten generated outlines of 36 vertices.
"""

import io
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image
from timing import polarnext, seconds_for

from polarnext.geometry.rays import ray_directions

OBJECTS, WIDTH, HEIGHT = 10, 640, 480


def make_set(folder: Path, count: int) -> Path:
    (folder / "images").mkdir(parents=True)
    random, content = np.random.default_rng(0), io.BytesIO()
    Image.effect_noise((WIDTH, HEIGHT), 8).save(content, "jpeg")
    images, annotations = [], []
    for number in range(1, count + 1):
        (folder / "images" / f"{number}.jpg").write_bytes(content.getvalue())
        images.append(
            {"id": number, "file_name": f"{number}.jpg", "width": WIDTH, "height": HEIGHT}
        )
        for index in range(OBJECTS):
            ring = ray_directions(36) * random.uniform(30, 40, (36, 1)) + random.uniform(50, 430, 2)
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


def compare(scratch: Path, count: int) -> None:
    import fiftyone as fo  # noqa: PLC0415

    fo.config.show_progress_bars = False
    labels, images, out = make_set(scratch, count), scratch / "images", scratch / "out.json"
    dataset, coco = fo.Dataset(), {"dataset_type": fo.types.COCODetectionDataset}
    shapes = {"label_types": "segmentations", "use_polylines": True, "label_field": "shapes"}
    times = [
        seconds_for(polarnext, "import", images, labels),
        seconds_for(
            dataset.add_dir, data_path=str(images), labels_path=str(labels), **coco, **shapes
        ),
        seconds_for(polarnext, "export", images, out),
        seconds_for(dataset.export, labels_path=str(out), label_field="shapes", **coco),
        seconds_for(polarnext, "sync", images),
    ]
    print(f"| {count:,} |", " | ".join(f"{seconds:.1f} s" for seconds in times), "|", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        os.environ["FIFTYONE_DATABASE_DIR"] = os.fspath(Path(scratch, "database"))
        os.environ["FIFTYONE_DO_NOT_TRACK"] = "true"
        print("| Images | `import` | FiftyOne's | `export` | FiftyOne's | First `sync` |")
        print("|---|---|---|---|---|---|")
        for count in map(int, sys.argv[1:] or ["100", "2000"]):
            compare(Path(scratch, str(count)), count)


if __name__ == "__main__":
    main()
