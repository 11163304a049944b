"""Training, for a project or from a label file."""

from dataclasses import dataclass, replace
from pathlib import Path

import shapely

from polarnext.checkpoints import read_card
from polarnext.errors import UserError
from polarnext.files import check_destination, write_atomically
from polarnext.images import find_images
from polarnext.inference.feature_cache import FeatureCache
from polarnext.recipes import QUICK, Recipe
from polarnext.reporting import Notes, OnProgress, ignore_progress
from polarnext_app.workflows.succession import consider
from polarnext_datasets.exchange.exporting import finished_labels, labels_of
from polarnext_datasets.exchange.matching import match_images
from polarnext_datasets.formats.coco import load_coco
from polarnext_datasets.formats.labels import LabelSet
from polarnext_datasets.store.classes import current_class_ids
from polarnext_datasets.store.coco_ids import class_ids_by_category
from polarnext_datasets.store.coverage import FINISHED_IN_PART, classes_added_later, regions_of
from polarnext_datasets.store.decoding import decoding_of
from polarnext_datasets.store.images import FINISHED, TO_DO, all_images, splits_of, store_splits
from polarnext_datasets.store.learning import learning_of, note_training
from polarnext_datasets.store.models import (
    add_model,
    all_models,
    current_model,
    new_checkpoint_path,
)
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.scanning import scan_folder
from polarnext_train.budget import Budget
from polarnext_train.context import Context, EarlierModel, Options
from polarnext_train.data.samples import Gaps
from polarnext_train.distributed import joined, rank
from polarnext_train.trainer import train


@dataclass(frozen=True)
class Run(Options):
    """All that a person may choose about a run. Without minutes or epochs, the recipe decides."""

    recipe: Recipe = QUICK
    minutes: float | None = None
    epochs: int | None = None
    # Checkpoints, whose classes are matched by name. A project has its own for both.
    start_from: Path | None = None
    teacher: Path | None = None


def train_for(location: Location, minutes: float, on_progress: OnProgress) -> list[str]:
    """As the page does it."""
    return train_project(location, Run(minutes=minutes), None, on_progress)


@joined()
def train_project(
    location: Location, run: Run, out: Path | None = None, on_progress: OnProgress = ignore_progress
) -> list[str]:
    """Continues from the latest model. The result proposes, unless it is shown to be worse.

    `out` gets a copy of the checkpoint.
    """
    budget, notes = Budget(run.recipe, run.minutes, run.epochs), Notes()
    if out:
        check_destination(out, ".safetensors")
    with Project(location) as project:
        scan_folder(project, notes)
        checkpoint = new_checkpoint_path(project)
        with project.transaction():
            note_training(project)
            labels = _training_labels(project, notes)
            context = _with_chosen_models(_context(project, labels, run.recipe), labels, run)
        result = train(
            labels,
            location.images,
            checkpoint,
            recipe=run.recipe,
            budget=budget,
            notes=notes,
            options=run,
            context=context,
            on_progress=on_progress,
        )
        if rank():
            return []
        with project.transaction():
            class_ids = class_ids_by_category(project)
            outputs = [class_ids[category.id] for category in result.card.classes]
            model = add_model(project, checkpoint, result.card, outputs)
            store_splits(project, result.splits)
        if out:
            write_atomically(out, checkpoint.read_bytes())
        return result.account + consider(project, model, on_progress)


@joined()
def train_from_file(
    labels_file: Path, images: Path, out: Path, run: Run, on_progress: OnProgress = ignore_progress
) -> list[str]:
    """A teacher is asked about the images in the folder that the file does not finish."""
    budget, notes = Budget(run.recipe, run.minutes, run.epochs), Notes()
    labels, context = load_coco(labels_file, notes), Context()
    if run.teacher:
        names, finished = find_images(images), [one for one in labels.images if one.finished]
        context = Context(unlabelled=[*set(names) - match_images(finished, names, Notes()).keys()])
    account = train(
        labels,
        images,
        out,
        recipe=run.recipe,
        budget=budget,
        notes=notes,
        options=run,
        context=_with_chosen_models(context, labels, run),
        on_progress=on_progress,
    ).account
    return [] if rank() else account


def _training_labels(project: Project, notes: Notes) -> LabelSet:
    if not learning_of(project).approved_only:
        return labels_of(project, f"{FINISHED} OR {FINISHED_IN_PART}", notes)
    labels = finished_labels(project, notes, approved_only=True)
    if not labels.images:
        raise UserError("Training is limited to approved images, and there is none yet.")
    return labels


def gaps_of(project: Project) -> dict[str, Gaps]:
    """By path, for the images whose labels are not complete."""
    categories = _categories(project)
    areas = {
        image.path: shapely.union_all(
            [shapely.box(*region.box) for region in regions_of(project, image.id).values()]
        )
        for image in all_images(project, FINISHED_IN_PART)
    }
    later = classes_added_later(project)
    return {
        path: Gaps(
            areas.get(path), frozenset(categories[key] for key in later[path] if key in categories)
        )
        for path in {*areas, *later}
    }


def _categories(project: Project) -> dict[str, int]:
    return {key: category for category, key in class_ids_by_category(project).items()}


def _context(project: Project, labels: LabelSet, recipe: Recipe) -> Context:
    state, labelled = project.location.state, {image.file_name for image in labels.images}
    context = Context(
        splits_of(project),
        gaps_of(project),
        _latest(project, recipe),
        decoding_of(project),
        FeatureCache(state / "cache" / "views"),
        models_folder=state / "models",
    )
    if not recipe.taught:
        return context
    unlabelled = [one.path for one in all_images(project, TO_DO) if one.path not in labelled]
    return replace(context, teacher=_latest(project, QUICK), unlabelled=unlabelled)


def _latest(project: Project, recipe: Recipe) -> EarlierModel | None:
    """With the recipe's network: the one that proposes, or else the newest.

    So restoring a model drops what came after it.
    """
    categories, heirs = _categories(project), current_class_ids(project)
    for model in (current_model(project), *reversed(all_models(project))):
        fits = model and model.card.recipe.network == recipe.network
        if fits and model and model.checkpoint and model.checkpoint.is_file():
            outputs = [categories.get(heirs.get(key, "")) for key in model.class_ids]
            return EarlierModel(model.checkpoint, outputs)
    return None


def _with_chosen_models(context: Context, labels: LabelSet, run: Run) -> Context:
    ids = {found.name: found.id for found in labels.classes}

    def by_name(checkpoint: Path) -> EarlierModel:
        return EarlierModel(
            checkpoint, [ids.get(one.name) for one in read_card(checkpoint).classes]
        )

    if run.start_from:
        if (own := read_card(run.start_from).recipe).network != run.recipe.network:
            raise UserError(f"{run.start_from} has the network of {own.name}; use that recipe.")
        context = replace(context, earlier=by_name(run.start_from))
    if run.teacher:
        if not run.recipe.taught:
            raise UserError(f"{run.recipe.name} takes no teacher; fast does.")
        context = replace(context, teacher=by_name(run.teacher))
    return context
