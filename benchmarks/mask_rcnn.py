"""The peer: torchvision's Mask R-CNN on an ImageNet ResNet-18, given the same time.

python benchmarks/mask_rcnn.py SET_FOLDER... [--minutes 2]
It is sized for a short run on a processor: a small input, few regions, bfloat16 where that is fast.
"""

import argparse
import random
import time
from pathlib import Path

import timm
import torch
from torch import Tensor
from torchvision.models.detection import MaskRCNN
from torchvision.models.detection.backbone_utils import resnet_fpn_backbone

from polarnext.geometry.masks import to_mask, trace_mask
from polarnext.images import read_image
from polarnext.inference.runtime import Runtime
from polarnext.records import Proposal
from polarnext.reporting import Notes
from polarnext_datasets.formats.coco import load_coco
from polarnext_train.data.samples import Sample, locate_samples
from polarnext_train.evaluation.average_precision import average_precision

_BATCH, _RATE, _WARM_UP_STEPS = 1, 3e-4, 20


def build(class_count: int) -> MaskRCNN:
    backbone = resnet_fpn_backbone(backbone_name="resnet18", weights=None, trainable_layers=3)
    imagenet = timm.create_model("resnet18.a1_in1k", pretrained=True).state_dict()
    backbone.body.load_state_dict(imagenet, strict=False)
    return MaskRCNN(
        backbone,
        class_count + 1,
        min_size=384,
        max_size=512,
        rpn_post_nms_top_n_train=300,
        rpn_post_nms_top_n_test=300,
        box_batch_size_per_image=64,
    ).to(memory_format=torch.channels_last)


def pixels_of(sample: Sample) -> Tensor:
    return torch.from_numpy(read_image(sample.path)).permute(2, 0, 1) / 255


def target_of(sample: Sample, categories: list[int]) -> dict[str, Tensor]:
    objects, shapes = zip(*sample.shapes, strict=True)
    masks = [torch.from_numpy(to_mask(one.outline, sample.width, sample.height)) for one in objects]
    return {
        "boxes": torch.tensor([shape.bounds for shape in shapes]),
        "labels": torch.tensor([categories.index(one.category_id) + 1 for one in objects]),
        "masks": torch.stack(masks),
    }


def train(model: MaskRCNN, samples: list[Sample], categories: list[int], seconds: float) -> int:
    """Returns the number of steps."""
    learnt = [value for value in model.train().parameters() if value.requires_grad]
    optimiser = torch.optim.AdamW(learnt, weight_decay=0.05, fused=True)
    started, steps, chooser = time.monotonic(), 0, random.Random(0)
    while (progress := (time.monotonic() - started) / seconds) < 1:
        steps += 1
        optimiser.param_groups[0]["lr"] = _RATE * min(
            steps / _WARM_UP_STEPS, 1.5 * (1 - progress), 1
        )
        batch = chooser.sample(samples, _BATCH)
        with Runtime.best().autocast():
            losses = model([*map(pixels_of, batch)], [target_of(one, categories) for one in batch])
        optimiser.zero_grad()
        torch.stack(list(losses.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(learnt, 10)
        optimiser.step()
    return steps


@torch.inference_mode()
def propose(model: MaskRCNN, sample: Sample, categories: list[int]) -> list[Proposal]:
    with Runtime.best().autocast():
        (found,) = model.eval()([pixels_of(sample)])
    outlines = (trace_mask((mask[0] > 0.5).byte().numpy()) for mask in found["masks"])
    return [
        Proposal(class_id=str(categories[label - 1]), score=score, outline=outline)
        for label, score, outline in zip(
            found["labels"].tolist(), found["scores"].tolist(), outlines, strict=True
        )
        if outline
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="+", type=Path)
    parser.add_argument("--minutes", type=float, default=2)
    options = parser.parse_args()
    for folder in options.sets:
        torch.manual_seed(0)
        labels, val = (load_coco(folder / f"{part}.json", Notes()) for part in ("train", "val"))
        samples, judged = (
            locate_samples(one.images, folder / "images", Notes()) for one in (labels, val)
        )
        categories = [found.id for found in labels.classes]
        model = build(len(categories))
        steps = train(
            model, [one for one in samples if one.shapes], categories, options.minutes * 60
        )
        scores = average_precision(judged, [propose(model, one, categories) for one in judged])
        assert scores
        print(f"| {folder.name} | {steps} steps | {scores.ap:.1f} |", flush=True)


if __name__ == "__main__":
    main()
