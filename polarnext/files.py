"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import os
import secrets
from pathlib import Path

from polarnext.errors import UserError


def check_destination(path: Path, suffix: str) -> None:
    """Refuses what would fail only after minutes of work, or replace another kind of file."""
    if path.is_dir():
        raise UserError(f"{path} is a folder; give the name of a file to write.")
    if path.is_file() and path.suffix.lower() not in (suffix, ""):
        raise UserError(f"{path} exists and is no {suffix} file; choose another name.")
    if not path.parent.is_dir():
        raise UserError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise UserError(f"Cannot write {path}: the folder {path.parent} is read-only.")


def write_atomically(path: Path, content: bytes) -> None:
    draft = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with draft.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
