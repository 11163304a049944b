"""The head that all pyramid levels share: class, rays and quality at every starting point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from polarnext.geometry.rays import SHORTEST_RAY, ray_directions
from polarnext.recipes import Recipe


@dataclass(frozen=True)
class Grid:
    """The cells of all levels in one sequence: finest level first, row by row."""

    strides: Tensor
    # Columns and rows, (levels, 2).
    sizes: Tensor

    @property
    def level_lengths(self) -> Tensor:
        return self.sizes.prod(1)

    def cells_at(self, points: Tensor, levels: Tensor) -> Tensor:
        """The cell of each level that holds each point, or the nearest one."""
        sizes = self.sizes[levels]
        place = (points / self.strides[levels, None]).long().clamp(min=0).minimum(sizes - 1)
        return self._first_cells()[levels] + place[:, 1] * sizes[:, 0] + place[:, 0]

    def points(self) -> Tensor:
        """Every cell's starting point, (cells, 2)."""
        levels = torch.repeat_interleave(self.level_lengths)
        within = torch.arange(len(levels), device=levels.device) - self._first_cells()[levels]
        columns = self.sizes[levels, 0]
        place = torch.stack([within % columns, within // columns], 1)
        return (place + 0.5) * self.strides[levels, None]

    def _first_cells(self) -> Tensor:
        return self.level_lengths.cumsum(0) - self.level_lengths


@dataclass(frozen=True)
class DenseOutput:
    grid: Grid
    # (images, cells, classes)
    class_logits: Tensor
    # (images, cells, rays), in input pixels.
    rays: Tensor
    # (images, cells)
    quality_logits: Tensor
    # What the refiner reads; empty without one.
    detail: list[Tensor]


def ray_tips(points: Tensor, rays: Tensor) -> Tensor:
    """The polygons that the rays span: (n, 2) and (n, rays) give (n, rays, 2)."""
    return points[:, None] + rays[..., None] * rays.new_tensor(ray_directions(rays.shape[1]))


def ray_boxes(points: Tensor, rays: Tensor) -> Tensor:
    """Those polygons' top-left and bottom-right corners, (n, 2, 2)."""
    tips = ray_tips(points, rays)
    return torch.stack([tips.amin(1), tips.amax(1)], 1)


class PolarHead(nn.Module):
    def __init__(self, recipe: Recipe, class_count: int) -> None:
        super().__init__()
        self.recipe = recipe
        self.towers = nn.ModuleList(_Tower(recipe) for _ in range(1 if recipe.shared_tower else 2))
        self.classes = nn.Conv2d(recipe.channels, class_count, 3, padding=1)
        self.rays_and_quality = nn.Conv2d(recipe.channels, recipe.rays + 1, 3, padding=1)
        self.gains = nn.Parameter(torch.ones(len(recipe.strides)))

        for layer in self.modules():
            if isinstance(layer, nn.Conv2d):
                nn.init.normal_(layer.weight, std=0.01)
        nn.init.constant_(self.get_parameter("classes.bias"), -math.log(99))
        bias = nn.init.zeros_(self.get_parameter("rays_and_quality.bias"))
        # From zero, half of the linear rays would start clamped, without a gradient.
        nn.init.ones_(bias[:-1])

    def forward(self, levels: Sequence[Tensor], detail: list[Tensor]) -> DenseOutput:
        classes, rays, qualities = [], [], []
        for level, (stride, gain) in enumerate(zip(self.recipe.strides, self.gains, strict=True)):
            towers = [tower(levels[level], level) for tower in self.towers]
            classes.append(_by_cell(self.classes(towers[0])))
            shape = _by_cell(self.rays_and_quality(towers[-1]))
            lengths = shape[..., :-1] * gain
            if self.recipe.exponential_rays:
                lengths = lengths.clamp(-4, 5).exp()
            rays.append((lengths * stride).clamp(min=SHORTEST_RAY))
            qualities.append(shape[..., -1])
        device = levels[0].device
        grid = Grid(
            torch.tensor(self.recipe.strides, device=device),
            torch.tensor([(level.shape[3], level.shape[2]) for level in levels], device=device),
        )
        return DenseOutput(
            grid, torch.cat(classes, 1), torch.cat(rays, 1), torch.cat(qualities, 1), detail
        )


class _Tower(nn.Module):
    """Levels share the convolutions and a GroupNorm, but each has its own BatchNorm."""

    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        width, groups, depth = recipe.channels, recipe.norm_groups, range(recipe.tower_depth)
        self.convolutions = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=1, bias=False) for _ in depth
        )
        self.norms = nn.ModuleList(
            nn.ModuleList(
                nn.GroupNorm(groups, width) if groups else nn.BatchNorm2d(width) for _ in depth
            )
            for _ in range(1 if groups else len(recipe.strides))
        )

    def forward(self, features: Tensor, level: int) -> Tensor:
        norms = self.norms[level % len(self.norms)].children()
        for convolution, norm in zip(self.convolutions, norms, strict=True):
            features = norm(convolution(features)).relu_()
        return features


def _by_cell(features: Tensor) -> Tensor:
    return features.permute(0, 2, 3, 1).flatten(1, 2).float()
