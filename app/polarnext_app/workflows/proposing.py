"""A project's model, loaded and put to work on one image."""

from functools import lru_cache
from pathlib import Path

from polarnext.checkpoints import ModelCard
from polarnext.errors import UserError
from polarnext.geometry.outlines import from_shape, to_shape
from polarnext.inference.everyday import EverydayModel
from polarnext.inference.feature_cache import FeatureCache
from polarnext.inference.predictor import Predictor
from polarnext.inference.prompting import prompted, window_around
from polarnext.inference.sam import Prompt, sam
from polarnext.networks.encoders import frozen_encoder
from polarnext.pictures import Picture
from polarnext_datasets.store.decoding import decoding_of
from polarnext_datasets.store.images import file_of, image_by_id
from polarnext_datasets.store.models import StoredModel, current_model
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.proposals import proposals_of, replace_proposal, store_proposals

# The lowest that the page's slider goes.
LEAST_STORED_SCORE = 0.05


def propose(location: Location, image_id: int) -> None:
    with Project(location) as project:
        propose_for(project, image_id, current_model(project))


def propose_for(project: Project, image_id: int, model: StoredModel | None) -> None:
    """Outlines the image's imported boxes, and stores the model's proposals unless it has."""
    picture, cache = picture_of(project, image_id), image_cache(project.location)
    for key, boxed in proposals_of(project, image_id).items():
        if boxed.box_only:
            box = to_shape(boxed.outline).bounds
            embedding = sam().embed(picture, window_around(box, picture.size), cache)
            shape, _ = prompted(embedding, Prompt.of(box=box))
            outline = from_shape(shape) or boxed.outline
            replace_proposal(
                project, key, boxed.model_copy(update={"outline": outline, "box_only": False})
            )
    if model and image_by_id(project, image_id).proposed_by != model.id:
        proposals = proposer_for(project.location, model).propose(picture, LEAST_STORED_SCORE)
        store_proposals(project, image_id, model.id, proposals)


def warm_up(location: Location) -> None:
    """Loads the model, or the bulk of the one being trained, before anybody waits for it."""
    with Project(location) as project:
        model = current_model(project)
    if model:
        proposer_for(location, model)
    else:
        frozen_encoder()


def required_model(project: Project) -> StoredModel:
    if (model := current_model(project)) is None:
        raise UserError(f"{project.location.images} has no model yet; train one first.")
    return model


def checkpoint_of(location: Location) -> Path:
    """That of the model that proposes."""
    with Project(location) as project:
        if checkpoint := required_model(project).checkpoint:
            return checkpoint
    raise UserError("The everyday model has no checkpoint; train a model first.")


def picture_of(project: Project, image_id: int) -> Picture:
    return Picture.of(file_of(project, image_by_id(project, image_id)), decoding_of(project))


def image_cache(location: Location) -> FeatureCache:
    return FeatureCache(location.state / "cache" / "images")


def proposer_for(location: Location, model: StoredModel) -> Predictor | EverydayModel:
    # The card as text, which can be a key.
    card = model.card.model_dump_json()
    return _proposer(model.checkpoint, card, tuple(model.class_ids), image_cache(location))


@lru_cache(maxsize=1)
def _proposer(
    checkpoint: Path | None, card: str, class_ids: tuple[str, ...], cache: FeatureCache
) -> Predictor | EverydayModel:
    if checkpoint is None:
        return EverydayModel(ModelCard.model_validate_json(card), class_ids, cache)
    predictor = Predictor.load(checkpoint)
    predictor.class_ids, predictor.cache = list(class_ids), cache
    return predictor
