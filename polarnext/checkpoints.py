"""Checkpoints: one safetensors file, whose metadata says how to use the weights."""

from pathlib import Path
from typing import Any

from numpy.typing import NDArray
from pydantic import Field, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.numpy import load_file, save

from polarnext.decoding import DEFAULT_DECODING, Decoding
from polarnext.errors import UserError, first_problem
from polarnext.files import write_atomically
from polarnext.recipes import Recipe
from polarnext.records import ClassName, Record

FORMAT_VERSION = "1"
# A `quick` model of one class, "object". tools/make_starter.py makes it.
STARTER = Path(__file__).parent / "starter.safetensors"
Weights = dict[str, NDArray[Any]]


class Category(Record):
    """A class as COCO files know it."""

    id: int
    name: ClassName


class ModelCard(Record):
    recipe: Recipe
    # In the order of the network's outputs.
    classes: list[Category] = Field(min_length=1)
    score_threshold: float = Field(ge=0, le=1)
    # How far at most outlines move from the refiner's towards SAM's, from 0 to 1.
    polish: float = Field(default=0, ge=0, le=1)
    # Pairs of outputs whose objects may lie on each other.
    nesting: list[tuple[int, int]] = Field(default_factory=list)
    decoding: Decoding = DEFAULT_DECODING
    trained_images: int
    held_out_images: int = 0
    # Mask AP from 0 to 100; None when too few images allowed holding any out.
    held_out_ap: float | None = None
    # Seconds into training, and the mean loss since the point before.
    loss_curve: list[tuple[float, float]] = Field(default_factory=list)


def save_checkpoint(path: Path, card: ModelCard, weights: Weights) -> None:
    metadata = {"polarnext_format": FORMAT_VERSION, "card": card.model_dump_json()}
    write_atomically(path, save(weights, metadata))


def read_card(path: Path) -> ModelCard:
    if not path.is_file():
        raise UserError(f"There is no checkpoint at {path}.")
    if path.suffix.lower() == ".pth":
        raise UserError(
            f"{path} is in PyTorch's format; `polarnext convert` makes it a checkpoint."
        )
    try:
        with safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
    except (SafetensorError, OSError) as error:
        raise UserError(f"{path} is not a whole safetensors file.") from error
    if "polarnext_format" not in metadata:
        raise UserError(f"{path} holds weights, but not from the PolarNeXt trainer.")
    if metadata["polarnext_format"] != FORMAT_VERSION:
        raise UserError(f"{path} was written by a newer PolarNeXt; upgrade to use it.")
    try:
        return ModelCard.model_validate_json(metadata.get("card", ""))
    except ValidationError as error:
        raise UserError(f"{path} has damaged metadata ({first_problem(error)}).") from error


def read_weights(path: Path) -> Weights:
    return load_file(path)
