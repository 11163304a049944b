"""Mirrored and turned crops of a frozen encoder's maps, without encoding them again.

The maps of a reflected image are nearly the reflected maps, with their channels mixed by a fixed
matrix. tools/make_reflections.py fits those matrices.
"""

import functools
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import torch
from safetensors.torch import load_file
from torch import Tensor

from polarnext_train.data.augmentation import Freedoms
from polarnext_train.data.targets import Bitmap, Targets

MATRICES = Path(__file__).parent / "reflections.safetensors"
# Left becomes right, or rows become columns.
MIRROR, TRANSPOSE = "mirror", "transpose"
# Reflections, one after the other. Two make a turn.
Symmetry = tuple[str, ...]


def symmetries(freedoms: Freedoms) -> list[Symmetry]:
    """Those of a square that leave the labels right."""
    # Each of the eight in the fewest reflections, since every one adds to the matrices' error.
    chain: Symmetry = (MIRROR, TRANSPOSE) * 2
    every = [chain[:count] for count in range(5)] + [chain[1:end] for end in (2, 3, 4)]
    return [
        one
        for one in every
        if (freedoms.turn or TRANSPOSE not in one) and (freedoms.mirror or len(one) % 2 == 0)
    ]


def reflected_cells(cells: Any, reflection: str) -> Any:
    """A tensor or an array, with rows and columns as its first two axes."""
    if reflection == TRANSPOSE:
        return cells.swapaxes(0, 1)
    return cells[:, np.arange(cells.shape[1])[::-1].copy()]


def reflected_map(cells: Tensor, level: int, symmetry: Symmetry) -> Tensor:
    """Cells are (rows, columns, channels). Level 0 is the pixels."""
    for reflection in symmetry:
        cells = reflected_cells(cells, reflection)
    if not (level and symmetry):
        return cells
    mixing = _mixing(level, symmetry, cells.device, cells.dtype)
    groups = cells.reshape(-1, len(mixing), mixing.shape[2] - 1).transpose(0, 1)
    mixed = torch.baddbmm(mixing[:, -1:, :-1], groups, mixing[:, :-1, :-1])
    return mixed.transpose(0, 1).reshape(cells.shape)


@functools.cache
def _mixing(level: int, symmetry: Symmetry, device: torch.device, dtype: torch.dtype) -> Tensor:
    """An affine matrix for each of the encoder's layers in the map. Its last row is the offset."""
    stored = load_file(MATRICES)
    steps = (stored[f"{reflection}.{level}"].float() for reflection in symmetry)
    return functools.reduce(torch.matmul, steps).to(device, dtype)


def reflected_targets(targets: Targets, reflection: str, side: int) -> Targets:
    """Of a square crop."""
    objects, candidates = targets.objects, targets.candidates

    def moved(points: Any) -> Any:
        result = points[..., [0, 1] if reflection == MIRROR else [1, 0]]
        if reflection == MIRROR:
            result[..., 0] = side - result[..., 0]
        return result

    def moved_bitmap(bitmap: Bitmap) -> Bitmap:
        corners = np.array([bitmap.corner, bitmap.corner + bitmap.mask.shape[::-1]])
        return Bitmap(reflected_cells(bitmap.mask, reflection).copy(), moved(corners).min(0))

    angles = candidates.crossings.shape[1]
    first_angle = angles // (2 if reflection == MIRROR else 4)
    return replace(
        targets,
        objects=replace(
            objects,
            boxes=moved(objects.boxes).sort(1).values,
            masks=reflected_cells(objects.masks.permute(1, 2, 0), reflection).permute(2, 0, 1),
        ),
        candidates=replace(
            candidates,
            points=moved(candidates.points),
            crossings=candidates.crossings[:, (first_angle - torch.arange(angles)) % angles],
        ),
        bitmaps=[*map(moved_bitmap, targets.bitmaps)],
        frames=moved(targets.frames).sort(1).values,
        ignored=[shapely.transform(area, moved) for area in targets.ignored],
    )
