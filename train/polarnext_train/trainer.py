"""From labelled images to a saved checkpoint."""

import contextlib
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch

from polarnext.checkpoints import Category, ModelCard, save_checkpoint
from polarnext.errors import UserError
from polarnext.files import check_destination
from polarnext.inference.feature_cache import FeatureCache
from polarnext.inference.predictor import Predictor
from polarnext.inference.runtime import Runtime
from polarnext.inference.sam import sam
from polarnext.networks.encoders import frozen_encoder
from polarnext.networks.model import PolarNeXt
from polarnext.recipes import Recipe
from polarnext.records import Split
from polarnext.reporting import Notes, OnProgress, Progress, counted, ignore_progress
from polarnext_datasets.formats.labels import LabelSet
from polarnext_train.budget import Budget
from polarnext_train.context import Context
from polarnext_train.data.augmentation import Freedoms, training_views
from polarnext_train.data.auto_settings import (
    fit_scale_to_objects,
    fit_side_to_time,
    freedoms_for,
    nesting_classes,
)
from polarnext_train.data.cached_views import CachedViews
from polarnext_train.data.division import Division, divide
from polarnext_train.data.streamed_views import StreamedViews
from polarnext_train.evaluation.judging import USUAL_POLISH, Judge
from polarnext_train.evaluation.thresholds import DEFAULT_THRESHOLD
from polarnext_train.feeding import feeding
from polarnext_train.loop import run_steps
from polarnext_train.warm_start import warm_start, with_steady_scale

# Kept back for judging: these seconds for each held-out image, up to this share of the time.
_JUDGING_SECONDS, _JUDGING_SHARE = 0.5, 0.05


@dataclass(frozen=True)
class TrainingResult:
    card: ModelCard
    splits: dict[str, Split]
    # For people: what was trained, and what was left out.
    account: list[str]


def train(
    labels: LabelSet,
    folder: Path,
    out: Path,
    *,
    recipe: Recipe,
    budget: Budget,
    notes: Notes,
    seed: int = 0,
    context: Context = Context(),  # noqa: B008
    on_progress: OnProgress = ignore_progress,
) -> TrainingResult:
    """Trains on the finished images of `labels`, whose files are in `folder`."""
    check_destination(out, ".safetensors")
    on_progress(Progress("Reading images", 0))
    division = divide(labels, folder, recipe, budget, notes, context)
    on_progress(Progress("Loading the pretrained model", 0))
    predictor = _untrained(labels, division, recipe, budget, notes, seed, context)
    recipe, model, samples = predictor.card.recipe, predictor.model, division.trained

    indices = {found.id: index for index, found in enumerate(labels.classes)}
    names = (found.name for found in labels.classes)
    freedoms = freedoms_for(names, samples) if recipe.automatic else Freedoms()
    views = training_views(samples, recipe, indices, freedoms, seed, context.splits)
    reserved = min(_JUDGING_SECONDS * len(division.held_out), _JUDGING_SHARE * budget.seconds)
    with TemporaryDirectory() as scratch:
        predictor.cache = FeatureCache(Path(scratch))
        judge = Judge(predictor, division.held_out)
        batches: CachedViews | StreamedViews
        supply: contextlib.AbstractContextManager
        if model.frozen:
            batches = CachedViews(views, predictor, context.cache, np.random.default_rng(seed))
            on_processor = predictor.runtime.device.type == "cpu"
            supply = feeding(batches, judge.preparations(), budget.left, len(samples), on_processor)
        else:
            batches = StreamedViews(views, model, predictor.runtime, recipe.batch_size)
            supply = contextlib.nullcontext(lambda: None)
        with supply as feed:
            steps, curve = run_steps(
                predictor,
                lambda: feed() or batches.next_batch(),
                budget=budget,
                image_count=len(samples),
                reserved_seconds=reserved,
                on_progress=on_progress,
            )
        on_progress(Progress("Checking on held-out images", 1))
        model.eval()
        card = judge.verdict(budget.left)
    splits = dict(division.splits)
    for sample in samples:
        if sample.name not in batches.seen:
            splits.pop(sample.name, None)
            notes.add("Left out images for lack of time", sample.name)

    card = card.model_copy(update={"trained_images": len(batches.seen), "loss_curve": curve})
    save_checkpoint(out, card, model.learnt_weights())
    scale = f"at up to {recipe.long_side} pixels"
    if recipe.fixed_scale:
        scale = f"at {recipe.fixed_scale:.1f} times their size"
    summary = (
        f"Trained {recipe.name} on {counted(card.trained_images, 'image')}: "
        f"{counted(steps, 'step')} {scale}, in {budget.spent:.0f} s on {predictor.runtime}."
    )
    return TrainingResult(card, splits, [summary, _verdict(card), *notes.lines()])


def _untrained(
    labels: LabelSet,
    division: Division,
    recipe: Recipe,
    budget: Budget,
    notes: Notes,
    seed: int,
    context: Context,
) -> Predictor:
    """The model before its first step, with every setting that follows from the labels."""
    runtime, samples = Runtime.best(), division.trained
    category_ids, polish = [found.id for found in labels.classes], USUAL_POLISH * recipe.polish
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
        model = PolarNeXt(recipe, len(category_ids))
        warm_start(model, category_ids, context.earlier, recipe)
        runtime.place(model)
    if recipe.automatic and not recipe.fixed_scale:
        size = samples[0].width, samples[0].height
        recipe = with_steady_scale(fit_scale_to_objects(recipe, samples), context.earlier, size)
    if not model.frozen and not budget.epochs:
        recipe = fit_side_to_time(recipe, model, runtime, budget.left)
    card = ModelCard(
        recipe=recipe,
        classes=[Category(id=found.id, name=found.name) for found in labels.classes],
        score_threshold=DEFAULT_THRESHOLD,
        polish=polish,
        nesting=nesting_classes(samples, category_ids),
        decoding=context.decoding,
        trained_images=0,
    )
    return Predictor(model, card, runtime)


def _verdict(card: ModelCard) -> str:
    if card.held_out_ap is None:
        return "No images were held out, so there is no AP to report."
    polished = "polished by SAM, and " if card.polish else ""
    return (
        f"Mask AP {card.held_out_ap:.1f} on {counted(card.held_out_images, 'held-out image')}; "
        f"proposals are {polished}shown from a score of {card.score_threshold:.2f}."
    )
