"""Models that a project takes over from elsewhere."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from polarnext.checkpoints import Category, ModelCard
from polarnext.errors import UserError
from polarnext.inference.everyday import everyday_classes
from polarnext.networks.model import load_network
from polarnext.recipes import Recipe
from polarnext.reporting import counted
from polarnext_datasets.store.classes import ClassFinder, classes_of
from polarnext_datasets.store.edit_log import apply_operation
from polarnext_datasets.store.models import add_model, choose_model, new_checkpoint_path
from polarnext_datasets.store.operations import Operation
from polarnext_datasets.store.project import Location, Project

_EVERYDAY, _EVERYDAY_THRESHOLD = Recipe(name="everyday", short_side=640, long_side=1066), 0.7


def adopt_checkpoint(location: Location, checkpoint: Path, author: str) -> list[str]:
    """Makes a copy of the checkpoint the project's model. Classes are matched by name."""
    card, _ = load_network(checkpoint)
    with Project(location) as project:
        copy = Path(shutil.copyfile(checkpoint, new_checkpoint_path(project)))
        with project.transaction():
            finder = ClassFinder(project)
            class_ids = [finder.find_or_add(category.name) for category in card.classes]
            if finder.changes:
                operation = Operation(kind="load model", changes=[*finder.changes])
                apply_operation(project, operation, author)
            choose_model(project, add_model(project, copy, card, class_ids).id)
    return [
        f"Loaded a {card.recipe.name} model with {counted(len(class_ids), 'class', 'classes')}, "
        f"{len(finder.changes)} of them new to the project."
    ]


def everyday_names() -> list[str]:
    return sorted(everyday_classes())


def adopt_everyday(location: Location, matches: Mapping[str, str]) -> None:
    """`matches` gives the project's class id for each everyday class that it wants."""
    outputs = everyday_classes()
    with Project(location) as project, project.transaction():
        if (
            not matches
            or matches.keys() - outputs
            or {*matches.values()} - classes_of(project).keys()
        ):
            raise UserError("Match at least one of the project's classes to an everyday one.")
        card = ModelCard(
            recipe=_EVERYDAY,
            classes=[Category(id=outputs[name], name=name) for name in matches],
            score_threshold=_EVERYDAY_THRESHOLD,
            trained_images=0,
        )
        choose_model(project, add_model(project, None, card, list(matches.values())).id)
