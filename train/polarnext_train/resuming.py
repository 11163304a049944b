"""What a run leaves on disk as it goes, so that the same command carries on after a kill."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from polarnext.files import drafted
from polarnext.reporting import Notes
from polarnext_train.distributed import agreed, rank

State = dict[str, Any]


@dataclass(frozen=True)
class SavePoint:
    path: Path
    # Stands for the labels and settings. Another run's state is never taken up.
    run: str

    def load(self, notes: Notes) -> State | None:
        return agreed(self._read(notes) if rank() == 0 and self.path.exists() else None)

    def save(self, state: State) -> None:
        if rank() == 0:
            with drafted(self.path) as draft, draft.open("wb") as file:
                torch.save({"run": self.run, **state}, file)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def _read(self, notes: Notes) -> State | None:
        try:
            state = torch.load(self.path, "cpu", weights_only=True)
        except (OSError, EOFError, RuntimeError, pickle.UnpicklingError):
            notes.add("Started afresh, since an interrupted run's state is damaged", self.path)
            return None
        if state.get("run") == self.run:
            return state
        notes.add(
            "Started afresh, since an interrupted run had other labels or settings", self.path
        )
        return None
