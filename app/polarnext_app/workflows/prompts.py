"""A project's model at work on single images, with recent results kept at hand."""

import shutil
from functools import lru_cache
from pathlib import Path

from polarnext.errors import UserError
from polarnext.geometry.polarness import Heatmap
from polarnext.inference.predictor import Analysis, Predictor
from polarnext.networks.encoders import frozen_encoder
from polarnext.records import Outline, Point, Proposal, StartingPoint
from polarnext.reporting import counted
from polarnext_datasets.store.classes import ClassFinder, current_class_ids
from polarnext_datasets.store.edit_log import apply_operation
from polarnext_datasets.store.images import file_of, image_by_id
from polarnext_datasets.store.models import (
    StoredModel,
    add_model,
    current_model,
    new_checkpoint_path,
)
from polarnext_datasets.store.operations import Operation
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.proposals import store_proposals

# The lowest that the page's slider goes.
LEAST_STORED_SCORE = 0.05


def propose(location: Location, image_id: int) -> None:
    """Stores the current model's proposals for the image, and prepares it for clicks."""
    with Project(location) as project:
        model, analysis = _analysed(project, image_id)
        if image_by_id(project, image_id).proposed_by != model.id:
            store_analysis(project, image_id, model, analysis)


def store_analysis(project: Project, image_id: int, model: StoredModel, analysis: Analysis) -> None:
    proposals = analysis.proposals(LEAST_STORED_SCORE, with_candidates=True)
    store_proposals(project, image_id, model.id, proposals)


def proposal_from(location: Location, image_id: int, point: Point) -> Proposal | None:
    with Project(location) as project:
        found = _analysed(project, image_id)[1].proposal_from(point)
        class_id = found and current_class_ids(project).get(found.class_id, "")
    return found and found.model_copy(update={"class_id": class_id})


def candidates_in(location: Location, image_id: int, outline: Outline) -> list[StartingPoint]:
    with Project(location) as project:
        return _analysed(project, image_id)[1].candidates_in(outline)


def quality_in(location: Location, image_id: int, outline: Outline) -> Heatmap:
    with Project(location) as project:
        return _analysed(project, image_id)[1].quality_in(outline)


def warm_up(location: Location) -> None:
    """Loads the model, or the bulk of the one being trained, before anybody waits for it."""
    with Project(location) as project:
        model = current_model(project)
    if model:
        predictor_for(model)
    else:
        frozen_encoder()


def adopt_checkpoint(location: Location, checkpoint: Path, author: str) -> list[str]:
    """Makes a copy of the checkpoint the project's model. Classes are matched by name."""
    card = Predictor.load(checkpoint).card
    with Project(location) as project:
        copy = Path(shutil.copyfile(checkpoint, new_checkpoint_path(project)))
        with project.transaction():
            finder = ClassFinder(project)
            class_ids = [finder.find_or_add(category.name) for category in card.classes]
            if finder.changes:
                operation = Operation(kind="load model", changes=[*finder.changes])
                apply_operation(project, operation, author)
            add_model(project, copy, card, class_ids)
    return [
        f"Loaded a {card.recipe.name} model with {counted(len(class_ids), 'class', 'classes')}, "
        f"{len(finder.changes)} of them new to the project."
    ]


def required_model(project: Project) -> StoredModel:
    if (model := current_model(project)) is None:
        raise UserError(f"{project.location.images} has no model yet; train one first.")
    return model


def predictor_for(model: StoredModel) -> Predictor:
    return _predictor(model.checkpoint, tuple(model.class_ids))


def _analysed(project: Project, image_id: int) -> tuple[StoredModel, Analysis]:
    model, file = required_model(project), file_of(project, image_by_id(project, image_id))
    modified = file.stat().st_mtime_ns if file.exists() else 0
    return model, _analysis(predictor_for(model), file, modified)


@lru_cache(maxsize=1)
def _predictor(checkpoint: Path, class_ids: tuple[str, ...]) -> Predictor:
    _analysis.cache_clear()
    predictor = Predictor.load(checkpoint)
    predictor.class_ids = list(class_ids)
    return predictor


@lru_cache(maxsize=6)
def _analysis(predictor: Predictor, file: Path, _modified: int) -> Analysis:
    return predictor.analyse(file)
