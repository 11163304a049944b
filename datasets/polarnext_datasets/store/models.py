"""A project's models. The newest is the one that proposes."""

import json
import sqlite3
from dataclasses import dataclass
from pathlib import Path

from polarnext.checkpoints import ModelCard
from polarnext.records import new_id
from polarnext_datasets.store.project import Project


@dataclass(frozen=True)
class StoredModel:
    id: int
    checkpoint: Path
    card: ModelCard
    # The project's class for each of the network's outputs, so that renaming a class is free.
    class_ids: list[str]


def new_checkpoint_path(project: Project) -> Path:
    folder = project.location.state / "models"
    folder.mkdir(exist_ok=True)
    return folder / f"{new_id()}.safetensors"


def add_model(project: Project, checkpoint: Path, card: ModelCard, class_ids: list[str]) -> None:
    """`checkpoint` comes from `new_checkpoint_path`."""
    file = checkpoint.relative_to(project.location.state).as_posix()
    row = (file, card.model_dump_json(), json.dumps(class_ids))
    project.run("INSERT INTO models (file, card, class_ids) VALUES (?, ?, ?)", *row)


def all_models(project: Project) -> list[StoredModel]:
    return [_stored(project, row) for row in project.run("SELECT * FROM models ORDER BY id")]


def current_model(project: Project) -> StoredModel | None:
    rows = project.run("SELECT * FROM models ORDER BY id DESC LIMIT 1")
    return _stored(project, rows[0]) if rows else None


def _stored(project: Project, row: sqlite3.Row) -> StoredModel:
    card, checkpoint = (
        ModelCard.model_validate_json(row["card"]),
        project.location.state / row["file"],
    )
    return StoredModel(row["id"], checkpoint, card, json.loads(row["class_ids"]))
