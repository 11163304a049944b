"""Time and peak memory of `polarnext-r50` beside torchvision's Mask R-CNN R50, on Linux.

python benchmarks/inference.py
Weights are random, and both are made to report the same number of objects. Each case runs in a
process of its own; its memory is the peak beyond the loaded model.
"""

import multiprocessing
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from timing import best_seconds, report
from torchvision.models.detection import maskrcnn_resnet50_fpn

from polarnext.checkpoints import Category, ModelCard
from polarnext.geometry.views import View
from polarnext.images import Pixels
from polarnext.inference.predictor import Predictor
from polarnext.inference.runtime import Runtime
from polarnext.inference.tiles import Tile
from polarnext.networks.model import Network
from polarnext.recipes import PAPER

_SIZES, _OBJECTS, _CLASSES = ((1333, 800), (2048, 1024)), 30, 80


def polarnext(pixels: Pixels, runtime: Runtime) -> Callable[[], int]:
    recipe = PAPER.varied(most_proposals=_OBJECTS, least_class_probability=0.012)
    classes = [Category(id=key, name=str(key)) for key in range(_CLASSES)]
    card = ModelCard(recipe=recipe, classes=classes, score_threshold=0, trained_images=0)
    model = runtime.place(Network(recipe, _CLASSES, pretrained=False)).eval()
    predictor, size = Predictor(model, card, runtime), (pixels.shape[1], pixels.shape[0])
    view = View.of_whole(*size, 1)
    return lambda: len(Tile(model, runtime, predictor.dense(pixels), view, size).findings(0))


def mask_rcnn(pixels: Pixels, runtime: Runtime) -> Callable[[], int]:
    model = maskrcnn_resnet50_fpn(
        weights_backbone=None,
        num_classes=_CLASSES + 1,
        min_size=pixels.shape[0],
        max_size=pixels.shape[1],
        box_score_thresh=0,
        box_detections_per_img=_OBJECTS,
    )
    model.eval().to(runtime.device, memory_format=torch.channels_last)

    def run() -> int:
        with runtime.autocast():
            (found,) = model([torch.from_numpy(pixels).to(runtime.device).permute(2, 0, 1) / 255])
        return len((found["masks"] > 0.5).cpu())

    return run


def _megabytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) // 1024


def measure(build: Callable[..., Callable[[], int]], size: tuple[int, int]) -> str:
    torch.manual_seed(0)
    pixels = np.random.default_rng(0).integers(0, 255, (size[1], size[0], 3), np.uint8)
    run, before = build(pixels, runtime := Runtime.best()), _megabytes("VmRSS")
    # This resets the peak.
    Path("/proc/self/clear_refs").write_text("5")
    with torch.inference_mode():
        objects, seconds = run(), best_seconds(2, run)
    on_gpu = runtime.device.type == "cuda"
    peak = torch.cuda.max_memory_allocated() >> 20 if on_gpu else _megabytes("VmHWM") - before
    return f"{seconds:.2f} s | {peak:,} MB | {objects} objects on {runtime}"


if __name__ == "__main__":
    for size in _SIZES:
        for build in (polarnext, mask_rcnn):
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                report(f"{build.__name__} at {size}", pool.apply(measure, (build, size)))
