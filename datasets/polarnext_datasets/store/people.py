"""The people who may log in to a shared server."""

import hashlib
import secrets

from polarnext.errors import UserError
from polarnext.records import Record
from polarnext_datasets.store.project import Project

SHORTEST_PASSWORD = 8


class Person(Record):
    name: str
    # Reviewers approve images and send them back.
    reviewer: bool


def add_person(project: Project, person: Person, password: str) -> None:
    """Replaces the role and password of someone with that name."""
    if not 0 < len(person.name) <= 60 or person.name != person.name.strip():
        raise UserError(f"{person.name!r} is no name: use 1 to 60 characters, and no outer spaces.")
    if len(password) < SHORTEST_PASSWORD:
        raise UserError(f"A password needs at least {SHORTEST_PASSWORD} characters.")
    salt = secrets.token_bytes(16)
    row = (person.name, person.reviewer, salt, _digest(password, salt), secrets.token_urlsafe(32))
    project.run("REPLACE INTO people VALUES (?, ?, ?, ?, ?)", *row)


def remove_person(project: Project, name: str) -> None:
    if not project.run("DELETE FROM people WHERE name = ? RETURNING 1", name):
        raise UserError(f"The project has nobody called {name}.")


def has_people(project: Project) -> bool:
    return bool(project.value("SELECT 1 FROM people LIMIT 1"))


def token_for(project: Project, name: str, password: str) -> str | None:
    """What stands for this person from now on. A new password, or removal, revokes it."""
    rows = project.run("SELECT salt, digest, token FROM people WHERE name = ?", name)
    # An unknown name takes as long as a wrong password.
    salt, digest, token = rows[0] if rows else (b"", b"", None)
    return token if secrets.compare_digest(_digest(password, salt), digest) else None


def person_with(project: Project, token: str) -> Person | None:
    for row in project.run("SELECT name, reviewer, token FROM people"):
        if secrets.compare_digest(row["token"].encode(), token.encode()):
            return Person(name=row["name"], reviewer=row["reviewer"])
    return None


def _digest(password: str, salt: bytes) -> bytes:
    return hashlib.scrypt(password.encode(), salt=salt, n=2**15, r=8, p=3, maxmem=2**26)
