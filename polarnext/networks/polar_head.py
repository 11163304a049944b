"""The head that all pyramid levels share: class, rays and quality at every starting point."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from polarnext.geometry.rays import SHORTEST_RAY, ray_directions
from polarnext.networks.dense import DenseOutput, Grid
from polarnext.recipes import Recipe

# PolarMask's rays have no stride for a unit. They start at e to this, about 20 pixels.
_POLARMASK_BIAS = 3


@dataclass(frozen=True)
class RayOutput(DenseOutput):
    # (images, cells, rays), in input pixels.
    rays: Tensor
    # PolarMask adds a half to its centerness, which is near zero for many good polygons.
    quality_offset: float

    def qualities(self) -> Tensor:
        return (super().qualities() + self.quality_offset) / (1 + self.quality_offset)

    def polygons(self, cells: Tensor) -> Tensor:
        return ray_tips(self.starts[cells], self.rays[0, cells])

    def ray_lengths(self, cells: Tensor) -> Tensor:
        return self.rays[0, cells]


def ray_tips(points: Tensor, rays: Tensor) -> Tensor:
    """The polygons that the rays span: (n, 2) and (n, rays) give (n, rays, 2)."""
    return points[:, None] + rays[..., None] * rays.new_tensor(ray_directions(int(rays.shape[1])))


class PolarHead(nn.Module):
    def __init__(self, recipe: Recipe, class_count: int) -> None:
        super().__init__()
        self._recipe, self._polarmask = recipe, recipe.family == "polarmask"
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
        nn.init.constant_(bias[:-1], _POLARMASK_BIAS if self._polarmask else 1)

    def forward(self, levels: Sequence[Tensor], detail: list[Tensor]) -> RayOutput:
        classes, rays, qualities = [], [], []
        for level, stride in enumerate(self._recipe.strides):
            towers = [tower(levels[level], level) for tower in self.towers]
            classes.append(_by_cell(self.classes(towers[0])))
            shape = _by_cell(self.rays_and_quality(towers[-1]))
            rays.append(self._lengths(shape[..., :-1] * self.gains[level], stride))
            if self._polarmask:
                # Its centerness reads the class tower.
                shape = _by_cell(self.rays_and_quality(towers[0]))
            qualities.append(shape[..., -1])
        sizes = tuple((level.shape[3], level.shape[2]) for level in levels)
        return RayOutput(
            Grid(self._recipe.strides, sizes, levels[0].device),
            torch.cat(classes, 1),
            torch.cat(qualities, 1),
            detail,
            torch.cat(rays, 1),
            quality_offset=0.5 if self._polarmask else 0,
        )

    def _lengths(self, outputs: Tensor, stride: int) -> Tensor:
        if self._polarmask:
            return outputs.clamp(-4, 9).exp()
        if self._recipe.exponential_rays:
            outputs = outputs.clamp(-4, 5).exp()
        return (outputs * stride).clamp(min=SHORTEST_RAY)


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
