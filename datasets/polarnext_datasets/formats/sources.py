"""Where labels come from: a file, a folder or a zip, which is read without being unpacked."""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from polarnext.errors import UserError
from polarnext.images import find_files, is_hidden

LARGEST_FILE, LARGEST_ZIP = 2 * 1024**3, 32 * 1024**3
YAML_SUFFIXES = (".yaml", ".yml")


@dataclass(frozen=True)
class Source:
    path: Path
    # Relative paths with forward slashes.
    names: list[str]
    read: Callable[[str], bytes]
    # What the names are relative to.
    folder: Path
    # Files in the folders just above, where YOLO keeps its class names.
    nearby: list[str] = field(default_factory=list)

    def ending_in(self, *suffixes: str) -> list[str]:
        return [name for name in self.names if name.lower().endswith(suffixes)]

    def place_of(self, name: str) -> str:
        return f"{self.folder.as_posix()}/{name}"


def read_label_file(path: Path) -> bytes:
    try:
        _check_size(path, path.stat().st_size, LARGEST_FILE)
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error


@contextmanager
def open_source(path: Path) -> Iterator[Source]:
    if not path.exists():
        raise UserError(f"{path} does not exist.")
    if path.is_file() and path.suffix.lower() == ".zip":
        with _zip_errors(path):
            archive = zipfile.ZipFile(path, metadata_encoding="utf-8")
        with archive:
            yield _zip_source(path, archive)
        return
    folder = (path if path.is_dir() else path.parent).resolve()
    if path.is_dir():
        names = find_files(folder)
    elif path.suffix.lower() in YAML_SUFFIXES:
        # It stands for the YOLO data set around it.
        others = (*YAML_SUFFIXES, ".json")
        names = [path.name, *(n for n in find_files(folder) if not n.lower().endswith(others))]
    else:
        names = [path.name]
    nearby = [
        "../" * level + file.name
        for level, above in enumerate([folder, *folder.parents[:2]])
        for pattern in ("*.yaml", "*.yml", "*.names", "classes.txt")
        for file in sorted(above.glob(pattern))
    ]
    yield Source(path, names, lambda name: read_label_file(folder / name), folder, nearby)


def _zip_source(path: Path, archive: zipfile.ZipFile) -> Source:
    _check_size(f"Unpacked, {path}", sum(m.file_size for m in archive.infolist()), LARGEST_ZIP)
    # Some Windows tools write backslashes.
    steps = {m: PurePosixPath(m.filename.replace("\\", "/")).parts for m in archive.infolist()}
    members = {
        "/".join(parts): member
        for member, parts in steps.items()
        if parts and not member.is_dir() and not any(p != ".." and is_hidden(p) for p in parts)
    }

    def read(name: str) -> bytes:
        _check_size(name, members[name].file_size, LARGEST_FILE)
        with _zip_errors(path), archive.open(members[name]) as file:
            return file.read(members[name].file_size)

    return Source(path, sorted(members), read, path.resolve())


@contextmanager
def _zip_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise UserError(f"The names in {path} are not UTF-8; unpack it first.") from None
    except Exception as error:  # Each compression method has errors of its own.
        raise UserError(f"{path} is damaged, locked by a password, or no zip file.") from error


def _check_size(name: object, size: int, limit: int) -> None:
    if size > limit:
        raise UserError(f"{name} is larger than {limit >> 30} GB; split it first.")
