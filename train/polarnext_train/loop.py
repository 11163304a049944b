"""The training steps, until the budget runs out."""

import math
import time
from collections.abc import Callable

import torch

from polarnext.inference.predictor import Predictor
from polarnext.reporting import OnProgress, Progress
from polarnext_train.budget import Budget
from polarnext_train.data.batches import Batch
from polarnext_train.objectives.polarnext import losses
from polarnext_train.schedule import Schedule

_SECONDS_BETWEEN_REPORTS = 0.25
_CURVE_POINTS = 50


def run_steps(
    predictor: Predictor,
    next_batch: Callable[[], Batch],
    *,
    budget: Budget,
    image_count: int,
    reserved_seconds: float,
    on_progress: OnProgress,
) -> tuple[int, list[tuple[float, float]]]:
    """Trains in place, leaving `reserved_seconds` of the budget. Returns steps and loss curve."""
    model, recipe, runtime = predictor.model, predictor.card.recipe, predictor.runtime
    schedule = Schedule(model.train(), recipe)
    most_steps = math.ceil(budget.epochs * image_count / recipe.batch_size) if budget.epochs else 0
    seconds = max(budget.left - reserved_seconds, 1e-3)
    started, reported, progress = time.monotonic(), -math.inf, 0.0
    curve: list[tuple[float, float]] = []
    recent: list[torch.Tensor] = []
    while progress < 1:
        parts = losses(model, next_batch(), recipe, runtime)
        loss = torch.stack(list(parts.values())).sum()
        schedule.step(loss, progress)
        recent.append(loss.detach())
        elapsed = time.monotonic() - started
        if most_steps:
            progress = schedule.steps / most_steps
        else:
            # Half a step ahead, so that slow steps end as near the deadline as they can.
            progress = elapsed * (1 + 0.5 / schedule.steps) / seconds
        if progress >= (len(curve) + 1) / _CURVE_POINTS:
            mean = torch.stack(recent).nan_to_num(0, 0, 0).mean().item()
            curve.append((round(elapsed, 1), round(mean, 3)))
            recent.clear()
        if elapsed - reported > _SECONDS_BETWEEN_REPORTS:
            left = elapsed * (1 - progress) / progress if most_steps else budget.left
            on_progress(Progress("Training", min(progress, 1), max(left, 0)))
            reported = elapsed
    return schedule.steps, curve
