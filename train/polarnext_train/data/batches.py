"""Cutting and joining views' targets into what one training step sees."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import shapely
import torch
from torch import Tensor

from polarnext_train.data.targets import Bitmap, Candidates, Objects, Targets


@dataclass(frozen=True)
class Batch:
    # A frozen encoder's maps, or else the images alone.
    inputs: list[Tensor]
    targets: Targets

    def to(self, device: torch.device) -> Batch:
        targets = self.targets
        if device.type == "cpu":
            return self
        moved = replace(
            targets,
            objects=_joined([targets.objects], device),
            candidates=_joined([targets.candidates], device),
            frames=targets.frames.to(device),
            looked_for=targets.looked_for.to(device),
        )
        return Batch([part.to(device) for part in self.inputs], moved)


def crop_targets(targets: Targets, left: int, top: int, side: int) -> Targets:
    """Keeps the starting points in the square. Their objects stay whole."""
    corner = torch.tensor([left, top], dtype=torch.float32)
    objects, moved = targets.objects, targets.candidates.points - corner
    return replace(
        targets,
        objects=replace(objects, boxes=objects.boxes - corner),
        candidates=replace(targets.candidates, points=moved)[((moved > 0) & (moved < side)).all(1)],
        bitmaps=[Bitmap(bitmap.mask, bitmap.corner - (left, top)) for bitmap in targets.bitmaps],
        frames=targets.frames - corner,
        ignored=[shapely.transform(area, lambda xy: xy - (left, top)) for area in targets.ignored],
    )


def join_targets(views: Sequence[Targets]) -> Targets:
    objects, candidates, before = [], [], 0
    for image, view in enumerate(views):
        rows = view.candidates
        objects.append(replace(view.objects, images=view.objects.images + image))
        candidates.append(replace(rows, owners=rows.owners + before, images=rows.images + image))
        before += len(view.objects.classes)
    return Targets(
        _joined(objects),
        _joined(candidates),
        bitmaps=[bitmap for view in views for bitmap in view.bitmaps],
        shapes=[shape for view in views for shape in view.shapes],
        frames=torch.cat([view.frames for view in views]),
        ignored=[area for view in views for area in view.ignored],
        looked_for=torch.cat([view.looked_for for view in views]),
    )


def _joined[Table: (Objects, Candidates)](
    tables: Sequence[Table], device: torch.device | None = None
) -> Table:
    names = (column.name for column in fields(tables[0]))
    columns = (torch.cat([getattr(table, name) for table in tables]).to(device) for name in names)
    return type(tables[0])(*columns)
