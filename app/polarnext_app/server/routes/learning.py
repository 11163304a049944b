"""A project's models, and how it trains them."""

from typing import Annotated

from fastapi import APIRouter, Body

from polarnext.records import Record
from polarnext_app.server.routes.context import Jobs, OpenProject
from polarnext_datasets.store.learning import Learning, set_learning
from polarnext_datasets.store.models import StoredModel, all_models, choose_model

router = APIRouter(prefix="/{key}")


class ModelSummary(Record):
    id: int
    recipe: str
    # Whether it has starting points and rays, which the everyday model lacks.
    polar: bool
    rays: int
    class_ids: list[str]
    trained_images: int
    held_out_images: int
    held_out_ap: float | None

    @classmethod
    def of(cls, model: StoredModel) -> ModelSummary:
        figures = model.card.model_dump(include=set(cls.model_fields) - {"recipe"})
        figures |= {"recipe": model.card.recipe.name, "rays": model.card.recipe.rays}
        polar = model.checkpoint is not None
        return cls(id=model.id, polar=polar, class_ids=model.class_ids, **figures)


@router.get("/models")
def models(project: OpenProject) -> list[ModelSummary]:
    return [ModelSummary.of(model) for model in all_models(project)]


@router.post("/models/choice")
def choose(project: OpenProject, model_id: Annotated[int, Body(embed=True)]) -> None:
    choose_model(project, model_id)


@router.post("/learning")
def change_learning(project: OpenProject, jobs: Jobs, learning: Learning) -> None:
    set_learning(project, learning)
    jobs.train_if_due(project, again=True)


@router.get("/everyday")
def everyday_names(_project: OpenProject, jobs: Jobs) -> list[str]:
    return jobs.prompt("adopting:everyday_names")


@router.post("/everyday")
def adopt_everyday(project: OpenProject, jobs: Jobs, matches: dict[str, str]) -> None:
    """`matches` gives a class id for each everyday class that is wanted."""
    jobs.prompt("adopting:adopt_everyday", project.location, matches)
