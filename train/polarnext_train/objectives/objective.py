"""From a batch to its losses, for a network of any family."""

from torch import Tensor, nn

from polarnext.inference.runtime import Runtime
from polarnext.networks.model import Network
from polarnext.networks.poly_yolo import SectorOutput
from polarnext.recipes import Recipe
from polarnext_train.data.batches import Batch
from polarnext_train.objectives.polarnext import polar_losses
from polarnext_train.objectives.poly_yolo import sector_losses


class Objective(nn.Module):
    """One module around the whole step, as DistributedDataParallel needs it."""

    def __init__(self, model: Network, recipe: Recipe, runtime: Runtime) -> None:
        super().__init__()
        self.model, self._recipe, self._runtime = model, recipe, runtime

    def forward(self, batch: Batch) -> dict[str, Tensor]:
        model, runtime = self.model, self._runtime
        with runtime.autocast():
            dense = model(batch.inputs if model.frozen else model.encoder(*batch.inputs))
        if isinstance(dense, SectorOutput):
            return sector_losses(dense, batch.targets)
        return polar_losses(model, dense, batch.targets, self._recipe, runtime)
