"""What a training run can be told, beyond its labels and recipe."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from polarnext.decoding import DEFAULT_DECODING, Decoding
from polarnext.inference.feature_cache import NO_CACHE, FeatureCache
from polarnext.records import Split
from polarnext_train.data.samples import Gaps


@dataclass(frozen=True)
class EarlierModel:
    checkpoint: Path
    # The category that each of its outputs stands for now; None for one that is gone.
    category_ids: Sequence[int | None]


@dataclass(frozen=True)
class Context:
    # By image name.
    splits: Mapping[str, Split] = field(default_factory=dict)
    gaps: Mapping[str, Gaps] = field(default_factory=dict)
    # The model to continue from.
    earlier: EarlierModel | None = None
    decoding: Decoding = DEFAULT_DECODING
    cache: FeatureCache = NO_CACHE
    # For recipes that are taught: the model to learn from, and the names of images without labels.
    teacher: EarlierModel | None = None
    unlabelled: Sequence[str] = ()
    # A project's, where the run keeps its state. Otherwise that lies beside the checkpoint.
    models_folder: Path | None = None


@dataclass(frozen=True)
class Options:
    seed: int = 0
    # Processes that load images for an encoder that is trained.
    workers: int = 0
    # For TensorBoard.
    log_dir: Path | None = None
