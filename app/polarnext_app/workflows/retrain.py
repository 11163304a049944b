"""Training, for a project or from a label file."""

from pathlib import Path

from polarnext.recipes import Recipe
from polarnext.reporting import Notes, OnProgress, ignore_progress
from polarnext_datasets.exchange.exporting import finished_labels
from polarnext_datasets.formats.coco import load_coco
from polarnext_datasets.store.coco_ids import class_ids_by_category
from polarnext_datasets.store.images import splits_of, store_splits
from polarnext_datasets.store.models import add_model, new_checkpoint_path
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.scanning import scan_folder
from polarnext_train.budget import Budget
from polarnext_train.trainer import train


def train_project(
    location: Location,
    recipe: Recipe,
    minutes: float | None = None,
    epochs: int | None = None,
    seed: int = 0,
    on_progress: OnProgress = ignore_progress,
) -> list[str]:
    """Trains on the finished images, and makes the result the project's model."""
    budget, notes = Budget(recipe, minutes, epochs), Notes()
    with Project(location) as project:
        scan_folder(project, notes)
        checkpoint = new_checkpoint_path(project)
        result = train(
            finished_labels(project, notes),
            location.images,
            checkpoint,
            recipe=recipe,
            budget=budget,
            notes=notes,
            seed=seed,
            earlier_splits=splits_of(project),
            on_progress=on_progress,
        )
        with project.transaction():
            class_ids = class_ids_by_category(project)
            outputs = [class_ids[category.id] for category in result.card.classes]
            add_model(project, checkpoint, result.card, outputs)
            store_splits(project, result.splits)
    return result.account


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
