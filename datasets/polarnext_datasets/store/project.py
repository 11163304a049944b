"""A folder of images and the database that holds its labels."""

import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from polarnext.errors import UserError
from polarnext.records import new_id
from polarnext_datasets.store.migrations import SCHEMA_VERSION, migrate, stored_version

STATE_FOLDER, DATABASE_FILE = ".polarnext", "project.sqlite"
SECONDS_TO_WAIT_FOR_LOCK = 60
# Taken only as needed. With less, a large import writes its indexes' pages over and over.
_CACHE_KIB = 256 * 1024
_DAMAGE = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


@dataclass(frozen=True)
class Location:
    """Where a project is. Unlike an open project, it can be sent to another process."""

    images: Path
    state: Path

    @classmethod
    def of(cls, folder: Path | str, state: Path | str | None = None) -> Self:
        folder = Path(folder).expanduser()
        if not folder.is_dir():
            raise UserError(f"{folder} is not a folder.")
        return cls(folder.resolve(), Path(state or folder / STATE_FOLDER).expanduser().resolve())

    @property
    def database(self) -> Path:
        return self.state / DATABASE_FILE

    @property
    def backup_folder(self) -> Path:
        return self.state / "backups"

    def backups(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.backup_folder.glob(f"{'[0-9]' * 9}-{'[0-9]' * 8}-{'[0-9]' * 6}.sqlite"))


class Project:
    """An open project. Threads may share it; other processes open their own."""

    def __init__(self, location: Location, create: bool = False) -> None:
        self.location = location
        self._lock = threading.RLock()
        exists = location.database.is_file()
        # Opening would start an empty project in its place.
        if not (exists and location.database.stat().st_size) and location.backups():
            raise self.damaged("it is empty or gone")
        if not create and not exists:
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
                timeout=SECONDS_TO_WAIT_FOR_LOCK,
                isolation_level=None,
                check_same_thread=False,
            )
        try:
            self._prepare()
        except BaseException:
            self._database.close()
            raise
        self.id: str = self.setting("id")

    def _prepare(self) -> None:
        self._database.row_factory = sqlite3.Row
        with self._explained():
            version = stored_version(self._database, self.location.database)
        # A rollback journal, because WAL needs shared memory, which network drives lack.
        self.run("PRAGMA journal_mode = TRUNCATE")
        self.run("PRAGMA synchronous = FULL")
        self.run("PRAGMA foreign_keys = ON")
        self.run(f"PRAGMA cache_size = -{_CACHE_KIB}")
        if version < SCHEMA_VERSION:
            self.check()
            with self.transaction():
                migrate(self._database, self.location.database)
                self.set_setting("id", self.setting("id") or new_id())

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

    def run_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self.transaction():
            self._database.executemany(statement, rows)

    def value(self, statement: str, *values: object) -> Any:
        """The first column of the first row, or None."""
        rows = self.run(statement, *values)
        return rows[0][0] if rows else None

    def setting(self, key: str) -> Any:
        return json.loads(self.value("SELECT value FROM settings WHERE key = ?", key) or "null")

    def set_setting(self, key: str, value: object) -> None:
        self.run("REPLACE INTO settings VALUES (?, ?)", key, json.dumps(value))

    def check(self) -> None:
        """Reads every page, so that damage is found before anything is written over it."""
        with self._lock, self._explained():
            if damage := first_damage(self._database):
                raise self.damaged(damage)

    def damaged(self, reason: object) -> DamagedError:
        remedy = "; `polarnext restore FOLDER` puts back the latest backup"
        return DamagedError(
            f"{self.location.database} is damaged ({reason})"
            f"{remedy if self.location.backups() else ''}."
        )

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.IntegrityError, sqlite3.ProgrammingError:
            raise
        except sqlite3.DatabaseError as error:
            if _is_damage(error):
                raise self.damaged(error) from error
            raise StoreError(f"Cannot use {self.location.database}: {error}.") from error


class StoreError(UserError):
    """The database is damaged, locked or out of space. The request itself may be fine."""


class DamagedError(StoreError):
    """Only a backup helps."""


def first_damage(database: sqlite3.Connection) -> str | None:
    try:
        verdict = database.execute("PRAGMA quick_check(1)").fetchone()[0]
    except sqlite3.DatabaseError as error:
        if not _is_damage(error):
            raise
        return str(error)
    return None if verdict == "ok" else verdict.splitlines()[-1]


def _is_damage(error: sqlite3.DatabaseError) -> bool:
    # The low byte is the kind of error. Python's own, such as for text that is no UTF-8, have none.
    return getattr(error, "sqlite_errorcode", sqlite3.SQLITE_CORRUPT) & 0xFF in _DAMAGE
