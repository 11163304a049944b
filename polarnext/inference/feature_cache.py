"""What frozen networks make of pixels, kept on disk within a limit."""

import contextlib
import hashlib
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load, save
from torch import Tensor

from polarnext.images import Pixels
from polarnext.records import new_id

MOST_BYTES = 2**30


@dataclass(frozen=True)
class FeatureCache:
    """Entries are named after the pixels, so none is ever stale. Processes may share a folder."""

    # Without one, nothing is kept.
    folder: Path | None = None
    most_bytes: int = MOST_BYTES

    def maps(
        self, network: str, pixels: Pixels, compute: Callable[[], list[Tensor]]
    ) -> list[Tensor]:
        """`network` names all else that they depend on. Each is (1, channels, rows, columns)."""
        if self.folder is None:
            return compute()
        digest = hashlib.sha256(repr((network, pixels.shape)).encode())
        digest.update(pixels.data)
        file = self.folder / f"{digest.hexdigest()}.safetensors"
        with contextlib.suppress(OSError, SafetensorError):
            stored = load(file.read_bytes())
            os.utime(file)
            return [stored[str(index)].permute(0, 3, 1, 2) for index in range(len(stored))]
        maps = compute()
        # A full disk only costs time here.
        with contextlib.suppress(OSError):
            self._store(file, maps)
        return maps

    def _store(self, file: Path, maps: list[Tensor]) -> None:
        cells = (part.permute(0, 2, 3, 1).contiguous() for part in maps)
        content = save({str(index): part for index, part in enumerate(cells)})
        file.parent.mkdir(parents=True, exist_ok=True)
        room = self.most_bytes - len(content)
        entries = [(entry.stat(), entry) for entry in file.parent.iterdir()]
        for status, entry in sorted(entries, key=lambda pair: -pair[0].st_mtime_ns):
            room -= status.st_size
            if room < 0:
                entry.unlink(missing_ok=True)
        # Not `write_atomically`: waiting for the disk would take longer than computing again.
        partial = file.with_name(new_id())
        partial.write_bytes(content)
        partial.replace(file)


NO_CACHE = FeatureCache()
