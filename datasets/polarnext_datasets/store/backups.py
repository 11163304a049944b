"""Copies of a project's database, and putting one back when the database is damaged."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from polarnext.errors import UserError
from polarnext.files import drafted, remove_stale_drafts
from polarnext.reporting import Notes
from polarnext_datasets.store.edit_log import latest_revision
from polarnext_datasets.store.project import (
    SECONDS_TO_WAIT_FOR_LOCK,
    DamagedError,
    Location,
    Project,
    first_damage,
)

_KEPT = 3
_TIME = "%Y%m%d-%H%M%S"


def back_up(project: Project, notes: Notes) -> None:
    """Unless nothing was edited since the last one. A failure is noted, and stops nothing."""
    location = project.location
    try:
        revision, earlier = latest_revision(project), location.backups()
        if revision and not (earlier and _revision(earlier[-1]) == revision):
            _copy(project, f"{revision:09}-{datetime.now(UTC):{_TIME}}.sqlite")
            for old in location.backups()[:-_KEPT]:
                old.unlink(missing_ok=True)
    except (UserError, OSError, sqlite3.Error) as error:
        notes.add("Could not back the project up", error)


def _copy(project: Project, name: str) -> None:
    folder = project.location.backup_folder
    folder.mkdir(exist_ok=True)
    remove_stale_drafts(folder)
    # On a connection of its own, so that the server goes on reading meanwhile.
    with (
        drafted(folder / name) as draft,
        closing(
            sqlite3.connect(project.location.database, timeout=SECONDS_TO_WAIT_FOR_LOCK)
        ) as original,
        closing(sqlite3.connect(draft)) as copy,
    ):
        copy.execute("PRAGMA journal_mode = OFF")
        original.backup(copy)
        if damage := first_damage(copy):
            raise project.damaged(damage)


def restore(location: Location) -> list[str]:
    """Replaces a damaged database, which is kept, by the newest sound backup."""
    try:
        with Project(location) as project:
            project.check()
    except DamagedError:
        pass
    else:
        raise UserError(f"{location.database} is not damaged; restoring would only lose work.")
    backup = next(filter(_is_sound, reversed(location.backups())), None)
    if backup is None:
        raise UserError(f"There is no sound backup in {location.backup_folder}.")
    aside = location.state / f"damaged-{datetime.now(UTC):{_TIME}}"
    with drafted(location.database) as draft:
        shutil.copyfile(backup, draft)
        aside.mkdir(exist_ok=True)
        # With its journal, which SQLite would otherwise play into the restored file.
        for file in sorted(location.state.glob(f"{location.database.name}*"), reverse=True):
            file.replace(aside / file.name)
        for unsound in (other for other in location.backups() if other > backup):
            unsound.replace(aside / unsound.name)
    made = datetime.strptime(backup.stem.partition("-")[2], _TIME)
    return [f"Restored the backup of {made} UTC, and moved the damaged database to {aside}."]


def _revision(backup: Path) -> int:
    return int(backup.name.partition("-")[0])


def _is_sound(backup: Path) -> bool:
    with closing(sqlite3.connect(backup)) as database:
        return backup.stat().st_size > 0 and not first_damage(database)
