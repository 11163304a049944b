"""Finding the image that a label file means."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from urllib.parse import unquote

from polarnext.errors import UserError
from polarnext.images import image_size
from polarnext.reporting import Notes
from polarnext_datasets.formats.labels import LabelledImage


def match_images(
    images: Sequence[LabelledImage], paths: Iterable[str], notes: Notes
) -> dict[str, LabelledImage]:
    """The labelled image for each path that is certain. Only `paths` can come back.

    A name matches a path that it ends with, or that ends with it, whatever the slashes, letter
    case, Unicode form or URL escapes. So `train/1.jpg` finds `1.jpg`, but never `val/1.jpg`.
    """
    known = set(paths)
    by_name = defaultdict(list)
    for path in sorted(known):
        by_name[_steps(path)[-1]].append(path)

    claims = defaultdict(list)
    for image in images:
        name = image.file_name
        found = [name] if name in known else _near(name, by_name) or _near(unquote(name), by_name)
        if len(found) == 1:
            claims[found[0]].append(image)
        elif found:
            notes.add("Skipped images that match several files", f"{name} ({' or '.join(found)})")
        else:
            notes.add("Skipped images that are not in the folder", name)

    matched = {}
    for path, claimants in claims.items():
        best = [image for image in claimants if image.file_name == path] or claimants
        if len(best) == 1:
            matched[path] = best[0]
        for image in claimants:
            if image is not matched.get(path):
                notes.add("Skipped images that share one file", f"{image.file_name} ({path})")
    return matched


def checked_size(image: LabelledImage, path: Path, notes: Notes) -> tuple[int, int] | None:
    """The file's upright size, or None with a note if the labels cannot be for this file."""
    try:
        size = image_size(path)
    except UserError as error:
        notes.add("Skipped images that cannot be read", error)
        return None
    if image.size not in (None, size):
        sizes = "labelled at {}x{}, but {}x{} upright".format(*image.size, *size)
        notes.add("Skipped images whose size differs", f"{image.file_name} ({sizes})")
        return None
    return size


def _steps(name: str) -> list[str]:
    folded = unicodedata.normalize("NFC", name).casefold().replace("\\", "/")
    return [step for step in folded.split("/") if step not in ("", ".")] or [""]


def _near(name: str, by_name: dict[str, list[str]]) -> list[str]:
    """The paths that share the longest ending with the name."""
    steps = _steps(name)
    by_closeness = defaultdict(list)
    for path in by_name.get(steps[-1], ()):
        other = _steps(path)
        shared = min(len(steps), len(other))
        if steps[-shared:] == other[-shared:]:
            by_closeness[shared, steps == other].append(path)
    return by_closeness[max(by_closeness)] if by_closeness else []
