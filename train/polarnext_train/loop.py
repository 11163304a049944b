"""The training steps, until the budget runs out."""

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from polarnext.errors import UserError
from polarnext.inference.predictor import Predictor
from polarnext.networks.model import Network
from polarnext.recipes import Recipe
from polarnext.reporting import OnProgress, Progress
from polarnext_train.budget import Budget
from polarnext_train.data.batches import Batch
from polarnext_train.distributed import averaged, gathered, process_count, rank, replicated
from polarnext_train.objectives.objective import Objective
from polarnext_train.resuming import SavePoint, State
from polarnext_train.schedule import Schedule

_SECONDS_BETWEEN_REPORTS, SECONDS_BETWEEN_SAVES = 0.25, 60
_CURVE_POINTS = 50
# From this share of a run on, a frozen encoder's head keeps its BatchNorm statistics. Those of a
# few crops would take away much of what tells their scenes apart.
_SETTLED_SHARE = 0.1


class Loop:
    """Trains the predictor's model in place."""

    def __init__(self, predictor: Predictor, save_point: SavePoint, log_dir: Path | None) -> None:
        self._predictor, self._save_point = predictor, save_point
        self.schedule = Schedule(
            predictor.model.train(), predictor.card.recipe, predictor.runtime.precision
        )
        self._progress = self._elapsed = 0.0
        self._recent: list[float] = []
        # The names of the images that it has learnt from. Whoever makes the batches adds to it.
        self.seen: set[str] = set()
        self._log: Any = _tensorboard(log_dir) if log_dir and rank() == 0 else None

    def restore(self, state: State, budget: Budget) -> None:
        # With the input size that was fitted to the time then.
        recipe = Recipe.model_validate_json(state["recipe"])
        self._predictor.card = self._predictor.card.model_copy(update={"recipe": recipe})
        weights = {name: value.numpy() for name, value in state["weights"].items()}
        self._predictor.model.load_learnt_weights(weights)
        self.schedule.restore(state["schedule"])
        self._progress, self._elapsed, self._recent = state["loop"]
        self.seen |= set(state["seen"])
        budget.spend(self._elapsed)

    def run(
        self,
        next_batch: Callable[[], Batch],
        budget: Budget,
        image_count: int,
        reserved_seconds: float,
        on_progress: OnProgress,
    ) -> None:
        """Leaves `reserved_seconds` of the budget."""
        predictor, schedule = self._predictor, self.schedule
        objective = replicated(Objective(predictor.model, predictor.card.recipe, predictor.runtime))
        batch_size = predictor.card.recipe.batch_size * process_count()
        most_steps = math.ceil((budget.epochs or 0) * image_count / batch_size)
        seconds = self._elapsed + max(budget.left - reserved_seconds, 1e-3)
        started, reported, saved = time.monotonic() - self._elapsed, -math.inf, self._elapsed
        settling = _settling_norms(predictor.model)
        while self._progress < 1:
            for norm in settling if self._progress >= _SETTLED_SHARE else ():
                norm.eval()
            parts = objective(next_batch().to(predictor.runtime.device))
            loss = torch.stack(list(parts.values())).sum()
            schedule.step(loss, self._progress)
            own = [loss.nan_to_num(0, 0, 0).item(), time.monotonic() - started, seconds]
            # All processes must stop, save and change their rate at the same step.
            mean_loss, elapsed, limit = averaged(torch.tensor(own, dtype=torch.float64)).tolist()
            # Half a step ahead, so that slow steps end as near the deadline as they can.
            by_time = elapsed * (1 + 0.5 / schedule.steps) / limit
            self._progress = schedule.steps / most_steps if most_steps else by_time
            self._elapsed = elapsed
            self._note(mean_loss, parts)
            if elapsed - saved >= SECONDS_BETWEEN_SAVES and self._progress < 1:
                self._save()
                saved = elapsed
            if elapsed - reported > _SECONDS_BETWEEN_REPORTS:
                left = elapsed * (1 / self._progress - 1) if most_steps else budget.left
                on_progress(Progress("Training", min(self._progress, 1), max(left, 0)))
                reported = elapsed
        if self._log:
            self._log.close()

    def seen_by_all(self) -> set[str]:
        return set().union(*gathered(self.seen.copy()))

    def _note(self, loss: float, parts: dict[str, torch.Tensor]) -> None:
        schedule = self.schedule
        self._recent.append(loss)
        if self._progress >= (len(schedule.curve) + 1) / _CURVE_POINTS:
            mean = sum(self._recent) / len(self._recent)
            schedule.curve.append((round(self._elapsed, 1), round(mean, 3)))
            self._recent.clear()
        if self._log:
            scalars = {f"loss/{name}": value.item() for name, value in parts.items()}
            scalars |= {"loss/total": loss, "rate": schedule.rate(min(self._progress, 1))}
            for name, value in scalars.items():
                self._log.add_scalar(name, value, schedule.steps)

    def _save(self) -> None:
        weights = self._predictor.model.learnt_weights()
        self._save_point.save(
            {
                "recipe": self._predictor.card.recipe.model_dump_json(),
                "weights": {name: torch.from_numpy(value) for name, value in weights.items()},
                "seen": [*self.seen_by_all()],
                "schedule": self.schedule.state(),
                "loop": (self._progress, self._elapsed, self._recent),
            }
        )


def _settling_norms(model: Network) -> list[torch.nn.BatchNorm2d]:
    """None where the weights change too much for early statistics to hold."""
    layers = model.modules() if model.frozen and model.recipe.starter else ()
    return [layer for layer in layers if isinstance(layer, torch.nn.BatchNorm2d)]


def _tensorboard(folder: Path) -> Any:
    # It takes a second to import, and most runs do not want it.
    from torch.utils.tensorboard import SummaryWriter  # noqa: PLC0415

    try:
        return SummaryWriter(str(folder), flush_secs=10)
    except OSError as error:
        raise UserError(f"Cannot write to {folder}: {error.strerror}.") from error
