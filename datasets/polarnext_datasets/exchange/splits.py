"""Which images are held out of training: to judge our model on, or in an export."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from polarnext.decoding import DEFAULT_DECODING, Decoding
from polarnext.errors import UserError
from polarnext.images import read_image
from polarnext.records import Split, derived_id
from polarnext.reporting import Notes
from polarnext_datasets.formats.labels import LabelledImage
from polarnext_datasets.store.decoding import decoding_of
from polarnext_datasets.store.project import Project

FEWEST_IMAGES, HELD_OUT_SHARE, MOST_HELD_OUT = 15, 0.1, 30
# Of a fingerprint's 64 bits, how many may differ between near-duplicates.
_NEAR = 6


def fingerprint(path: Path, decoding: Decoding = DEFAULT_DECODING) -> int:
    """64 bits of coarse structure, which survive resizing and re-encoding."""
    grey = cv2.cvtColor(read_image(path, 32, decoding), cv2.COLOR_RGB2GRAY)
    coarse = cv2.resize(grey.astype(np.float32), (9, 8), interpolation=cv2.INTER_AREA)
    return int.from_bytes(np.packbits(coarse[:, 1:] > coarse[:, :-1]).tobytes())


def near_duplicates(prints: np.ndarray, other: int, tolerance: int = _NEAR) -> np.ndarray:
    """Whether each of the fingerprints, as uint64, is near the other."""
    return np.bitwise_count(prints ^ np.uint64(other)) <= tolerance


def choose_splits(
    fingerprints: Mapping[str, int],
    earlier: Mapping[str, Split],
    wanted: int | None = None,
    tolerance: int = _NEAR,
) -> dict[str, Split]:
    """A split for each image name. Earlier choices stand, and near-duplicates stay together.

    `wanted` is how many to hold out; by default, what judging our own model takes.
    """
    if wanted is None:
        enough = len(fingerprints) >= FEWEST_IMAGES
        wanted = min(round(len(fingerprints) * HELD_OUT_SHARE), MOST_HELD_OUT) if enough else 0
    names = sorted(fingerprints, key=derived_id)
    prints = np.array([fingerprints[name] for name in names], np.uint64)
    trained = np.array([earlier.get(name) == "trained" for name in names], bool)
    held = np.array([earlier.get(name) == "held_out" for name in names], bool)

    def near(chosen: np.ndarray) -> np.ndarray:
        close = np.zeros(len(prints), bool)
        for other in np.unique(prints[chosen]):
            close |= near_duplicates(prints, other, tolerance)
        return close

    held |= near(held) & ~trained
    for index in np.flatnonzero(~trained):
        if held.sum() >= wanted:
            break
        group = near(np.arange(len(names)) == index)
        # Frames of a video chain into one long group, which would leave little to train on.
        closed = group.sum() <= wanted and (near(group) == group).all()
        if closed and not trained[group].any():
            held |= group
    return {name: "held_out" if out else "trained" for name, out in zip(names, held, strict=True)}


def split_for_export(
    project: Project, images: list[LabelledImage], share: float, notes: Notes
) -> dict[str, list[LabelledImage]]:
    """The images of "train" and "val", or all under "". An image never changes sides."""
    if not share:
        return {"": images}
    rows = {
        row["path"]: row
        for row in project.run("SELECT path, fingerprint, export_split FROM images")
    }
    earlier = {path: row["export_split"] for path, row in rows.items() if row["export_split"]}
    decoding, prints = decoding_of(project), {}
    # With those of earlier exports, whose near-duplicates must still join them.
    for path in {*earlier, *(image.file_name for image in images)}:
        try:
            stored = rows[path]["fingerprint"]
            file = project.location.images / path
            prints[path] = int(stored) if stored else fingerprint(file, decoding)
        except UserError:
            prints[path] = int(derived_id(path)[:16], 16)
    wanted = max(round(len(prints) * share), 1)
    splits = choose_splits(prints, earlier, wanted)
    # Frames from one camera may all be near-duplicates, and would all end up on one side.
    if not wanted / 2 <= list(splits.values()).count("held_out") <= wanted * 2:
        strict, splits = splits, choose_splits(prints, earlier, wanted, tolerance=0)
        for path in sorted(path for path in splits if splits[path] != strict[path]):
            notes.add("Parted images from their near-duplicates, which flatters validation", path)
    parts: dict[str, list[LabelledImage]] = {"train": [], "val": []}
    for image in images:
        parts["val" if splits[image.file_name] == "held_out" else "train"].append(image)
    if not all(parts.values()):
        raise UserError(
            "The images are too few or too alike for that split, or an earlier one has used "
            "them all; finish more, or export without a split."
        )
    project.run_many(
        "UPDATE images SET (export_split, fingerprint) = (?, ?) WHERE path = ?",
        ((splits[path], str(prints[path]), path) for path in prints),
    )
    if abs(len(parts["val"]) - len(images) * share) > max(1, len(images) * share / 10):
        reason = "Missed the share asked for, since near-duplicates and earlier splits stay as one"
        notes.add(reason, f"{len(parts['val']) / len(images):.0%} for validation")
    return parts
