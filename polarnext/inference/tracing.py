"""A function of tensors as an ONNX graph."""

import io
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence

import torch
from torch import Tensor, nn

_OPSET = 18


def traced(
    owner: nn.Module,
    function: Callable[..., Iterable[Tensor]],
    inputs: Mapping[str, Tensor],
    free_axes: Mapping[str, Sequence[int]],
    output_names: Sequence[str] | None = None,
) -> bytes:
    """`owner` holds the weights. `free_axes` are those of any length, by input or output."""
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Traceable(owner, function),
            tuple(inputs.values()),
            file := io.BytesIO(),  # type: ignore[arg-type]
            input_names=[*inputs],
            output_names=output_names,
            dynamic_axes={name: [*axes] for name, axes in free_axes.items()},
            opset_version=_OPSET,
            # torch.export cannot follow a number of objects that depends on the image.
            dynamo=False,
        )
    return file.getvalue()


class _Traceable(nn.Module):
    def __init__(self, owner: nn.Module, function: Callable[..., Iterable[Tensor]]) -> None:
        super().__init__()
        self.owner, self._function = owner, function
        self.eval()

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self._function(*inputs))
