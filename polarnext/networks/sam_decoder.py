"""SAM's mask decoder for one prompt, on transformers' weights.

A prompt has a few tokens and the image 4,096, so each projection is moved to the prompt's side.
Channels stay last throughout. The result is that of transformers' own decoder.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


def decode(
    decoder: Any, maps: list[Tensor], places: Tensor, prompt: Tensor, ambiguous: bool
) -> tuple[Tensor, Tensor]:
    """One mask's logits, and its expected IoU. An ambiguous prompt gets the best of three.

    Maps, at strides 4, 8 and 16, and places are (rows, columns, channels).
    """
    own = (decoder.obj_score_token, decoder.iou_token, decoder.mask_tokens)
    tokens = torch.cat([*(embedding.weight for embedding in own), prompt])
    tokens, image = _mixed(decoder.transformer, tokens, maps[2].flatten(0, 1), places.flatten(0, 1))
    features = _enlarged(decoder.upscale_conv1, image.view(maps[2].shape), maps[1])
    norm = decoder.upscale_layer_norm
    features = functional.layer_norm(
        features, norm.normalized_shape, norm.weight, norm.bias, norm.eps
    )
    features = functional.gelu(_enlarged(decoder.upscale_conv2, functional.gelu(features), maps[0]))
    readers = [read(tokens[2 + at]) for at, read in enumerate(decoder.output_hypernetworks_mlps)]
    masks, qualities = features @ torch.stack(readers, 1), decoder.iou_prediction_head(tokens[1])
    # The first mask is for clear prompts, unless a small change of threshold would move its edge.
    margin = decoder.dynamic_multimask_stability_delta
    sure, possible = (masks[..., 0] > margin).sum(), (masks[..., 0] > -margin).sum()
    stable = sure >= decoder.dynamic_multimask_stability_thresh * possible
    best = 0 if stable and not ambiguous else 1 + int(qualities[1:].argmax())
    return masks[..., best], qualities[best]


def _mixed(transformer: Any, first: Tensor, image: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
    tokens = first
    for layer in transformer.layers:
        asking = (tokens if layer.skip_first_layer_pe else tokens + first)[None, None]
        among = layer.self_attn(asking, asking, tokens[None, None])[0][0, 0]
        tokens = layer.layer_norm1(among if layer.skip_first_layer_pe else tokens + among)
        placed = image + places
        read = _read_image(layer.cross_attn_token_to_image, tokens + first, placed, image)
        tokens = layer.layer_norm2(tokens + read)
        tokens = layer.layer_norm3(tokens + layer.mlp(tokens))
        read = _read_tokens(layer.cross_attn_image_to_token, placed, tokens + first, tokens)
        image = layer.layer_norm4(read.add_(image))
    read = _read_image(transformer.final_attn_token_to_image, tokens + first, image + places, image)
    return transformer.layer_norm_final_attn(tokens + read), image


def _read_image(layer: Any, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    # The keys' bias adds the same to each of a query's scores, which the softmax takes away.
    probes = _by_head(layer, layer.q_proj(queries) * layer.scaling) @ _rows(
        layer, layer.k_proj.weight
    )
    read = (probes.flatten(0, 1) @ keys.T).softmax(1) @ values
    read = read.view(probes.shape) @ _rows(layer, layer.v_proj.weight).mT
    return layer.o_proj(read.transpose(0, 1).flatten(1) + layer.v_proj.bias)


def _read_tokens(layer: Any, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    keys = _by_head(layer, layer.k_proj(keys) * layer.scaling)
    probes = (keys @ _rows(layer, layer.q_proj.weight)).flatten(0, 1)
    offsets = (keys @ _rows(layer, layer.q_proj.bias[:, None])).flatten(0, 1)
    weights = torch.addmm(offsets, probes, queries.T).unflatten(0, keys.shape[:2]).softmax(1)
    answers = _by_head(layer, layer.v_proj(values)) @ _rows(layer, layer.o_proj.weight.T)
    return torch.addmm(layer.o_proj.bias, weights.flatten(0, 1).T, answers.flatten(0, 1))


def _by_head(layer: Any, tokens: Tensor) -> Tensor:
    """(heads, tokens, channels of a head)"""
    return tokens.unflatten(1, (layer.num_attention_heads, -1)).transpose(0, 1)


def _rows(layer: Any, weight: Tensor) -> Tensor:
    """(heads, channels of a head, columns)"""
    return weight.unflatten(0, (layer.num_attention_heads, -1))


def _enlarged(layer: Any, features: Tensor, skipped: Tensor) -> Tensor:
    """A transposed convolution of two by two, as one product, plus a map of twice the size."""
    rows, columns = features.shape[:2]
    kernel = layer.weight.permute(0, 2, 3, 1).flatten(1)
    cells = torch.addmm(layer.bias.repeat(4), features.flatten(0, 1), kernel)
    cells = cells.view(rows, columns, 2, -1).transpose(1, 2)
    return (skipped.view(cells.shape) + cells).reshape(skipped.shape)
