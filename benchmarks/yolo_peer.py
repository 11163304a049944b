"""YOLO's side of fast.py, which starts this in an environment that has ultralytics."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

_EXPORTED = "runs/yolo/weights/last_openvino_model"


def load(weights: str) -> Any:
    # No usage reports, installs or downloads. The font is only for plots.
    Path("settings/Ultralytics").mkdir(parents=True, exist_ok=True)
    Path("settings/Ultralytics/Arial.ttf").touch()
    os.environ.update(
        YOLO_OFFLINE="true",
        YOLO_AUTOINSTALL="false",
        YOLO_CONFIG_DIR=str(Path("settings").resolve()),
    )
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    from ultralytics import YOLO  # noqa: PLC0415

    return YOLO(weights, task="segment")


def train(minutes: str) -> None:
    model, data = load("yolo26n-seg.yaml"), next(Path("set").resolve().glob("*.yaml"))
    place = {"project": Path("runs").resolve(), "name": "yolo"}
    # Small batches without accumulation, so that a short run has steps at all.
    short = {"time": float(minutes) / 60, "batch": 2, "nbs": 2, "val": False, "plots": False}
    model.train(data=data, device="cpu", pretrained=False, amp=False, **place, **short)
    load("runs/yolo/weights/last.pt").export(format="openvino", dynamic=True)


def objects(model: Any, file: str, **options: float) -> list[tuple[str, float, list[float]]]:
    (found,) = model.predict(file, verbose=False, **options)
    rings = found.masks.xy if found.masks else []
    rows = zip(found.boxes.cls.tolist(), found.boxes.conf.tolist(), rings, strict=True)
    return [
        (found.names[int(kind)], score, ring.ravel().tolist())
        for kind, score, ring in rows
        if len(ring) > 2
    ]


def predict(*files: str) -> None:
    model = load(_EXPORTED)
    print(json.dumps([objects(model, file, conf=0.001, max_det=100) for file in files]))


def speed(*files: str) -> None:
    """The better of one model, and of two at once."""
    models, rates = [load(_EXPORTED), load(_EXPORTED)], []
    # OpenVINO's first call can hang if two threads make it at once.
    objects(models[0], files[0])

    def work(lane: int, lanes: int) -> None:
        for file in files[lane::lanes]:
            objects(models[lane], file)

    for lanes in (2, 2, 1):
        started = time.perf_counter()
        with ThreadPoolExecutor(lanes) as pool:
            list(pool.map(work, range(lanes), [lanes] * lanes))
        rates.append(len(files) / (time.perf_counter() - started))
    print(max(rates))


if __name__ == "__main__":
    actions: dict[str, Any] = {"train": train, "predict": predict, "time": speed}
    actions[sys.argv[1]](*sys.argv[2:])
