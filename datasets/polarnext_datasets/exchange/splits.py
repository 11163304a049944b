"""Which images are held out of training, to judge the model on."""

from collections.abc import Mapping
from pathlib import Path

import cv2
import numpy as np

from polarnext.decoding import DEFAULT_DECODING, Decoding
from polarnext.images import read_image
from polarnext.records import Split, derived_id

FEWEST_IMAGES, HELD_OUT_SHARE, MOST_HELD_OUT = 15, 0.1, 30
# Of a fingerprint's 64 bits, how many may differ between near-duplicates.
_NEAR = 6


def fingerprint(path: Path, decoding: Decoding = DEFAULT_DECODING) -> int:
    """64 bits of coarse structure, which survive resizing and re-encoding."""
    grey = cv2.cvtColor(read_image(path, 32, decoding), cv2.COLOR_RGB2GRAY)
    coarse = cv2.resize(grey.astype(np.float32), (9, 8), interpolation=cv2.INTER_AREA)
    return int.from_bytes(np.packbits(coarse[:, 1:] > coarse[:, :-1]).tobytes())


def choose_splits(
    fingerprints: Mapping[str, int], earlier: Mapping[str, Split]
) -> dict[str, Split]:
    """A split for each image name. Earlier choices stand, and near-duplicates stay together."""
    names = sorted(fingerprints, key=derived_id)
    prints = np.array([fingerprints[name] for name in names], np.uint64)
    trained = np.array([earlier.get(name) == "trained" for name in names], bool)
    held = np.array([earlier.get(name) == "held_out" for name in names], bool)

    def near(chosen: np.ndarray) -> np.ndarray:
        return (np.bitwise_count(prints[:, None] ^ prints[chosen]) <= _NEAR).any(1)

    held |= near(held) & ~trained
    wanted = min(round(len(names) * HELD_OUT_SHARE), MOST_HELD_OUT)
    for index in range(len(names) if len(names) >= FEWEST_IMAGES else 0):
        if held.sum() >= wanted:
            break
        group = near(np.arange(len(names)) == index)
        # Frames of a video chain into one long group, which would leave little to train on.
        closed = group.sum() <= wanted and (near(group) == group).all()
        if closed and not trained[group].any():
            held |= group
    return {name: "held_out" if out else "trained" for name, out in zip(names, held, strict=True)}
