"""Running the mobile network in OpenVINO, which on a processor is twice as fast as torch."""

import functools
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from polarnext.inference.lanes import lane_count
from polarnext.inference.runtime import Runtime
from polarnext.inference.tracing import traced
from polarnext.networks.dense import Grid
from polarnext.networks.model import Network
from polarnext.networks.polar_head import RayOutput


@functools.cache
def openvino_core() -> Any:
    """One for the whole process.

    Each core swaps in its own stack for signals. If two end in the wrong order, a freed one stays,
    and the next Ctrl+C or ending child process is a segmentation fault.
    """
    # Importing it would send a usage report. Without this module, it uses a stub that sends none.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    import openvino  # noqa: PLC0415

    return openvino.Core()


class CompiledNetwork:
    """From a normalised image of any size to its dense output. It also speeds up the refiner."""

    def __init__(self, model: Network, runtime: Runtime) -> None:
        self._strides = model.recipe.strides

        def outputs(images: Tensor) -> tuple[Tensor, ...]:
            dense = model(model.encoder(images))
            return dense.class_logits, dense.quality_logits, dense.rays, *dense.detail[1:]

        self._outputs = _Compiled(model, outputs, [torch.zeros(1, 3, 64, 96)], runtime)
        if refiner := model.refiner:
            layers: Any = (refiner.from_pixels, refiner.from_detail[0], refiner.from_context)
            example = [
                torch.zeros(2, layer.in_channels, side, side)
                for layer, side in zip(layers, (32, 32, 8), strict=True)
            ]
            refiner.look = _Compiled(refiner, refiner.look, example, runtime)  # type: ignore[method-assign, assignment]

    def __call__(self, images: Tensor) -> RayOutput:
        classes, qualities, rays, *detail = self._outputs(images)
        sizes = tuple((images.shape[3] // step, images.shape[2] // step) for step in self._strides)
        grid = Grid(self._strides, sizes, images.device)
        detail = [part.contiguous(memory_format=torch.channels_last) for part in detail]
        return RayOutput(grid, classes, qualities, [images, *detail], rays, quality_offset=0)


class _Compiled:
    """Safe to call from several threads."""

    def __init__(
        self,
        owner: nn.Module,
        function: Callable[..., Sequence[Tensor]],
        example: list[Tensor],
        runtime: Runtime,
    ) -> None:
        inputs = {f"input_{index}": part for index, part in enumerate(example)}
        content = traced(owner, function, inputs, dict.fromkeys(inputs, (0, 2, 3)))
        settings = {
            "INFERENCE_PRECISION_HINT": "bf16" if runtime.bfloat16 else "f32",
            "INFERENCE_NUM_THREADS": torch.get_num_threads(),
            "NUM_STREAMS": lane_count(),
            "ENABLE_CPU_PINNING": False,
        }
        core = openvino_core()
        self._model = core.compile_model(core.read_model(content), "CPU", settings)
        self._own = threading.local()
        # Two threads that make OpenVINO's first call at once can wait for each other forever.
        self(*example)

    def __call__(self, *inputs: Tensor) -> list[Tensor]:
        if not hasattr(self._own, "request"):
            self._own.request = self._model.create_infer_request()
        arrays = [part.float().contiguous().numpy() for part in inputs]
        outputs = self._own.request.infer(arrays, share_inputs=True)
        return [torch.from_numpy(part) for part in outputs.to_tuple()]
