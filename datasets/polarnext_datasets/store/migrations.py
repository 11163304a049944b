"""The schema. Version n is the result of the first n steps; a released step never changes."""

import sqlite3
from pathlib import Path

from polarnext.errors import UserError

_STEPS = sorted(
    (Path(__file__).parent / "schema").glob("*.sql"), key=lambda step: int(step.name.split("-")[0])
)
SCHEMA_VERSION = len(_STEPS)


def stored_version(database: sqlite3.Connection, path: Path) -> int:
    version = database.execute("PRAGMA user_version").fetchone()[0]
    if version > SCHEMA_VERSION:
        raise UserError(f"{path} was written by a newer PolarNeXt; upgrade to open it.")
    return version


def migrate(database: sqlite3.Connection, path: Path) -> None:
    """Call this in a transaction."""
    for step in _STEPS[stored_version(database, path) :]:
        # `executescript` would commit first.
        for statement in step.read_text(encoding="utf-8").split(";"):
            database.execute(statement)
    database.execute(f"PRAGMA user_version = {SCHEMA_VERSION}")
