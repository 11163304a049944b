"""Finding the image that a label file means."""

import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote

from polarnext.errors import UserError
from polarnext.images import image_size
from polarnext.reporting import Notes
from polarnext_datasets.formats.labels import LabelledImage

Steps = tuple[str, ...]

# Folders that tell the kind of file, not which image it belongs to.
_KINDS_OF_FILE = {"images", "labels", "masks"}
_SPLITS = {"train": 1, "val": 2, "valid": 2, "validation": 2, "test": 3}
_EXACT = 1000


class NoUsableImageError(UserError):
    """Every labelled image is absent, ambiguous, unreadable or of another size."""


def match_images(
    images: Sequence[LabelledImage], paths: Iterable[str], notes: Notes
) -> dict[str, LabelledImage]:
    """The labelled image for each path that is certain. Only `paths` can come back.

    A name matches a path that it ends with, or that ends with it, whatever the slashes, letter
    case, spacing, Unicode form or URL escapes. So `train/1.jpg` finds `1.jpg`, never `val/1.jpg`.
    """
    known = set(paths)
    indexes = {by_stem: _Index(known, by_stem) for by_stem in {image.by_stem for image in images}}
    claims = defaultdict(list)
    for image in images:
        closeness, found = indexes[image.by_stem].candidates(image)
        if len(found) == 1:
            claims[found[0]].append((closeness, image))
        elif found:
            rivals = f"{_called(image)} ({' or '.join(found[:5])})"
            notes.add("Skipped images that match several files", rivals)
        else:
            notes.add("Skipped images that are not in the folder", _called(image))

    matched = {}
    for path, claimants in claims.items():
        closest = max(closeness for closeness, _ in claimants)
        if len(best := [image for closeness, image in claimants if closeness == closest]) == 1:
            matched[path] = best[0]
        for _, image in claimants:
            if image is not matched.get(path):
                notes.add("Skipped images that share one file", f"{_called(image)} ({path})")
    return matched


def checked_size(image: LabelledImage, path: Path, notes: Notes) -> tuple[int, int] | None:
    """The file's upright size, or None with a note if the labels cannot be for this file."""
    try:
        size = image_size(path)
    except UserError as error:
        notes.add_unreadable(error)
        return None
    return size if size_agrees(image, size, notes) else None


def size_agrees(image: LabelledImage, size: tuple[int, int], notes: Notes) -> bool:
    if image.size is None or image.size == size:
        return True
    sizes = "labelled at {}x{}, but {}x{} upright".format(*image.size, *size)
    notes.add("Skipped images whose size differs", f"{_called(image)} ({sizes})")
    return False


def no_usable_image(folder: Path, notes: Notes) -> NoUsableImageError:
    lines = [line for line in notes.lines() if line.startswith("Skipped images")]
    reason = lines[-1] if lines else "the labels list none."
    return NoUsableImageError(f"None of the labelled images can be used from {folder}: {reason}")


def _called(image: LabelledImage) -> str:
    named_after = image.by_stem and image.label_file
    return "/".join(image.label_file.split("/")[-2:]) if named_after else image.file_name


class _Index:
    """Paths by each of their endings."""

    def __init__(self, paths: set[str], by_stem: bool) -> None:
        self._paths, self._by_stem = paths, by_stem
        self._whole: dict[Steps, list[str]] = defaultdict(list)
        self._ending: dict[Steps, list[str]] = defaultdict(list)
        for path in sorted(paths):
            steps = self._steps(posixpath.splitext(path)[0] if by_stem else path)
            self._whole[steps].append(path)
            for start in range(len(steps)):
                self._ending[steps[start:]].append(path)

    def candidates(self, image: LabelledImage) -> tuple[int, list[str]]:
        """How closely the best paths match, and those paths."""
        name, folder = image.file_name, posixpath.dirname(image.label_file)
        exact = [name] if name in self._paths and not self._by_stem else []
        for spelling in dict.fromkeys([name, unquote(name)]):
            closeness, found = self._beside(folder, spelling)
            if found and not (exact and name in found):
                # A list of images with ids may just as well name them from the project's folder.
                return closeness, found + (exact if image.id is not None else [])
            if exact:
                return _EXACT, exact
            closeness, found = self._near(self._steps(spelling))
            if found := [path for path in found if not _in_other_split(folder, spelling, path)]:
                return closeness, found
        return 0, []

    def _beside(self, folder: str, name: str) -> tuple[int, list[str]]:
        """The paths that also share some of the label file's folder."""
        relative = name.replace("\\", "/")
        steps = self._steps(posixpath.normpath(posixpath.join(folder, relative)))
        for length in range(len(steps), len(self._steps(name)), -1):
            ending = steps[-length:]
            if found := self._whole.get(ending) or self._ending.get(ending):
                return length, found
        return 0, []

    def _near(self, steps: Steps) -> tuple[int, list[str]]:
        for length in range(len(steps), 0, -1):
            longer = self._ending.get(steps) if length == len(steps) else None
            if found := self._whole.get(steps[-length:]) or longer:
                return length, found
        return 0, []

    def _steps(self, name: str) -> Steps:
        *folders, last = _folded(name)
        unwanted = _KINDS_OF_FILE if self._by_stem else ()
        return (*(step for step in folders if step not in unwanted), last)


def _folded(name: str) -> list[str]:
    folded = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    steps = (" ".join(step.split()) for step in folded.split("/"))
    return [step for step in steps if step not in ("", ".", "..")] or [""]


def _in_other_split(folder: str, name: str, path: str) -> bool:
    """Labels kept under `train` are not for an image of that name under `val`."""
    ours, theirs = (
        {_SPLITS[step] for step in steps if step in _SPLITS}
        for steps in (_folded(folder)[-2:] + _folded(name)[:-1], _folded(path)[:-1])
    )
    return bool(ours and theirs and not ours & theirs)
