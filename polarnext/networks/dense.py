"""What a network of any family says about every place in its input."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor


@dataclass(frozen=True)
class Grid:
    """The cells of all levels in one sequence: finest level first, row by row."""

    strides: tuple[int, ...]
    # Columns and rows of each level.
    sizes: tuple[tuple[int, int], ...]
    device: torch.device

    @property
    def level_lengths(self) -> list[int]:
        return [columns * rows for columns, rows in self.sizes]

    @property
    def input_size(self) -> tuple[int, int]:
        """Width and height, with the padding."""
        return self.sizes[0][0] * self.strides[0], self.sizes[0][1] * self.strides[0]

    def cells_at(self, points: Tensor, levels: Tensor) -> Tensor:
        """The cell of each level that holds each point, or the nearest one."""
        strides, sizes, lengths = (
            torch.tensor(values, device=self.device)
            for values in (self.strides, self.sizes, self.level_lengths)
        )
        place = (points / strides[levels, None]).long().clamp(min=0).minimum(sizes[levels] - 1)
        return (lengths.cumsum(0) - lengths)[levels] + place[:, 1] * sizes[levels, 0] + place[:, 0]

    @cached_property
    def points(self) -> Tensor:
        """Every cell's centre, (cells, 2)."""
        levels = []
        for stride, size in zip(self.strides, self.sizes, strict=True):
            axes = [
                (torch.arange(count, device=self.device).float() + 0.5) * stride for count in size
            ]
            levels.append(torch.stack(torch.meshgrid(axes, indexing="xy"), 2).flatten(0, 1))
        return torch.cat(levels)


@dataclass(frozen=True)
class DenseOutput(ABC):
    """The fields cover a batch. The rest is about its first image, in input pixels."""

    grid: Grid
    # (images, cells, classes)
    class_logits: Tensor
    # (images, cells)
    quality_logits: Tensor
    # The maps that a closer look at each object reads; empty if the network takes none.
    detail: list[Tensor]

    @property
    def starts(self) -> Tensor:
        """Every cell's starting point, (cells, 2)."""
        return self.grid.points

    def qualities(self) -> Tensor:
        """From 0 to 1, (cells,). A score is this times the class probability."""
        return self.quality_logits[0].sigmoid()

    def presence(self) -> Tensor:
        """How likely each cell is to stand for an object of each class, (cells, classes)."""
        return self.class_logits[0].sigmoid()

    def cells_for(self, point: Tensor) -> Tensor:
        """The cells that may answer a click at the point."""
        levels = torch.arange(len(self.grid.strides), device=self.grid.device)
        return self.grid.cells_at(point.expand(len(levels), 2), levels)

    def boxes(self, cells: Tensor) -> Tensor:
        """Top-left and bottom-right corners, (cells, 2, 2)."""
        return boxes_around(self.polygons(cells))

    @abstractmethod
    def polygons(self, cells: Tensor) -> Tensor:
        """(cells, vertices, 2). A vertex may be repeated."""

    @abstractmethod
    def ray_lengths(self, cells: Tensor) -> Tensor:
        """From the starting points to the polygons, (cells, rays)."""


def boxes_around(polygons: Tensor) -> Tensor:
    """Top-left and bottom-right corners: (n, vertices, 2) gives (n, 2, 2)."""
    return torch.stack([polygons.amin(1), polygons.amax(1)], 1)
