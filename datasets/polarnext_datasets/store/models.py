"""A project's models. One of them proposes; any can be chosen again."""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from polarnext.checkpoints import ModelCard
from polarnext.errors import UserError
from polarnext.records import new_id
from polarnext_datasets.store.project import Project

_CHOSEN = "model"


@dataclass(frozen=True)
class StoredModel:
    id: int
    # None for the everyday model, which has learnt nothing here.
    checkpoint: Path | None
    card: ModelCard
    # The project's class for each of the network's outputs, so that renaming a class is free.
    class_ids: list[str]


def new_checkpoint_path(project: Project) -> Path:
    folder = project.location.state / "models"
    folder.mkdir(exist_ok=True)
    return folder / f"{new_id()}.safetensors"


def add_model(
    project: Project, checkpoint: Path | None, card: ModelCard, class_ids: list[str]
) -> StoredModel:
    """It proposes once it is chosen. `checkpoint` comes from `new_checkpoint_path`."""
    file = checkpoint.relative_to(project.location.state).as_posix() if checkpoint else ""
    insert = "INSERT INTO models (file, card, class_ids) VALUES (?, ?, ?) RETURNING id"
    model_id = project.value(insert, file, card.model_dump_json(), json.dumps(class_ids))
    return StoredModel(model_id, checkpoint, card, class_ids)


def choose_model(project: Project, model_id: int) -> None:
    if model_id not in {row["id"] for row in project.run("SELECT id FROM models")}:
        raise UserError(f"The project has no model {model_id}.")
    project.set_setting(_CHOSEN, model_id)


def all_models(project: Project) -> list[StoredModel]:
    """Oldest first."""
    return [_stored(project, row) for row in project.run("SELECT * FROM models ORDER BY id")]


def current_model_id(project: Project) -> int | None:
    return project.setting(_CHOSEN)


def current_model(project: Project) -> StoredModel | None:
    rows = project.run("SELECT * FROM models WHERE id = ?", current_model_id(project))
    return _stored(project, rows[0]) if rows else None


def _stored(project: Project, row: sqlite3.Row) -> StoredModel:
    checkpoint = project.location.state / row["file"] if row["file"] else None
    card = ModelCard.model_validate_json(row["card"])
    return StoredModel(row["id"], checkpoint, card, json.loads(row["class_ids"]))
