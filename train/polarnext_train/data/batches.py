"""Cutting and joining views' targets into what one training step sees."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import TypeVar

import shapely
import torch
from torch import Tensor

from polarnext_train.data.targets import Bitmap, Candidates, Objects, Targets

Table = TypeVar("Table", Objects, Candidates)


@dataclass(frozen=True)
class Batch:
    # The encoder's output.
    maps: list[Tensor]
    targets: Targets


def crop_targets(targets: Targets, left: int, top: int, side: int) -> Targets:
    """Keeps the starting points in the square. Their objects stay whole."""
    corner = torch.tensor([left, top], dtype=torch.float32)
    objects, moved = targets.objects, targets.candidates.points - corner
    return Targets(
        replace(objects, boxes=objects.boxes - corner),
        replace(targets.candidates, points=moved)[((moved > 0) & (moved < side)).all(1)],
        [Bitmap(bitmap.mask, bitmap.corner - corner) for bitmap in targets.bitmaps],
        [shapely.transform(area, lambda xy: xy - (left, top)) for area in targets.ignored],
        targets.looked_for,
    )


def join_targets(views: Sequence[Targets], device: torch.device) -> Targets:
    candidates, objects_before = [], 0
    for image, view in enumerate(views):
        rows = view.candidates
        candidates.append(
            replace(rows, owners=rows.owners + objects_before, images=rows.images + image)
        )
        objects_before += len(view.objects.classes)
    return Targets(
        _joined([view.objects for view in views], device),
        _joined(candidates, device),
        [bitmap for view in views for bitmap in view.bitmaps],
        [area for view in views for area in view.ignored],
        torch.cat([view.looked_for for view in views]).to(device),
    )


def _joined(tables: Sequence[Table], device: torch.device) -> Table:
    names = (column.name for column in fields(tables[0]))
    columns = (torch.cat([getattr(table, name) for table in tables]).to(device) for name in names)
    return type(tables[0])(*columns)
