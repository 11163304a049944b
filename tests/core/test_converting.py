import json
import subprocess
import sys
import types
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
import torchvision
from torch import nn

from polarnext.checkpoints import Category, ModelCard, read_card
from polarnext.errors import UserError
from polarnext.geometry.outlines import to_shape
from polarnext.geometry.soft_masks import SoftMask
from polarnext.images import read_image
from polarnext.inference import portable
from polarnext.inference.compiled import CompiledNetwork
from polarnext.inference.runtime import Runtime
from polarnext.networks.encoders import normalised_batch
from polarnext.networks.model import Network, load_network
from polarnext.recipes import FAST, PAPER, POLARMASK, RECIPES
from polarnext_app.workflows.converting import from_released, to_onnx
from support import TINY
from untrained import eager_checkpoint

onnxruntime.disable_telemetry_events()


def module(**children):
    return nn.ModuleDict(children)


def authors_network():
    """With MMDetection's names, as plain torch."""
    backbone = torchvision.models.resnet50(zero_init_residual=True)
    del backbone.fc

    def tower():
        return nn.ModuleList(
            module(conv=nn.Conv2d(256, 256, 3, padding=1, bias=False), gn=nn.GroupNorm(32, 256))
            for _ in range(4)
        )

    neck = module(
        lateral_convs=nn.ModuleList(module(conv=nn.Conv2d(n, 256, 1)) for n in (512, 1024, 2048)),
        fpn_convs=nn.ModuleList(module(conv=nn.Conv2d(256, 256, 3, s, 1)) for s in (1, 1, 1, 2, 2)),
    )
    head = module(
        cls_convs=tower(),
        reg_convs=tower(),
        conv_cls=nn.Conv2d(256, 80, 3, padding=1),
        conv_reg=nn.Conv2d(256, 36, 3, padding=1),
        conv_centerness=nn.Conv2d(256, 1, 3, padding=1),
        scales=nn.ModuleList(nn.ParameterDict({"scale": torch.tensor(1.0 + n)}) for n in range(5)),
    )
    return module(backbone=backbone, neck=neck, bbox_head=head).eval()


def coarsest_outputs(network, image):
    """Classes, rays and quality of a 128-pixel image's one cell at stride 128."""
    features, head = nn.Sequential(*[*network.backbone.children()][:-1])(image), network.bbox_head
    for layer in (network.neck.lateral_convs[2], *network.neck.fpn_convs[2:4]):
        features = layer.conv(features)
    classes = shapes = network.neck.fpn_convs[4].conv(features.relu())
    for first, second in zip(head.cls_convs, head.reg_convs, strict=True):
        classes, shapes = (
            first.gn(first.conv(classes)).relu(),
            second.gn(second.conv(shapes)).relu(),
        )
    rays = (head.conv_reg(shapes) * head.scales[4]["scale"] * 128).clamp(min=0.01)
    return [part.flatten() for part in (head.conv_cls(classes), rays, head.conv_centerness(shapes))]


@torch.no_grad()
def test_a_released_checkpoint_computes_the_same_and_runs_none_of_its_code(tmp_path, monkeypatch):
    class Touching:
        def __reduce__(self):
            return Path.touch, (tmp_path / "touched",)

    # MMEngine keeps its logs in the file, in a class that is not installed here.
    history = type("HistoryBuffer", (), {"__module__": "mmengine"})
    theirs, image, logs = authors_network(), torch.randn(1, 3, 128, 128), history()
    logs.values = np.arange(3.0)
    with monkeypatch.context() as patches:
        patches.setitem(sys.modules, "mmengine", types.SimpleNamespace(HistoryBuffer=history))
        content = {"state_dict": theirs.state_dict(), "meta": {}, "message_hub": [logs, Touching()]}
        torch.save(content, tmp_path / "r50.pth")
    from_released(tmp_path / "r50.pth", tmp_path / "r50.safetensors")
    assert not (tmp_path / "touched").exists()
    card, ours = load_network(tmp_path / "r50.safetensors")
    assert (card.recipe.name, card.classes[-1]) == (
        "polarnext-r50-3x",
        Category(id=90, name="toothbrush"),
    )
    dense = ours(ours.encoder(image))
    found = [
        part[0, -1].flatten() for part in (dense.class_logits, dense.rays, dense.quality_logits)
    ]
    torch.testing.assert_close(found, coarsest_outputs(theirs, image), atol=0.01, rtol=1e-3)

    with pytest.raises(UserError, match="polarnext convert"):
        read_card(tmp_path / "r50.pth")
    torch.save({"state_dict": {"a": torch.zeros(1)}}, tmp_path / "other.pth")
    (tmp_path / "text.pth").write_text("weights")
    for name in ("other.pth", "text.pth", "absent.pth"):
        with pytest.raises(UserError, match=name):
            from_released(tmp_path / name, tmp_path / "out.safetensors")


def test_onnx_runtime_finds_the_objects_with_the_exported_graph(trained, tmp_path):
    model, image = trained / "model.safetensors", trained / "images" / "1.png"
    assert "match torch's" in to_onnx(model, tmp_path / "m.onnx", (448, 384), image)[1]
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    card = ModelCard.model_validate_json(session.get_modelmeta().custom_metadata_map["card"])
    pixels = torch.from_numpy(read_image(image)).permute(2, 0, 1)[None]
    enlarged = nn.functional.interpolate(pixels, (384, 448), mode="bilinear")[0].permute(1, 2, 0)
    inputs = {"image": enlarged.numpy(), "min_score": np.array(0.3, np.float32)}
    classes, windows, masks = session.run(["classes", "windows", "masks"], inputs)
    for truth in json.loads((trained / "labels.json").read_text())["annotations"][:2]:
        row = [card.classes[index].id for index in classes].index(truth["category_id"])
        shape = SoftMask(windows[row] * (192 / 448, 160 / 384), masks[row]).shape()
        wanted = to_shape([truth["segmentation"]])
        assert (shape ^ wanted).area < 0.15 * wanted.area


@pytest.mark.parametrize(
    "recipe",
    [
        POLARMASK.varied(**TINY),
        PAPER.varied(**TINY, components=True, all_parts=True),
        RECIPES["poly-yolo-lite"].varied(channels=32, short_side=64, long_side=64),
    ],
    ids=lambda recipe: recipe.name,
)
def test_every_family_exports(tmp_path, recipe):
    account = to_onnx(eager_checkpoint(tmp_path / "m.safetensors", recipe), tmp_path / "m.onnx")
    assert int(account[1].split(" for ")[1].split()[0]) > 1


def test_a_graph_that_differs_is_not_written(tmp_path, monkeypatch):
    real = portable._objects

    def shifted_when_traced(*arguments):
        outputs = real(*arguments)
        return outputs | {"polygons": outputs["polygons"] + 2 * torch.jit.is_tracing()}

    monkeypatch.setattr(portable, "_objects", shifted_when_traced)
    with pytest.raises(UserError, match="differ"):
        to_onnx(
            eager_checkpoint(tmp_path / "m.safetensors", PAPER.varied(**TINY)), tmp_path / "m.onnx"
        )
    assert not (tmp_path / "m.onnx").exists()


@torch.no_grad()
def test_openvino_computes_what_torch_does_and_reports_nothing():
    model = Network(FAST, 3).eval()
    images = normalised_batch([np.random.default_rng(0).integers(0, 255, (128, 192, 3), np.uint8)])

    def outputs(dense):
        cells = torch.tensor([5, 99, 400])
        refined = model.refiner(dense.detail, cells * 0, dense.starts[cells], dense.rays[0, cells])
        return dense.class_logits, dense.rays, dense.starts, refined.mask_logits, refined.fit_logits

    expected = outputs(model(model.encoder(images)))
    compiled = CompiledNetwork(model, Runtime(torch.device("cpu"), bfloat16=False))
    torch.testing.assert_close(outputs(compiled(images)), expected, atol=1e-3, rtol=1e-3)
    assert sys.modules["openvino.tools.ovc.telemetry_utils"].tm.__name__.endswith("telemetry_stub")


def test_ctrl_c_works_after_compiled_networks_have_ended_in_any_order():
    script = """
import gc, signal, torch
from polarnext.inference.compiled import Runtime, _Compiled
layer, example = torch.nn.Conv2d(1, 1, 1), [torch.zeros(1, 1, 2, 2)]
runtime = Runtime(torch.device("cpu"), bfloat16=False)
networks = [_Compiled(layer, lambda x: [layer(x)], example, runtime) for _ in range(2)]
while networks:
    del networks[0]
    gc.collect()
signal.signal(signal.SIGINT, lambda *_: print("handled"))
signal.raise_signal(signal.SIGINT)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "handled\n"
