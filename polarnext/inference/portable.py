"""A checkpoint as one ONNX graph, from pixels to objects. docs/deployment.md has its contract."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
import torch
from scipy.spatial.distance import cdist
from torch import Tensor

from polarnext.checkpoints import ModelCard
from polarnext.errors import UserError
from polarnext.images import Pixels
from polarnext.inference.compiled import openvino_core
from polarnext.inference.decoding import detect
from polarnext.inference.tracing import traced
from polarnext.networks.encoders import normalised
from polarnext.networks.model import Network

# In pixels, for polygons and windows; also for scores and the masks' logits.
_TOLERANCE = 0.05


def onnx_graph(model: Network, card: ModelCard, image: Pixels) -> tuple[bytes, int]:
    """For inputs of that image's size, and how many of its objects were found to match torch's.

    The model must be in float32 on the processor.
    """
    inputs = torch.from_numpy(image), torch.tensor(card.score_threshold / 2)
    with torch.no_grad():
        expected = _objects(model, *inputs)
    content = traced(
        model,
        lambda *given: _objects(model, *given).values(),
        # Another image, so that a value frozen into the graph fails the check.
        {"image": torch.zeros_like(inputs[0]), "min_score": torch.tensor(1.0)},
        {name: [0] for name in expected},
        [*expected],
    )
    graph = onnx.load_from_string(content)
    onnx.helper.set_model_props(graph, {"card": card.model_dump_json()})
    content, core = graph.SerializeToString(), openvino_core()
    run = core.compile_model(core.read_model(content), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    outputs = run([part.numpy() for part in inputs])
    wanted = {name: value.numpy() for name, value in expected.items()}
    if not _matches(wanted, {name: outputs[name] for name in wanted}):
        raise UserError("The ONNX graph's outlines differ from torch's, so it was not written.")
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


def _matches(expected: Mapping[str, Any], found: Mapping[str, Any]) -> bool:
    if any(found[name].shape != value.shape for name, value in expected.items()):
        return False
    # Objects with nearly the same score may swap places.
    order = np.add(
        *(_gaps(expected[name], found[name]) for name in ("polygons", "classes"))
    ).argmin(1)
    by_object = (name for name in expected if not name.startswith("piece"))
    pieces = _gaps(expected.get("pieces", ()), found.get("pieces", ()))
    return all(
        np.allclose(expected[name], found[name][order], rtol=0, atol=_TOLERANCE)
        for name in by_object
    ) and all(gaps.min() < _TOLERANCE for gaps in pieces)


def _gaps(first: Any, second: Any) -> np.ndarray:
    """The largest difference between each pair of rows."""
    if not len(first):
        return np.empty((0, 0))
    return cdist(first.reshape(len(first), -1), second.reshape(len(second), -1), "chebyshev")
