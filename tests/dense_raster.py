"""URM as the paper does it: every pixel against every edge, for every candidate."""

import torch
from torchvision.ops import roi_align

from polarnext.networks.polar_head import ray_tips
from polarnext_train.objectives.assignment import choose_positives, class_cost
from polarnext_train.objectives.integral import ray_loss

SIZE = 64


def dense_overlap(rays, candidates, targets):
    """Dice and IoU."""
    tips = ray_tips(candidates.points, rays)
    corners = torch.cat([tips.detach(), targets.objects.boxes[candidates.owners].to(tips)], 1)
    low, high = corners.amin(1), corners.amax(1)
    masks = torch.cat([
        dense_masks(some)
        for some in ((tips - low[:, None]) / (high - low)[:, None] * SIZE - 0.5).split(8)
    ])  # fmt: skip
    truths = []
    for owner, box in zip(candidates.owners, torch.cat([low, high], 1), strict=True):
        bitmap = targets.bitmaps[owner]
        window = box - box.new_tensor(bitmap.corner).repeat(2)
        cells = roi_align(
            box.new_tensor(bitmap.mask)[None, None], [window[None]], SIZE, aligned=True
        )
        truths.append(cells.flatten() >= 0.5)
    truth = torch.stack(truths).to(masks)
    dice = (2 * (masks * truth).sum(1) + 1) / (masks.sum(1) + truth.sum(1) + 1)
    return dice, (masks.minimum(truth).sum(1) / masks.maximum(truth).sum(1)).detach()


def dense_masks(vertices):
    steps = torch.arange(SIZE).to(vertices)
    y, x = (axis.reshape(1, -1, 1) for axis in torch.meshgrid(steps, steps, indexing="ij"))
    x0, y0 = vertices[:, None].unbind(3)
    x1, y1 = vertices.roll(-1, 1)[:, None].unbind(3)
    across, down = x1 - x0, y1 - y0
    share = (((x - x0) * across + (y - y0) * down) / (across**2 + down**2 + 1e-5)).clamp(0, 1)
    squared = ((x - x0 - share * across) ** 2 + (y - y0 - share * down) ** 2).min(2).values
    with torch.no_grad():
        crossed = ((y0 <= y) != (y1 <= y)) & (x < x0 + (y - y0) * across / down)
    return (torch.where(crossed.sum(2) % 2 == 1, squared, -squared) / 0.1).sigmoid()


def dense_polygon_loss(dense, targets):
    """Assignment and polygon loss for a batch's output."""
    candidates = targets.candidates
    cells = dense.grid.cells_at(candidates.points, candidates.levels)
    places = candidates.images * dense.rays.shape[1] + cells
    rays = dense.rays.flatten(0, 1)[places]
    dice, iou = dense_overlap(rays, candidates, targets)
    logits = dense.class_logits.flatten(0, 1)[places, targets.objects.classes[candidates.owners]]
    costs = (class_cost(logits) + ray_loss(rays, candidates.crossings) + 1 - dice).detach()
    larger = -targets.objects.areas[candidates.owners]
    positives = choose_positives(costs, candidates.owners, places, larger, 9)
    return (iou * (1 - dice))[positives].sum() / iou[positives].sum()
