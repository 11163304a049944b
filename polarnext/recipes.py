"""Named sets of model and training settings. docs/recipes.md explains each."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from polarnext.errors import UserError, checked
from polarnext.records import Record

Share = Annotated[float, Field(ge=0, le=1)]
Side = Annotated[int, Field(ge=32, le=1_000_000)]
PAPER_STRIDES, SMALL_STRIDES = (8, 16, 32, 64, 128), (8, 16, 32)


class Recipe(Record):
    """The defaults are the PolarNeXt paper's."""

    name: str

    # Network. "frozen" is DINOv2 with the first stages of a ResNet-18, computed once a view.
    family: Literal["polarnext", "polarmask", "poly-yolo"] = "polarnext"
    encoder: Literal["resnet18", "resnet50", "resnet101", "darknet", "frozen", "mobile"] = (
        "resnet50"
    )
    strides: tuple[int, ...] = PAPER_STRIDES
    channels: Annotated[int, Field(ge=32, le=1024, multiple_of=32)] = 256
    tower_depth: Annotated[int, Field(ge=0, le=16)] = 4
    shared_tower: bool = False
    # None is BatchNorm.
    norm_groups: Literal[4, 8, 16, 32] | None = 32
    rays: Annotated[int, Field(ge=4, le=360)] = 36
    exponential_rays: bool = False
    refiner: bool = False
    # Outline each visible piece of an object by itself.
    components: bool = False
    # Begin from the starter weights, and blend the outlines with SAM's.
    starter: bool = False
    polish: bool = False

    # Input. An image is scaled to fit both sides.
    short_side: Side = 800
    long_side: Side = 1333
    # In their place, for objects whose size in pixels does not depend on the image's.
    fixed_scale: PositiveFloat | None = None
    # In input pixels. Without it, an image is never cut into tiles.
    tile_overlap: Annotated[int, Field(ge=0, le=768)] | None = None
    # Take the input size, augmentation, held-out images and score threshold from the labels.
    automatic: bool = False
    # The share of that input size to use.
    resolution: Annotated[float, Field(ge=0.25, le=2)] = 1.0
    mirror: bool = True
    # Training draws the short side from this share of it up to all of it.
    least_short_share: Annotated[float, Field(ge=0.1, le=1)] = 1.0
    # Also learn from another model's proposals on images that have no labels.
    taught: bool = False

    # The switches of the paper's ablations.
    weight: Literal["iou", "centerness"] = "iou"
    ray_loss: bool = True
    polygon_loss: bool = True
    polygon_cost: bool = True
    apsd: bool = True
    candidates: Literal["centre", "box", "contour", "all"] = "centre"
    candidate_radius: Annotated[float, Field(gt=0, le=16)] = 1.5
    raster_size: Annotated[int, Field(ge=4, le=512)] = 64
    raster_alignment: Literal["union", "object", "image"] = "union"

    # Targets and losses.
    overlap: Literal["raster", "integral"] = "raster"
    positives_per_object: PositiveInt = 9
    conflict_winner: Literal["larger", "cheaper", "both"] = "larger"
    all_parts: bool = False
    ignore_crowds: bool = False
    # Extra points in each object that learn rays and quality only, so that any click works.
    inner_points: NonNegativeInt = 0
    least_weight: NonNegativeFloat = 0.0
    class_weight: PositiveFloat = 1.0

    # Schedule. The batch is that of one process, and so is SGD's rate.
    optimiser: Literal["sgd", "adamw", "muon", "adadelta"] = "sgd"
    batch_size: Annotated[int, Field(ge=1, le=1024)] = 4
    learning_rate: PositiveFloat = 0.01 * 4 / 16
    weight_decay: NonNegativeFloat = 1e-4
    gradient_limit: PositiveFloat = 35.0
    warm_up_steps: PositiveInt = 500
    # The shares of the run after which SGD's rate falls to a tenth.
    rate_drops: tuple[Share, ...] = (8 / 12, 11 / 12)
    # How long to train when the caller does not say. Minutes go before epochs.
    epochs: PositiveInt | None = 12
    minutes: PositiveFloat | None = None

    # Decoding.
    least_class_probability: Share = 0.05
    box_overlap_limit: Share = 0.5
    one_class_per_point: bool = False
    most_proposals: PositiveInt = 100
    least_score: Share = 0.0
    # From where proposals are shown, unless held-out images say otherwise.
    shown_score: Share = 0.2

    @model_validator(mode="after")
    def _check_parts_fit(self) -> Self:
        small, yolo = self.encoder in ("frozen", "mobile"), self.family == "poly-yolo"
        strides = [(4,), (8,)] if yolo else [SMALL_STRIDES if small else PAPER_STRIDES]
        rules = {
            "poly-yolo and the darknet encoder go together": yolo == (self.encoder == "darknet"),
            f"strides must be {' or '.join(str([*one]) for one in strides)}": self.strides
            in strides,
            "refiner and starter need a frozen or mobile encoder": small
            or not (self.refiner or self.starter),
            "polish needs the refiner": self.refiner or not self.polish,
            "components need a ResNet and all_parts": not self.components
            or (self.all_parts and not small and not yolo),
            "ray_loss and polygon_loss cannot both be off": self.ray_loss or self.polygon_loss,
        }
        if broken := [rule for rule, holds in rules.items() if not holds]:
            raise ValueError(broken[0])
        return self

    @property
    def network(self) -> tuple[object, ...]:
        """Recipes that agree in this can use each other's weights."""
        layers = (self.encoder, self.strides, self.channels, self.tower_depth, self.shared_tower)
        outputs = (self.family, self.rays, self.exponential_rays, self.refiner, self.components)
        return (*layers, self.norm_groups, *outputs)

    def scale_for(self, width: int, height: int, short_share: float = 1) -> float:
        return self.fixed_scale or min(
            short_share * self.short_side / min(width, height), self.long_side / max(width, height)
        )

    def varied(self, **settings: Any) -> Self:
        """With other values for some settings, which are checked."""
        if "epochs" in settings:
            settings = {"minutes": None} | settings
        failure = f"The recipe {settings.get('name', self.name)} is not valid"
        if unknown := sorted(settings.keys() - type(self).model_fields.keys()):
            raise UserError(f"{failure}: there is no setting {unknown[0]!r}.")
        return checked(type(self), self.model_dump() | settings, failure)


QUICK = Recipe(
    name="quick",
    encoder="frozen",
    strides=SMALL_STRIDES,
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
FAST = QUICK.varied(
    name="fast", encoder="mobile", resolution=0.65, polish=False, taught=True, minutes=10
)
PAPER = Recipe(name="polarnext-r50")
_THREE_TIMES = {"epochs": 36, "rate_drops": (27 / 36, 33 / 36), "least_short_share": 640 / 800}
POLARMASK = PAPER.varied(
    name="polarmask-r50",
    family="polarmask",
    weight="centerness",
    polygon_loss=False,
    polygon_cost=False,
    apsd=False,
)
POLY_YOLO = Recipe(
    name="poly-yolo",
    family="poly-yolo",
    encoder="darknet",
    strides=(4,),
    channels=192,
    rays=24,
    short_side=416,
    long_side=832,
    optimiser="adadelta",
    learning_rate=1,
    # The gradient of 5e-4 times the squared weights.
    weight_decay=1e-3,
    gradient_limit=1e4,
    warm_up_steps=1,
    epochs=50,
    least_class_probability=0.01,
    shown_score=0.3,
)
RECIPES = {
    recipe.name: recipe
    for recipe in (
        QUICK,
        FAST,
        PAPER,
        PAPER.varied(name="polarnext-r50-3x", **_THREE_TIMES),
        PAPER.varied(name="polarnext-r101", encoder="resnet101"),
        PAPER.varied(name="polarnext-r101-3x", encoder="resnet101", **_THREE_TIMES),
        POLARMASK,
        POLY_YOLO,
        POLY_YOLO.varied(name="poly-yolo-lite", strides=(8,), channels=128),
    )
}


def recipe_named(name: str) -> Recipe:
    """A built-in recipe, or the path of a TOML file that varies one."""
    if name.lower().endswith(".toml"):
        return _read_recipe(Path(name))
    if name not in RECIPES:
        raise UserError(f"There is no recipe {name!r}; give a TOML file, or {', '.join(RECIPES)}.")
    return RECIPES[name]


def _read_recipe(path: Path) -> Recipe:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    except ValueError as error:
        raise UserError(f"{path} is not TOML in UTF-8 ({error}).") from error
    if (base := str(settings.pop("base", ""))) not in RECIPES:
        raise UserError(f"{path} needs a base, which is one of {', '.join(RECIPES)}.")
    return RECIPES[base].varied(**{"name": path.stem, **settings})
