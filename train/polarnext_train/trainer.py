"""From labelled images to a saved checkpoint."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice, starmap
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from polarnext.checkpoints import ModelCard, save_checkpoint
from polarnext.files import check_destination
from polarnext.inference.feature_cache import FeatureCache
from polarnext.inference.predictor import Predictor
from polarnext.recipes import Recipe
from polarnext.records import Split, derived_id
from polarnext.reporting import Notes, OnProgress, Progress, counted, ignore_progress
from polarnext_datasets.formats.labels import LabelSet
from polarnext_train.budget import Budget
from polarnext_train.context import Context, Options
from polarnext_train.data.augmentation import Augmentation, Freedoms
from polarnext_train.data.auto_settings import freedoms_for, window_side_for
from polarnext_train.data.batches import Batch
from polarnext_train.data.cached_views import CachedViews
from polarnext_train.data.division import divide
from polarnext_train.data.samples import Sample
from polarnext_train.data.streamed_views import StreamedViews
from polarnext_train.data.teaching import taught_samples
from polarnext_train.data.visits import visits
from polarnext_train.distributed import process_count, rank
from polarnext_train.evaluation.judging import Judge
from polarnext_train.feeding import feeding
from polarnext_train.loop import Loop
from polarnext_train.preparation import untrained
from polarnext_train.resuming import SavePoint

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
    options: Options = Options(),  # noqa: B008
    context: Context = Context(),  # noqa: B008
    on_progress: OnProgress = ignore_progress,
) -> TrainingResult:
    """Trains on the finished images of `labels`, whose files are in `folder`.

    Of several processes, only that of rank 0 judges the model and saves it.
    """
    check_destination(out, ".safetensors")
    save_point = _save_point(labels, out, recipe, budget, options, context)
    state = save_point.load(notes)
    on_progress(Progress("Reading images", 0))
    division = divide(labels, folder, recipe, budget, notes, context)
    on_progress(Progress("Loading the pretrained model", 0))
    predictor = untrained(labels.classes, division, recipe, budget, notes, options.seed, context)
    category_ids = [found.id for found in labels.classes]
    taught = taught_samples(folder, division, category_ids, context, budget, notes, on_progress)
    samples = division.trained + taught

    loop = Loop(predictor, save_point, options.log_dir)
    if state:
        loop.restore(state, budget)
        notes.add("Carried on an interrupted run", f"from step {loop.schedule.steps:,}")
    reserved = min(_JUDGING_SECONDS * len(division.held_out), _JUDGING_SHARE * budget.seconds)
    with TemporaryDirectory() as scratch:
        predictor.cache = FeatureCache(Path(scratch))
        judge = Judge(predictor, division.held_out if rank() == 0 else [])
        supply = _batches(predictor, samples, loop, judge, budget, options, context)
        with supply as next_batch:
            loop.run(next_batch, budget, len(samples), reserved, on_progress)
        seen = loop.seen_by_all()
        on_progress(Progress("Checking on held-out images", 1))
        predictor.model.eval()
        card = judge.verdict(budget.left)
    splits = dict(division.splits)
    missed = [sample for sample in division.trained if sample.name not in seen]
    for sample in missed:
        splits.pop(sample.name, None)
        notes.add("Left out images for lack of time", sample.name)

    count = len(division.trained) - len(missed)
    card = card.model_copy(update={"trained_images": count, "loss_curve": loop.schedule.curve})
    if rank() == 0:
        save_checkpoint(out, card, predictor.model.learnt_weights())
        save_point.discard()
    from_teacher = sum(sample.name in seen for sample in taught)
    summary = _summary(card, from_teacher, loop.schedule.steps, budget, predictor)
    return TrainingResult(card, splits, [summary, _verdict(card), *notes.lines()])


def _save_point(
    labels: LabelSet, out: Path, recipe: Recipe, budget: Budget, options: Options, context: Context
) -> SavePoint:
    images = [(image.file_name, len(image.objects)) for image in labels.images]
    settings = (recipe, budget.seconds, budget.epochs, options.seed, process_count())
    run = derived_id(images, labels.classes, *settings, context.earlier, context.teacher)
    if context.models_folder:
        # One for each recipe, so that automatic training leaves a long run's state alone.
        return SavePoint(context.models_folder / f"{derived_id(recipe.name)}.resume", run, True)
    return SavePoint(out.with_name(f"{out.name}.resume"), run, False)


@contextlib.contextmanager
def _batches(
    predictor: Predictor,
    samples: list[Sample],
    loop: Loop,
    judge: Judge,
    budget: Budget,
    options: Options,
    context: Context,
) -> Iterator[Callable[[], Batch]]:
    """Yields what makes this process's next batch."""
    recipe, classes = predictor.card.recipe, predictor.card.classes
    free = freedoms_for([one.name for one in classes], samples) if recipe.automatic else Freedoms()
    indices = {found.id: index for index, found in enumerate(classes)}
    free = replace(free, mirror=free.mirror and recipe.mirror)
    augmentation = Augmentation(recipe, indices, free)
    passed = loop.schedule.steps * recipe.batch_size * process_count()
    order = visits(samples, recipe, options.seed, context.splits)
    own = islice(order, passed + rank(), None, process_count())
    if not predictor.model.frozen:
        yield StreamedViews(own, augmentation, options.workers, loop.seen).next_batch
        return
    augmentation = replace(augmentation, window_side=window_side_for(recipe, samples))
    views = chain.from_iterable(starmap(augmentation.views_of, own))
    random = np.random.default_rng([options.seed, rank()])
    cached = CachedViews(views, free, predictor, context.cache, random, loop.seen)
    on_processor = predictor.runtime.device.type == "cpu"
    with feeding(cached, judge.preparations(), budget.left, len(samples), on_processor) as feed:
        yield lambda: feed() or cached.next_batch()


def _summary(card: ModelCard, taught: int, steps: int, budget: Budget, predictor: Predictor) -> str:
    recipe = card.recipe
    scale = f"at up to {recipe.long_side} pixels"
    if recipe.fixed_scale:
        scale = f"at {recipe.fixed_scale:.1f} times their size"
    more = f" and the teacher's proposals for {taught:,} more" if taught else ""
    where = f", in {process_count()} processes" if process_count() > 1 else ""
    return (
        f"Trained {recipe.name} on {counted(card.trained_images, 'image')}{more}: "
        f"{counted(steps, 'step')} {scale}, in {budget.spent:.0f} s on {predictor.runtime}{where}."
    )


def _verdict(card: ModelCard) -> str:
    if card.held_out_ap is None:
        return "No images were held out, so there is no AP to report."
    polished = "polished by SAM, and " if card.polish else ""
    return (
        f"Mask AP {card.held_out_ap:.1f} on {counted(card.held_out_images, 'held-out image')}; "
        f"proposals are {polished}shown from a score of {card.score_threshold:.2f}."
    )
