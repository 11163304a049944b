"""Named sets of model and training settings. docs/method.md explains each choice."""

from typing import Literal

from polarnext.errors import UserError
from polarnext.records import Record


class Recipe(Record):
    """The defaults are the paper's."""

    name: str

    # Network. "frozen" is DINOv2 with the first stages of a ResNet-18, computed once a view.
    encoder: Literal["resnet50", "frozen"] = "resnet50"
    strides: tuple[int, ...] = (8, 16, 32, 64, 128)
    channels: int = 256
    tower_depth: int = 4
    shared_tower: bool = False
    # None is BatchNorm.
    norm_groups: int | None = 32
    rays: int = 36
    exponential_rays: bool = False
    refiner: bool = False
    # Begin from the starter weights, and blend the outlines with SAM's.
    starter: bool = False
    polish: bool = False

    # Input. An image is scaled to fit both sides.
    short_side: int = 800
    long_side: int = 1333
    # In their place, for objects whose size in pixels does not depend on the image's.
    fixed_scale: float | None = None
    # In input pixels. Without it, an image is never cut into tiles.
    tile_overlap: int | None = None
    # Take the input size, mirroring, held-out images and score threshold from the labels.
    automatic: bool = False

    # Targets and losses.
    overlap: Literal["raster", "integral"] = "raster"
    raster_size: int = 64
    candidate_radius: float = 1.5
    positives_per_object: int = 9
    conflict_winner: Literal["larger", "cheaper"] = "larger"
    all_parts: bool = False
    ignore_crowds: bool = False
    # Extra points in each object that learn rays and quality only, so that any click works.
    inner_points: int = 0
    least_weight: float = 0.0
    class_weight: float = 1.0

    # Schedule.
    optimiser: Literal["sgd", "adamw", "muon"] = "sgd"
    batch_size: int = 4
    learning_rate: float = 0.01 * 4 / 16
    weight_decay: float = 1e-4
    gradient_limit: float = 35.0
    warm_up_steps: int = 500
    # How long to train when the caller does not say: one of the two.
    epochs: int | None = 12
    minutes: float | None = None

    # Decoding.
    least_class_probability: float = 0.05
    box_overlap_limit: float = 0.5
    one_class_per_point: bool = False
    most_proposals: int = 100
    least_score: float = 0.0

    def scale_for(self, width: int, height: int) -> float:
        return self.fixed_scale or min(
            self.short_side / min(width, height), self.long_side / max(width, height)
        )


QUICK = Recipe(
    name="quick",
    encoder="frozen",
    strides=(8, 16, 32),
    channels=64,
    tower_depth=2,
    shared_tower=True,
    norm_groups=None,
    exponential_rays=True,
    refiner=True,
    starter=True,
    polish=True,
    short_side=512,
    long_side=512,
    tile_overlap=256,
    automatic=True,
    overlap="integral",
    conflict_winner="cheaper",
    all_parts=True,
    ignore_crowds=True,
    inner_points=8,
    least_weight=0.1,
    class_weight=2.0,
    optimiser="muon",
    learning_rate=3e-3,
    weight_decay=0.05,
    gradient_limit=5.0,
    warm_up_steps=30,
    epochs=None,
    minutes=2.0,
    least_class_probability=0.12,
    box_overlap_limit=0.65,
    one_class_per_point=True,
    most_proposals=1000,
    least_score=0.02,
)
RECIPES = {recipe.name: recipe for recipe in (QUICK, Recipe(name="polarnext-r50"))}


def recipe_named(name: str) -> Recipe:
    if name not in RECIPES:
        raise UserError(f"There is no recipe {name!r}; choose {' or '.join(RECIPES)}.")
    return RECIPES[name]
