"""SAM beside plain transformers, and what `prelabel` adds to its networks. speed.py runs this."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest.mock import patch

import torch
from timing import best_seconds, report, seconds_for
from transformers import Sam2Model

from polarnext.geometry.views import View
from polarnext.inference.lanes import lane_count
from polarnext.inference.predictor import Predictor
from polarnext.inference.runtime import Runtime
from polarnext.inference.sam import SAM, SIDE, Prompt, Sam, sam
from polarnext.networks.encoders import normalised_batch
from polarnext.networks.refiner import Refiner
from polarnext.pictures import Picture
from polarnext_app.api import Project
from polarnext_datasets.demo import make_demo
from polarnext_datasets.formats.coco import write_coco
from polarnext_datasets.formats.labels import LabelSet

_NETWORKS = ((Predictor, "dense"), (Refiner, "forward"), (Sam, "_encode"), (Sam, "segment"))


@torch.inference_mode()
def beside_transformers(picture: Picture) -> None:
    plain: Any = Sam2Model.from_pretrained(SAM).eval()
    pixels = normalised_batch([picture.render(View(picture.whole, SIDE, SIDE))])
    maps, embedding = plain.get_image_embeddings(pixels), sam().embed(picture, picture.whole)
    ours = best_seconds(2, sam().embed, picture, picture.whole)
    theirs = best_seconds(2, plain.get_image_embeddings, pixels)
    report(
        f"SAM's encoder, {Runtime.best()}", f"{ours:.2f} s; transformers in float32 {theirs:.2f} s"
    )
    click = torch.tensor([[[[300.0, 400]]]])
    ours = best_seconds(10, sam().segment, embedding, Prompt.of([(300, 300)]))
    theirs = best_seconds(10, lambda: plain(image_embeddings=maps, input_points=click))
    report("SAM's answer to a click", f"{1000 * ours:.0f} ms; transformers {1000 * theirs:.0f} ms")


def prelabelling(project: Project) -> None:
    spent: list[float] = []

    def clocked(function: Callable[..., Any]) -> Callable[..., Any]:
        def run(*arguments: Any) -> Any:
            started, result = time.perf_counter(), function(*arguments)
            spent.append(time.perf_counter() - started)
            return result

        return run

    patches = [
        patch.object(owner, name, clocked(getattr(owner, name))) for owner, name in _NETWORKS
    ]
    count = list(project.statuses().values()).count("new")
    for one in patches:
        one.start()
    seconds = seconds_for(project.prelabel)
    patch.stopall()
    ratio = seconds / (sum(spent) / lane_count())
    report(
        "`prelabel`, default model",
        f"{seconds / count:.2f} s an image, {ratio:.2f} times its networks",
    )


def measure(scratch: Path) -> None:
    demo = make_demo(scratch, 14)
    beside_transformers(Picture.of(scratch / demo.images[0].file_name))
    (scratch / "labels.json").write_bytes(write_coco(LabelSet(demo.images[:4], demo.classes)))
    project = Project(scratch)
    project.import_labels(scratch / "labels.json")
    project.train(minutes=0.3)
    prelabelling(project)
