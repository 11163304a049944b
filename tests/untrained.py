"""Checkpoints that take no training."""

import numpy as np
import torch
from torch import nn

from polarnext.checkpoints import Category, ModelCard, save_checkpoint
from polarnext.networks.model import Network


def eager_checkpoint(path, recipe):
    """An untrained model that sees objects everywhere."""
    torch.manual_seed(0)
    model = Network(recipe, 2, pretrained=False)
    for name, value in model.named_parameters():
        if name.startswith(("head.classes", "head.shapes", "components.heat")):
            nn.init.normal_(value, std=0.1 if value.dim() > 1 else 0.5)
    if recipe.family == "poly-yolo":
        model.head.set_anchors(np.linspace((8.0, 8), (40, 30), 9), recipe)
    classes = [Category(id=key, name=str(key)) for key in (1, 2)]
    card = ModelCard(recipe=recipe, classes=classes, score_threshold=0.2, trained_images=0)
    model(model.encoder(torch.randn(2, 3, 64, 64)))
    save_checkpoint(path, card, model.learnt_weights())
    return path
