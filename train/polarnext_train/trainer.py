"""From labelled images to a saved checkpoint."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from polarnext.checkpoints import Category, ModelCard, save_checkpoint
from polarnext.errors import UserError
from polarnext.files import check_destination
from polarnext.inference.predictor import Predictor
from polarnext.inference.runtime import Runtime
from polarnext.networks.encoders import frozen_encoder
from polarnext.networks.model import PolarNeXt
from polarnext.recipes import Recipe
from polarnext.records import Split
from polarnext.reporting import Notes, OnProgress, Progress, counted, ignore_progress
from polarnext_datasets.exchange.splits import choose_splits
from polarnext_datasets.formats.labels import LabelSet
from polarnext_train.budget import Budget
from polarnext_train.data.augmentation import training_views
from polarnext_train.data.auto_settings import can_mirror, fit_side_to_objects, fit_side_to_time
from polarnext_train.data.cached_views import CachedViews
from polarnext_train.data.samples import Sample, fingerprint_samples, locate_samples
from polarnext_train.data.streamed_views import StreamedViews
from polarnext_train.evaluation.average_precision import average_precision
from polarnext_train.evaluation.thresholds import DEFAULT_THRESHOLD, best_threshold
from polarnext_train.loop import Batches, run_steps

# Judging the held-out images may take this share of the time.
_JUDGING_SHARE = 0.15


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
    earlier_splits: Mapping[str, Split] | None = None,
    on_progress: OnProgress = ignore_progress,
) -> TrainingResult:
    """Trains on the finished images of `labels`, whose files are in `folder`."""
    check_destination(out, ".safetensors")
    on_progress(Progress("Reading images", 0))
    samples, held_out, splits = _read_samples(labels, folder, recipe, budget, notes, earlier_splits)

    on_progress(Progress("Loading the pretrained model", 0))
    random, runtime = np.random.default_rng(seed), Runtime.best()
    with budget.paused():
        if recipe.encoder == "frozen":
            # Building it draws random numbers, but only the first time.
            frozen_encoder()
        torch.manual_seed(seed)
        model = runtime.place(PolarNeXt(recipe, len(labels.classes)))
    if recipe.automatic:
        recipe = fit_side_to_objects(recipe, samples)
    if not model.frozen and not budget.epochs:
        recipe = fit_side_to_time(recipe, model, runtime, budget.left)
    card = ModelCard(
        recipe=recipe,
        classes=[Category(id=found.id, name=found.name) for found in labels.classes],
        score_threshold=DEFAULT_THRESHOLD,
        trained_images=0,
    )
    predictor = Predictor(model, card, runtime)
    held_out, reserved = _affordable(held_out, predictor, budget)

    indices = {found.id: index for index, found in enumerate(labels.classes)}
    mirror = not recipe.automatic or can_mirror(found.name for found in labels.classes)
    views = training_views(samples, recipe, indices, mirror, random)
    batches: Batches = StreamedViews(views, model, runtime, recipe.batch_size)
    if model.frozen:
        batches = CachedViews(
            views,
            model,
            runtime,
            recipe.batch_size,
            image_count=len(samples),
            seconds=budget.left - reserved,
            random=random,
        )
    steps, curve = run_steps(
        model,
        batches,
        recipe=recipe,
        runtime=runtime,
        budget=budget,
        image_count=len(samples),
        reserved_seconds=reserved,
        on_progress=on_progress,
    )
    for sample in samples:
        if sample.name not in batches.seen:
            notes.add("Left out images for lack of time", sample.name)

    on_progress(Progress("Checking on held-out images", 1))
    model.eval()
    run = {"trained_images": len(batches.seen), "loss_curve": curve}
    card = _judged(predictor, held_out).model_copy(update=run)
    save_checkpoint(out, card, model.learnt_weights())
    summary = (
        f"Trained {recipe.name} on {counted(card.trained_images, 'image')}: "
        f"{counted(steps, 'step')} at up to {recipe.long_side} pixels, "
        f"in {budget.spent:.0f} s on {runtime}."
    )
    return TrainingResult(card, splits, [summary, _verdict(card), *notes.lines()])


def _read_samples(
    labels: LabelSet,
    folder: Path,
    recipe: Recipe,
    budget: Budget,
    notes: Notes,
    earlier_splits: Mapping[str, Split] | None,
) -> tuple[list[Sample], list[Sample], dict[str, Split]]:
    for image in labels.images:
        if not image.finished:
            notes.add("Left out images that are not finished", image.file_name)
    finished = [image for image in labels.images if image.finished]
    if not finished:
        raise UserError("There is no finished image to train on; finish one first.")
    located = locate_samples(finished, folder, notes, budget)
    prints = fingerprint_samples(located, notes, budget)
    splits = choose_splits(prints, earlier_splits or {}) if recipe.automatic else {}
    readable = [sample for sample in located if sample.name in prints]
    samples = [sample for sample in readable if splits.get(sample.name) != "held_out"]
    if not any(not found.crowd for sample in samples for found, _ in sample.shapes):
        raise UserError("The images that can be trained on hold no object; outline one first.")
    return samples, [sample for sample in readable if splits.get(sample.name) == "held_out"], splits


def _affordable(
    held_out: list[Sample], predictor: Predictor, budget: Budget
) -> tuple[list[Sample], float]:
    """The held-out images that there is time to judge, and the seconds to keep for that."""
    if not held_out or math.isinf(budget.seconds):
        return held_out, 0
    started = time.monotonic()
    predictor.analyse(held_out[0].path)
    # Outlines and AP cost about a millisecond for each of an object's several proposals.
    objects = sum(len(sample.objects) for sample in held_out) / len(held_out)
    each = time.monotonic() - started + 0.003 * objects
    held_out = held_out[: max(int(_JUDGING_SHARE * budget.seconds / each), 1)]
    return held_out, each * len(held_out)


def _judged(predictor: Predictor, held_out: list[Sample]) -> ModelCard:
    proposals = [predictor.analyse(sample.path).proposals() for sample in held_out]
    if (scores := average_precision(held_out, proposals)) is None:
        return predictor.card
    findings = {
        "score_threshold": best_threshold(held_out, proposals),
        "held_out_images": len(held_out),
        "held_out_ap": round(scores.ap, 1),
    }
    return predictor.card.model_copy(update=findings)


def _verdict(card: ModelCard) -> str:
    if card.held_out_ap is None:
        return "No images were held out, so there is no AP to report."
    return (
        f"Mask AP {card.held_out_ap:.1f} on {counted(card.held_out_images, 'held-out image')}; "
        f"proposals are shown from a score of {card.score_threshold:.2f}."
    )
