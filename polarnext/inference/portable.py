"""A checkpoint as one ONNX graph, from pixels to objects. docs/deployment.md has its contract."""

import io
import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import shapely
import torch
from torch import Tensor

from polarnext.checkpoints import ModelCard
from polarnext.errors import UserError
from polarnext.geometry.outlines import overlapping_pairs, to_shape
from polarnext.geometry.soft_masks import SoftMask
from polarnext.images import Pixels
from polarnext.inference.compiled import Traceable, openvino
from polarnext.inference.decoding import detect
from polarnext.networks.encoders import normalised
from polarnext.networks.model import Network

_OPSET, _SAME_IOU, _SAME_SCORE = 18, 0.99, 0.002


def onnx_graph(model: Network, card: ModelCard, image: Pixels) -> tuple[bytes, int]:
    """For inputs of that image's size, and how many of its objects were found to match torch's.

    The model must be in float32 on the processor.
    """
    inputs = torch.from_numpy(image), torch.tensor(card.score_threshold / 2)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        expected = _objects(model, *inputs)
        # Traced on another image, so that a value frozen into the graph fails the check.
        torch.onnx.export(
            Traceable(model, lambda *given: [*_objects(model, *given).values()]),
            (torch.zeros_like(inputs[0]), torch.tensor(1.0)),
            file := io.BytesIO(),  # type: ignore[arg-type]
            input_names=["image", "min_score"],
            output_names=[*expected],
            dynamic_axes={name: [0] for name in expected},
            opset_version=_OPSET,
            # torch.export cannot follow a number of objects that depends on the image.
            dynamo=False,
        )
    graph = onnx.load_from_string(file.getvalue())
    onnx.helper.set_model_props(graph, {"card": card.model_dump_json()})
    content, core = graph.SerializeToString(), openvino().Core()
    run = core.compile_model(core.read_model(content), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    outputs = run([part.numpy() for part in inputs])
    _check(
        {name: value.numpy() for name, value in expected.items()},
        {name: outputs[name] for name in expected},
    )
    return content, len(expected["scores"])


def _objects(model: Network, image: Tensor, least_score: Tensor) -> dict[str, Tensor]:
    height, width = (int(side) for side in image.shape[:2])
    dense = model(model.encoder(normalised(image)[None]))
    found = detect(dense, model.recipe, width, height, least_score)
    cells, images = found.cells, torch.zeros_like(found.cells)
    outputs = {
        "scores": found.scores,
        "classes": found.classes,
        "starts": dense.starts[cells],
        "polygons": dense.polygons(cells),
    }
    if model.refiner:
        refined = model.refiner(dense.detail, images, outputs["starts"], dense.ray_lengths(cells))
        outputs["scores"] = found.scores * refined.fit_logits.sigmoid()
        outputs |= {"windows": refined.windows, "masks": refined.mask_logits}
    if model.components:
        pieces = model.components(dense.detail, images, dense.boxes(cells))
        outputs["piece_owners"], outputs["pieces"] = pieces.polygons()
    return outputs


def _check(expected: Mapping[str, Any], found: Mapping[str, Any]) -> None:
    same = all(found[name].shape == value.shape for name, value in expected.items())
    if same:
        scores = (np.sort(outputs["scores"]) for outputs in (expected, found))
        wanted = _shapes(expected)
        matched = {index for index, _ in overlapping_pairs(wanted, _shapes(found), _SAME_IOU)}
        same = len(matched) == len(wanted) and np.allclose(*scores, rtol=0, atol=_SAME_SCORE)
    if not same:
        raise UserError("The ONNX graph's outlines differ from torch's, so it was not written.")


def _shapes(outputs: Mapping[str, Any]) -> list[shapely.MultiPolygon]:
    rings = [*outputs["polygons"], *outputs.get("pieces", ())]
    shapes = [to_shape([[ring.ravel().tolist()]]) for ring in rings]
    masks = map(SoftMask, outputs.get("windows", ()), outputs.get("masks", ()))
    return [shape for shape in (*shapes, *(mask.shape() for mask in masks)) if shape.area > 1]
