"""SAM's image encoder, on transformers' weights and with the result of transformers' own.

It works on strips of the image that stay in a processor's cache, and never makes the wide maps
that the decoder would only narrow again.
"""

import functools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from polarnext.networks.pretrained import attention

_STRIP_ROWS = 16


class SamEncoder:
    def __init__(self, model: Any, side: int) -> None:
        self._model, self._hiera = model, model.vision_encoder.backbone
        self._places = self._hiera._get_pos_embed((side // 4, side // 4)).contiguous()
        for block in self._hiera.blocks:
            block.attn.forward = functools.partial(_attend_once, block.attn)

    def __call__(self, square: Tensor) -> list[Tensor]:
        """The decoder's maps at strides 4, 8 and 16, with their channels last in memory."""
        cells, stages = self._hiera.patch_embed(square).add_(self._places), []
        for number, block in enumerate(self._hiera.blocks):
            cells = _in_strips(block, cells)
            if number in self._hiera.stage_ends:
                stages.append(cells)
        laterals, decoder = self._model.vision_encoder.neck.convs[::-1], self._model.mask_decoder
        coarsest = functional.interpolate(_projected(stages[3], laterals[3]), scale_factor=2)
        no_memory = self._model.no_memory_embedding.view(1, -1, 1, 1).to(coarsest)
        return [
            _projected(stages[0], laterals[0], decoder.conv_s0),
            _projected(stages[1], laterals[1], decoder.conv_s1),
            _projected(stages[2], laterals[2]).add_(coarsest).add_(no_memory),
        ]


def _in_strips(block: Any, cells: Tensor) -> Tensor:
    """Cells are (1, rows, columns, channels). A strip is whole rows of the block's windows."""
    if not cells.is_cpu:
        return block(cells)
    if window := block.window_size:
        strips = cells.split(_STRIP_ROWS // window * window, 1)
        return torch.cat([block(strip) for strip in strips], 1)
    cells = cells + block.attn(block.layer_norm1(cells))
    for strip in cells.split(_STRIP_ROWS, 1):
        strip.add_(block.mlp(block.layer_norm2(strip)))
    return cells


def _projected(cells: Tensor, first: Any, second: nn.Conv2d | None = None) -> Tensor:
    """Through one or two convolutions of one by one, as one product."""
    weight, bias = first.weight.flatten(1), first.bias
    if second:
        outer = second.weight.flatten(1)
        weight, bias = outer @ weight, functional.linear(bias, outer, second.bias)
    return functional.linear(cells, weight, bias).permute(0, 3, 1, 2)


def _attend_once(layer: Any, hidden_states: Tensor, **_: Any) -> Tensor:
    """In place of transformers' layer, which works out every attention weight twice."""
    query, key, value = layer.qkv(hidden_states).chunk(3, 3)
    if layer.query_stride:
        query = functional.max_pool2d(query.permute(0, 3, 1, 2), layer.query_stride).permute(
            0, 2, 3, 1
        )
    by_head = (
        part.flatten(1, 2).unflatten(2, (layer.num_attention_heads, -1)).transpose(1, 2)
        for part in (query, key, value)
    )
    attended, _weights = attention(layer, *by_head, scaling=layer.scale)
    return layer.proj(attended.reshape(query.shape))
