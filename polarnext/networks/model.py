"""A network of any family, assembled from a recipe."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from polarnext.checkpoints import ModelCard, Weights, read_card, read_weights
from polarnext.errors import UserError
from polarnext.networks.components import ComponentHead
from polarnext.networks.dense import DenseOutput
from polarnext.networks.encoders import MobileEncoder, ResNetEncoder, frozen_encoder
from polarnext.networks.polar_head import PolarHead
from polarnext.networks.poly_yolo import Darknet, SectorHead, Stairstep
from polarnext.networks.pyramid import PaperPyramid, SmallPyramid
from polarnext.networks.refiner import Refiner
from polarnext.recipes import Recipe


class Network(nn.Module):
    def __init__(self, recipe: Recipe, class_count: int, pretrained: bool = True) -> None:
        """A frozen encoder is always pretrained, since checkpoints do not hold its weights."""
        super().__init__()
        self.recipe, self.frozen = recipe, recipe.encoder == "frozen"
        self.encoder, pyramid = _encoder_and_pyramid(recipe, pretrained)
        self.pyramid = pyramid(self.encoder.channels, recipe)
        self.head = (SectorHead if recipe.family == "poly-yolo" else PolarHead)(recipe, class_count)
        self.refiner = Refiner(recipe.channels) if recipe.refiner else None
        self.components = ComponentHead(recipe) if recipe.components else None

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


def load_network(checkpoint: Path) -> tuple[ModelCard, Network]:
    card = read_card(checkpoint)
    model = Network(card.recipe, len(card.classes), pretrained=False)
    try:
        model.load_learnt_weights(read_weights(checkpoint))
    except ValueError as error:
        raise UserError(f"{checkpoint} is damaged: {error}.") from error
    return card, model.eval()


def _encoder_and_pyramid(recipe: Recipe, pretrained: bool) -> tuple[Any, type[nn.Module]]:
    match recipe.encoder:
        case "frozen":
            return frozen_encoder(), SmallPyramid
        case "mobile":
            return MobileEncoder(pretrained), SmallPyramid
        case "darknet":
            return Darknet(recipe), Stairstep
        case resnet:
            return ResNetEncoder(resnet, pretrained), PaperPyramid
