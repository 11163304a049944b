"""Writing files so that a crash leaves the old one or the new one, never half of either."""

import os
import secrets
import shutil
import time
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PureWindowsPath

from polarnext.errors import UserError

# No write takes this long, so an older draft is what a crash left behind.
_STALE_SECONDS = 3600
_DRAFT_PATTERN = f".{'[0-9a-f]' * 16}.partial"


def check_destination(path: Path, suffix: str) -> None:
    """Refuses what would fail only after minutes of work, or replace another kind of file."""
    if path.is_dir():
        raise UserError(f"{path} is a folder; give the name of a file to write.")
    if path.is_file() and path.suffix.lower() not in (suffix, ""):
        raise UserError(f"{path} exists and is no {suffix} file; choose another name.")
    _check_parent(path)


def check_new_folder(path: Path) -> None:
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise UserError(f"{path} exists and is no empty folder; choose another name.")
    _check_parent(path)


def _check_parent(path: Path) -> None:
    if not path.parent.is_dir():
        raise UserError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise UserError(f"Cannot write {path}: the folder {path.parent} is read-only.")


def is_plain_path(path: str) -> bool:
    """Whether a path with forward slashes stays below its folder, and is not hidden."""
    forbidden = set("\\\0:" if os.name == "nt" else "\\\0")
    in_sight = all(step and not step.startswith(".") for step in path.split("/"))
    return in_sight and not PureWindowsPath(path).drive and forbidden.isdisjoint(path)


@contextmanager
def drafted(path: Path) -> Iterator[Path]:
    """A hidden name for the block to make a file or folder under. It then becomes `path`."""
    draft = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        yield draft
        for file in list(draft.rglob("*")) if draft.is_dir() else [draft]:
            if file.is_file():
                with file.open("r+b") as written:
                    os.fsync(written.fileno())
        if draft.is_dir() and path.is_dir():
            path.rmdir()
        draft.replace(path)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        _remove(draft)


def write_atomically(path: Path, content: bytes) -> None:
    with drafted(path) as draft:
        draft.write_bytes(content)


def write_below(folder: Path, name: str, content: bytes) -> None:
    """A new file, and the folders above it. No link leads it out of `folder`."""
    path = folder / name
    try:
        if path.exists() or not path.resolve().is_relative_to(folder.resolve()):
            raise UserError(f"Cannot add {name} to {folder}: something else has its place.")
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from error
    write_atomically(path, content)


def write_files(path: Path, files: Iterable[tuple[str, bytes]]) -> None:
    """Into a zip if `path` ends in .zip, or else a new folder. Names use forward slashes."""
    with drafted(path.resolve()) as draft:
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(draft, "x", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                for name, content in files:
                    archive.writestr(name, content)
        else:
            draft.mkdir()
            for name, content in files:
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(content)


def remove_stale_drafts(folder: Path) -> None:
    for draft in folder.glob(_DRAFT_PATTERN):
        with suppress(OSError):
            if draft.stat().st_mtime < time.time() - _STALE_SECONDS:
                _remove(draft)


def _remove(draft: Path) -> None:
    shutil.rmtree(draft, ignore_errors=True)
    with suppress(OSError):
        draft.unlink()
