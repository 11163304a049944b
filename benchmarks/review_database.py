"""Keeps a benchmark away from the user's own FiftyOne datasets."""

import os
from pathlib import Path


def use_scratch_database(scratch: Path) -> None:
    """Call this before FiftyOne is imported."""
    os.environ["FIFTYONE_DATABASE_DIR"] = os.fspath(scratch / "database")
    os.environ["FIFTYONE_DATABASE_NAME"] = "polarnext-benchmarks"
    os.environ["FIFTYONE_DO_NOT_TRACK"] = "true"
