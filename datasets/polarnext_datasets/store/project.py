"""A folder of images and the database that holds its labels."""

import json
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from polarnext.errors import UserError
from polarnext.records import new_id
from polarnext_datasets.store.migrations import SCHEMA_VERSION, migrate, stored_version

STATE_FOLDER, DATABASE_FILE = ".polarnext", "project.sqlite"
_SECONDS_TO_WAIT_FOR_LOCK = 60


@dataclass(frozen=True)
class Location:
    """Where a project is. Unlike an open project, it can be sent to another process."""

    images: Path
    state: Path

    @classmethod
    def of(cls, folder: Path, state: Path | None = None) -> Self:
        folder = folder.expanduser()
        if not folder.is_dir():
            raise UserError(f"{folder} is not a folder.")
        return cls(folder.resolve(), (state or folder / STATE_FOLDER).expanduser().resolve())

    @property
    def database(self) -> Path:
        return self.state / DATABASE_FILE


class Project:
    """An open project. Threads may share it; other processes open their own."""

    def __init__(self, location: Location, create: bool = False) -> None:
        self.location = location
        self._lock = threading.RLock()
        if not create and not location.database.is_file():
            raise UserError(f"{location.images} has no project yet; annotate or import first.")
        try:
            location.state.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(
                f"Cannot create {location.state} ({error.strerror}); "
                "choose another place with --project."
            ) from error
        with self._explained():
            self._database = sqlite3.connect(
                location.database,
                timeout=_SECONDS_TO_WAIT_FOR_LOCK,
                isolation_level=None,
                check_same_thread=False,
            )
            self._database.row_factory = sqlite3.Row
            version = stored_version(self._database, location.database)
            # A rollback journal, because WAL needs shared memory, which network drives lack.
            self._database.execute("PRAGMA journal_mode = TRUNCATE")
            self._database.execute("PRAGMA synchronous = FULL")
            self._database.execute("PRAGMA foreign_keys = ON")
        if version < SCHEMA_VERSION:
            with self.transaction():
                migrate(self._database, location.database)
                self.set_setting("id", self.setting("id") or new_id())
        self.id: str = self.setting("id")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def transaction(self, writing: bool = True) -> Iterator[None]:
        """All or nothing, and one unchanging state to read. Nested ones join the outermost."""
        with self._lock, self._explained():
            if self._database.in_transaction:
                yield
                return
            self._database.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
            with self._database:
                yield

    def run(self, statement: str, *values: object) -> list[sqlite3.Row]:
        with self._lock, self._explained():
            return self._database.execute(statement, values).fetchall()

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    def setting(self, key: str) -> Any:
        return json.loads(self.value("SELECT value FROM settings WHERE key = ?", key) or "null")

    def set_setting(self, key: str, value: object) -> None:
        self.run("REPLACE INTO settings VALUES (?, ?)", key, json.dumps(value))

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            raise StoreError(f"Cannot use {self.location.database}: {error}.") from error


class StoreError(UserError):
    """The database is damaged, locked or out of space. The request itself may be fine."""
