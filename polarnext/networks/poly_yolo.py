"""Poly-YOLO: a light Darknet, a stairstep hypercolumn, and one scale of boxes with polygons."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torchvision.ops import SqueezeExcitation

from polarnext.geometry.anchors import ANCHORS
from polarnext.geometry.rays import ray_crossings
from polarnext.networks.dense import DenseOutput, Grid
from polarnext.networks.encoders import unit_range
from polarnext.networks.pyramid import doubled
from polarnext.recipes import Recipe

_BLOCKS = (1, 2, 8, 8, 8)
_SLOPE = 0.1
_LEAST_VERTEX_CONFIDENCE = 0.3
_CLICKED_CELLS = 20


def _convolution(inputs: int, outputs: int, kernel: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False),
        nn.BatchNorm2d(outputs),
        nn.LeakyReLU(_SLOPE, inplace=True),
    )


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        gate = SqueezeExcitation(width, max(width // 16, 1), lambda: nn.LeakyReLU(_SLOPE))
        gate.fc1.bias = gate.fc2.bias = None
        self.layers = nn.Sequential(
            _convolution(width, width // 2, 1), _convolution(width // 2, width, 3), gate
        )

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layers(features)


class Darknet(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        widths = [recipe.channels // 8 * 2**stage for stage in range(len(_BLOCKS) + 1)]
        self.stem = _convolution(3, widths[0], 3)
        self.stages = nn.ModuleList(
            nn.Sequential(
                _convolution(width // 2, width, 3, 2), *(_Block(width) for _ in range(blocks))
            )
            for width, blocks in zip(widths[1:], _BLOCKS, strict=True)
        )
        self.channels = widths[int(math.log2(recipe.strides[0])) :]

    def forward(self, images: Tensor) -> list[Tensor]:
        """Maps from the output's stride to 32."""
        maps = [self.stem(unit_range(images))]
        for stage in self.stages:
            maps.append(stage(maps[-1]))
        return maps[-len(self.channels) :]


class Stairstep(nn.Module):
    def __init__(self, inputs: Sequence[int], recipe: Recipe) -> None:
        super().__init__()
        self.laterals = nn.ModuleList(_convolution(count, recipe.channels, 1) for count in inputs)

    def forward(self, maps: Sequence[Tensor]) -> tuple[list[Tensor], list[Tensor]]:
        """One level, and no detail."""
        *finer, merged = (lateral(part) for lateral, part in zip(self.laterals, maps, strict=True))
        for features in reversed(finer):
            merged = features + doubled(merged)
        return [merged], []


@dataclass(frozen=True)
class SectorOutput(DenseOutput):
    """Each anchor is a level of the grid, and objectness is the quality."""

    # Offsets of the centre, then of the size, (images, cells, 4).
    box_logits: Tensor
    # Distance, angle and confidence, (images, cells, sectors, 3).
    sector_logits: Tensor
    # Width and height, (cells, 2), and the unit of distance in box diagonals, (cells,).
    anchors: Tensor
    units: Tensor

    @cached_property
    def all_boxes(self) -> Tensor:
        """For the whole batch: (images, cells, 2, 2)."""
        offsets, sizes = self.box_logits.detach().split(2, 2)
        centres = self.grid.points + (offsets.sigmoid() - 0.5) * self.grid.strides[0]
        halves = self.anchors * sizes.clamp(max=8).exp() / 2
        return torch.stack([centres - halves, centres + halves], 2)

    @property
    def starts(self) -> Tensor:
        return self.all_boxes[0].mean(1)

    def presence(self) -> Tensor:
        return super().presence() * self.qualities()[:, None]

    def cells_for(self, point: Tensor) -> Tensor:
        """Only the cell at an object's centre learns its polygon."""
        low, high = self.all_boxes[0].unbind(1)
        around = ((low < point) & (point < high)).all(1)
        return (self.qualities() * around).topk(_CLICKED_CELLS).indices

    def boxes(self, cells: Tensor) -> Tensor:
        return self.all_boxes[0, cells]

    def polygons(self, cells: Tensor) -> Tensor:
        """An empty sector repeats the vertex before it. Below three vertices, the box stands in."""
        boxes, (distances, angles, confidences) = (
            self.boxes(cells),
            self.sector_logits[0, cells].unbind(2),
        )
        count = angles.shape[1]
        sectors = torch.arange(count, device=cells.device)
        turns = (sectors + angles.sigmoid()) * (math.tau / count)
        diagonals = (boxes[:, 1] - boxes[:, 0]).square().sum(1).sqrt()
        radii = distances.clamp(max=8).exp() * (self.units[cells] * diagonals)[:, None]
        directions = torch.stack([turns.cos(), turns.sin()], 2)
        vertices = boxes.mean(1, keepdim=True) - radii[..., None] * directions

        occupied = confidences.sigmoid() > _LEAST_VERTEX_CONFIDENCE
        recency = count - (sectors[:, None] - sectors + count) % count
        latest = (recency * occupied[:, None]).argmax(2)
        vertices = vertices.gather(1, latest[..., None].expand(-1, -1, 2))
        corners = torch.tensor([[0, 1], [2, 1], [2, 3], [0, 3]], device=cells.device)
        rectangles = boxes.flatten(1)[:, corners[sectors * 4 // count]]
        return torch.where(occupied.sum(1)[:, None, None] >= 3, vertices, rectangles)

    def ray_lengths(self, cells: Tensor) -> Tensor:
        """Along the sectors' borders."""
        polygons, starts = (
            self.polygons(cells).cpu().numpy(),
            self.boxes(cells).mean(1).cpu().numpy(),
        )
        edges, count = np.stack([polygons, np.roll(polygons, -1, 1)], 2), polygons.shape[1]
        lengths = [
            ray_crossings(start[None], outline, count, 1)
            for start, outline in zip(starts, edges, strict=True)
        ]
        return self.units.new_tensor(np.abs(lengths)).view(-1, count)


class SectorHead(nn.Module):
    anchors: Tensor
    # Half of each anchor's diagonal over that of the training input. Storing it keeps polygons
    # right at any other input size.
    units: Tensor

    def __init__(self, recipe: Recipe, class_count: int) -> None:
        super().__init__()
        width, self._stride = recipe.channels, recipe.strides[0]
        self.layers = nn.Sequential(
            _convolution(width, width, 1),
            _convolution(width, 2 * width, 3),
            _convolution(2 * width, width, 1),
            _convolution(width, 2 * width, 3),
        )
        # Both have the anchors innermost.
        self.classes = nn.Conv2d(2 * width, class_count * ANCHORS, 1)
        self.shapes = nn.Conv2d(2 * width, (5 + 3 * recipe.rays) * ANCHORS, 1)
        # From a half, the first hundreds of steps would only learn that most cells are empty.
        nn.init.constant_(self.get_parameter("shapes.bias")[:ANCHORS], -8)
        self.register_buffer("anchors", torch.ones(ANCHORS, 2))
        self.register_buffer("units", torch.ones(ANCHORS))

    def set_anchors(self, anchors: np.ndarray, recipe: Recipe) -> None:
        self.anchors.copy_(torch.from_numpy(anchors))
        diagonal = math.hypot(recipe.short_side, recipe.long_side)
        self.units.copy_(self.anchors.norm(dim=1) / 2 / diagonal)

    def forward(self, levels: Sequence[Tensor], detail: list[Tensor]) -> SectorOutput:
        features = self.layers(levels[0])
        images, _, rows, columns = features.shape
        cells = ANCHORS * rows * columns
        classes, shapes = (
            layer(features).float().reshape(images, -1, cells).transpose(1, 2)
            for layer in (self.classes, self.shapes)
        )
        objectness, boxes, sectors = shapes.split([1, 4, shapes.shape[2] - 5], 2)
        anchors = torch.arange(cells, device=features.device) // (rows * columns)
        return SectorOutput(
            Grid((self._stride,) * ANCHORS, ((columns, rows),) * ANCHORS, features.device),
            classes,
            objectness[..., 0],
            detail,
            boxes,
            sectors.unflatten(2, (-1, 3)),
            self.anchors[anchors],
            self.units[anchors],
        )
