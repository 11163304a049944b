"""The checkpoints that PolarNeXt's authors released, which are MMDetection's pickles."""

import pickle
import re
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torchvision.models.detection import MaskRCNN_ResNet50_FPN_Weights

from polarnext.checkpoints import Category, ModelCard, Weights
from polarnext.errors import UserError, checked
from polarnext.networks.model import Network
from polarnext.recipes import RECIPES

# Their names, and ours.
_NAMES = {
    r"backbone\.": "encoder.resnet.",
    r"neck\.lateral_convs\.(\d)\.conv": r"pyramid.laterals.\1",
    r"neck\.fpn_convs\.3\.conv": "pyramid.to_stride_64",
    r"neck\.fpn_convs\.4\.conv": "pyramid.to_stride_128",
    r"neck\.fpn_convs\.(\d)\.conv": r"pyramid.outputs.\1",
    r"bbox_head\.cls_convs\.(\d)\.conv": r"head.towers.0.convolutions.\1",
    r"bbox_head\.cls_convs\.(\d)\.gn": r"head.towers.0.norms.0.\1",
    r"bbox_head\.reg_convs\.(\d)\.conv": r"head.towers.1.convolutions.\1",
    r"bbox_head\.reg_convs\.(\d)\.gn": r"head.towers.1.norms.0.\1",
    r"bbox_head\.conv_cls": "head.classes",
}
# A list of names, whose places are COCO's category ids. Nothing is downloaded for it.
_COCO = MaskRCNN_ResNet50_FPN_Weights.COCO_V1.meta["categories"]


class _Ignored:
    """Stands in for each class and function that the pickle names, so that none of them runs."""

    def __new__(cls, *_: Any) -> Any:
        return _IGNORED

    def __call__(self, *_: Any) -> Any:
        return self

    def __setstate__(self, _: Any) -> None: ...


_IGNORED: Any = object.__new__(_Ignored)


def read_released(path: Path) -> tuple[ModelCard, Weights]:
    try:
        foreign = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        stand_ins: list[Any] = [(_IGNORED, "ignored"), *((_Ignored, name) for name in foreign)]
        with torch.serialization.safe_globals(stand_ins):
            content = torch.load(path, "cpu", weights_only=True)
    except (OSError, EOFError, RuntimeError, ValueError, pickle.UnpicklingError) as error:
        raise UserError(f"{path} is no PyTorch checkpoint that can be read safely.") from error
    try:
        weights = _renamed(content["state_dict"])
        deep = "encoder.resnet.layer3.22.conv1.weight" in weights
        recipe = RECIPES["polarnext-r101-3x" if deep else "polarnext-r50-3x"]
        count = len(weights["head.classes.bias"])
        model = Network(recipe, count, pretrained=False)
        # Frozen statistics need no count of batches, so a file may lack them.
        counts = {k: v for k, v in model.learnt_weights().items() if k.endswith("batches_tracked")}
        model.load_learnt_weights(weights | counts)
        classes = _classes(content.get("meta", {}).get("dataset_meta", {}).get("classes"), count)
    except (AttributeError, KeyError, RuntimeError, TypeError, ValueError) as error:
        raise UserError(f"{path} does not hold PolarNeXt with a ResNet-50 or 101.") from error
    values = {"recipe": recipe, "score_threshold": recipe.shown_score, "trained_images": 0}
    card = checked(ModelCard, values | {"classes": classes}, f"{path} has invalid class names")
    return card, model.learnt_weights()


def _renamed(theirs: dict[str, Tensor]) -> Weights:
    theirs = dict(theirs)
    scales = [theirs.pop(f"bbox_head.scales.{level}.scale").view(1) for level in range(5)]
    ours = {"head.gains": torch.cat(scales)}
    for kind in ("weight", "bias"):
        parts = [theirs.pop(f"bbox_head.conv_{layer}.{kind}") for layer in ("reg", "centerness")]
        ours[f"head.rays_and_quality.{kind}"] = torch.cat(parts)
    for name, value in theirs.items():
        for pattern, replacement in _NAMES.items():
            name = re.sub(f"^{pattern}", replacement, name)
        ours[name] = value
    return {name: value.detach().float().numpy() for name, value in ours.items()}


def _classes(names: Any, count: int) -> list[dict[str, Any]]:
    coco = [Category(id=key, name=name) for key, name in enumerate(_COCO) if key and name != "N/A"]
    if count == len(coco) and (not names or list(names) == [one.name for one in coco]):
        return [one.model_dump() for one in coco]
    names = names or [f"class {key}" for key in range(1, count + 1)]
    return [{"id": key + 1, "name": name} for key, name in zip(range(count), names, strict=True)]
