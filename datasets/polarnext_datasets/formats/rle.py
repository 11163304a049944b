"""COCO's two run-length forms, checked.

pycocotools trusts its input, and reads past the end of a damaged string.
"""

from polarnext.geometry.masks import trace_runs
from polarnext.images import MOST_PIXELS
from polarnext.records import Part


def trace_rle(counts: list[int] | str, width: int, height: int) -> list[Part]:
    """Raises ValueError if the runs do not describe a mask of this size."""
    if not 0 < width * height <= MOST_PIXELS:
        raise ValueError(f"a mask must have between 1 and {MOST_PIXELS:,} pixels")
    runs = _expand(counts) if isinstance(counts, str) else counts
    if sum(runs) != width * height or min(runs) < 0:
        raise ValueError("the mask's runs do not add up to its size")
    return trace_runs(runs, height)


def _expand(text: str) -> list[int]:
    """Five bits a character, low bits first; from the fourth run on, as differences."""
    runs: list[int] = []
    value = shift = 0
    for character in text:
        bits = ord(character) - ord("0")
        if not 0 <= bits < 64 or shift > 40:
            raise ValueError("the mask's compressed runs are damaged")
        value |= (bits & 0b11111) << shift
        shift += 5
        if not bits & 0b100000:
            value -= (1 << shift) if bits & 0b10000 else 0
            runs.append(value + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return runs
