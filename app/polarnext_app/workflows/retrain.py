"""Training, for a project or from a label file."""

from pathlib import Path

import shapely

from polarnext.errors import UserError
from polarnext.inference.feature_cache import FeatureCache
from polarnext.recipes import Recipe
from polarnext.reporting import Notes, OnProgress, ignore_progress
from polarnext_app.workflows.succession import consider
from polarnext_datasets.exchange.exporting import finished_labels, labels_of
from polarnext_datasets.formats.coco import load_coco
from polarnext_datasets.formats.labels import LabelSet
from polarnext_datasets.store.classes import current_class_ids
from polarnext_datasets.store.coco_ids import class_ids_by_category
from polarnext_datasets.store.coverage import FINISHED_IN_PART, classes_added_later, regions_of
from polarnext_datasets.store.decoding import decoding_of
from polarnext_datasets.store.images import FINISHED, all_images, splits_of, store_splits
from polarnext_datasets.store.learning import learning_of, note_training
from polarnext_datasets.store.models import (
    StoredModel,
    add_model,
    all_models,
    current_model,
    new_checkpoint_path,
)
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.scanning import scan_folder
from polarnext_train.budget import Budget
from polarnext_train.context import Context, EarlierModel
from polarnext_train.data.samples import Gaps
from polarnext_train.trainer import train


def train_project(
    location: Location,
    recipe: Recipe,
    minutes: float | None = None,
    epochs: int | None = None,
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
) -> list[str]:
    """Continues from the latest model. The result proposes, unless it is shown to be worse."""
    budget, notes = Budget(recipe, minutes, epochs), Notes()
    with Project(location) as project:
        scan_folder(project, notes)
        checkpoint = new_checkpoint_path(project)
        with project.transaction():
            note_training(project)
            labels = _training_labels(project, notes)
            context = _context(project)
        result = train(
            labels,
            location.images,
            checkpoint,
            recipe=recipe,
            budget=budget,
            notes=notes,
            seed=seed,
            context=context,
            on_progress=on_progress,
        )
        with project.transaction():
            class_ids = class_ids_by_category(project)
            outputs = [class_ids[category.id] for category in result.card.classes]
            model = add_model(project, checkpoint, result.card, outputs)
            store_splits(project, result.splits)
        return result.account + consider(project, model, on_progress)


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


def _context(project: Project) -> Context:
    categories = _categories(project)
    heirs = current_class_ids(project)
    earlier = None
    if model := _model_to_continue(project):
        assert model.checkpoint
        outputs = [categories.get(heirs.get(key, "")) for key in model.class_ids]
        earlier = EarlierModel(model.checkpoint, outputs)
    cache = FeatureCache(project.location.state / "cache" / "views")
    return Context(splits_of(project), gaps_of(project), earlier, decoding_of(project), cache)


def _model_to_continue(project: Project) -> StoredModel | None:
    """The one that proposes, so that restoring one drops what came after it; else the newest."""
    models = [current_model(project), *reversed(all_models(project))]
    return next(
        (one for one in models if one and one.checkpoint and one.checkpoint.is_file()), None
    )


def train_from_file(
    labels: Path,
    images: Path,
    out: Path,
    recipe: Recipe,
    minutes: float | None = None,
    epochs: int | None = None,
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
) -> list[str]:
    budget, notes = Budget(recipe, minutes, epochs), Notes()
    return train(
        load_coco(labels, notes),
        images,
        out,
        recipe=recipe,
        budget=budget,
        notes=notes,
        seed=seed,
        on_progress=on_progress,
    ).account
