"""A model before its first step, with every setting that follows from the labels and the time."""

import torch

from polarnext.checkpoints import Category, ModelCard
from polarnext.errors import UserError
from polarnext.inference.predictor import Predictor
from polarnext.inference.runtime import Runtime
from polarnext.inference.sam import sam
from polarnext.networks.encoders import frozen_encoder
from polarnext.networks.model import Network
from polarnext.networks.poly_yolo import SectorHead
from polarnext.recipes import Recipe
from polarnext.reporting import Notes
from polarnext_datasets.formats.labels import LabelledClass
from polarnext_train.budget import Budget
from polarnext_train.context import Context
from polarnext_train.data.auto_settings import (
    anchors_for,
    fit_scale_to_objects,
    fit_side_to_time,
    nesting_classes,
)
from polarnext_train.data.division import Division
from polarnext_train.distributed import agreed
from polarnext_train.evaluation.judging import USUAL_POLISH
from polarnext_train.warm_start import warm_start, with_steady_scale


def untrained(
    classes: list[LabelledClass],
    division: Division,
    recipe: Recipe,
    budget: Budget,
    notes: Notes,
    seed: int,
    context: Context,
) -> Predictor:
    runtime, samples = Runtime.best(), division.trained
    category_ids, polish = [found.id for found in classes], USUAL_POLISH * recipe.polish
    with budget.paused():
        if recipe.encoder == "frozen":
            # Building it draws random numbers, but only the first time.
            frozen_encoder()
        try:
            if polish and division.held_out:
                sam()
        except UserError as error:
            notes.add("Left out the polish", error)
            polish = 0
        torch.manual_seed(seed)
        model = Network(recipe, len(category_ids), pretrained=context.earlier is None)
        warm_start(model, category_ids, context.earlier, budget.seconds)
        runtime.place(model)
    if recipe.automatic and not recipe.fixed_scale:
        size = samples[0].width, samples[0].height
        recipe = with_steady_scale(fit_scale_to_objects(recipe, samples), context.earlier, size)
    if not recipe.automatic and not budget.epochs:
        recipe = agreed(fit_side_to_time(recipe, model, runtime, budget.left))
    if isinstance(model.head, SectorHead) and not context.earlier:
        model.head.set_anchors(anchors_for(recipe, samples), recipe)
    card = ModelCard(
        recipe=recipe,
        classes=[Category(id=found.id, name=found.name) for found in classes],
        score_threshold=recipe.shown_score,
        polish=polish,
        nesting=nesting_classes(samples, category_ids),
        decoding=context.decoding,
        trained_images=0,
    )
    return Predictor(model, card, runtime)
