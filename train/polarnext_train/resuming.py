"""What a run leaves on disk as it goes, so that the same command carries on after a kill."""

import io
import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from polarnext.errors import UserError
from polarnext.files import write_atomically
from polarnext.reporting import Notes
from polarnext_train.distributed import agreed, rank

State = dict[str, Any]


@dataclass(frozen=True)
class SavePoint:
    path: Path
    # Stands for the labels and settings. Another run's state is never taken up.
    run: str
    # Whether another run's state may be written over. A project's labels change all the time.
    replaces: bool

    def load(self, notes: Notes) -> State | None:
        return agreed(self._read(notes) if rank() == 0 and self.path.exists() else None)

    def save(self, state: State) -> None:
        if rank() == 0:
            torch.save({"run": self.run, **state}, content := io.BytesIO())
            write_atomically(self.path, content.getvalue())

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)

    def _read(self, notes: Notes) -> State | None:
        try:
            state = torch.load(self.path, "cpu", weights_only=True)
        except OSError, EOFError, RuntimeError, pickle.UnpicklingError:
            notes.add("Started afresh, since an interrupted run's state is damaged", self.path)
            return None
        if state.get("run") == self.run:
            return state
        if not self.replaces:
            raise UserError(
                f"{self.path} is from an interrupted run with other labels or settings; "
                "repeat that command, choose another --out, or delete the file."
            )
        return None
