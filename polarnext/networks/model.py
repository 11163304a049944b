"""PolarNeXt, assembled from a recipe."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from polarnext.checkpoints import Weights
from polarnext.networks.encoders import ResNetEncoder, frozen_encoder
from polarnext.networks.polar_head import DenseOutput, PolarHead
from polarnext.networks.pyramid import PaperPyramid, SmallPyramid
from polarnext.networks.refiner import Refiner
from polarnext.recipes import Recipe


class PolarNeXt(nn.Module):
    def __init__(self, recipe: Recipe, class_count: int, pretrained: bool = True) -> None:
        """A frozen encoder is always pretrained, since checkpoints do not hold its weights."""
        super().__init__()
        self.frozen = recipe.encoder == "frozen"
        self.encoder = frozen_encoder() if self.frozen else ResNetEncoder(pretrained)
        pyramid = SmallPyramid if self.frozen else PaperPyramid
        self.pyramid = pyramid(self.encoder.channels, recipe)
        self.head = PolarHead(recipe, class_count)
        self.refiner = Refiner(recipe.channels) if recipe.refiner else None

    def forward(self, maps: Sequence[Tensor]) -> DenseOutput:
        """From the encoder's maps, which training may have cached."""
        return self.head(*self.pyramid(maps))

    def learnt_weights(self) -> Weights:
        return {name: value.cpu().contiguous().numpy() for name, value in self._learnt().items()}

    def load_learnt_weights(self, weights: Weights) -> None:
        """Raises ValueError if they are not exactly this network's."""
        expected = {name: tuple(value.shape) for name, value in self._learnt().items()}
        if {name: value.shape for name, value in weights.items()} != expected:
            raise ValueError("the weights do not fit the recipe")
        tensors = {name: torch.from_numpy(value) for name, value in weights.items()}
        self.load_state_dict(tensors, strict=False)

    def _learnt(self) -> dict[str, Tensor]:
        return {
            name: value
            for name, value in self.state_dict().items()
            if not (self.frozen and name.startswith("encoder."))
        }
