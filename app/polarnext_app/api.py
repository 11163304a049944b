"""The annotator from Python. docs/python.md has examples.

A mistake raises `UserError`. Methods that return lines give the account that the command prints.
torch and FiftyOne are imported only by the methods that need them.
"""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from polarnext.checkpoints import read_card
from polarnext.errors import UserError
from polarnext.recipes import Recipe, recipe_named
from polarnext.records import Outline
from polarnext.reporting import Notes
from polarnext_app.workflows.labels import export_file, import_file
from polarnext_datasets.formats.crowds import Crowds
from polarnext_datasets.formats.recognition import Format
from polarnext_datasets.store import project as store
from polarnext_datasets.store.annotations import annotations_of
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.images import all_images
from polarnext_datasets.store.scanning import scan_folder

if TYPE_CHECKING:
    from polarnext.inference.predictor import Predictor
    from polarnext_train.evaluation.average_precision import AveragePrecision

__all__ = ["Instance", "Model", "Project", "UserError"]
Place = Path | str


@dataclass(frozen=True)
class Instance:
    class_name: str
    # Parts, each an outer ring and its holes, each ring as x0, y0, x1, y1, ... in pixels.
    outline: Outline
    # None for an annotation.
    score: float | None = None


class Model:
    """A checkpoint."""

    def __init__(self, path: Place) -> None:
        self.path = Path(path)
        self._card = read_card(self.path)
        self.classes = [found.name for found in self._card.classes]

    def propose(self, image: Place, min_score: float | None = None) -> list[Instance]:
        """Best first. Without `min_score`, those that the page would show."""
        names = {str(found.id): found.name for found in self._card.classes}
        least = self._card.score_threshold if min_score is None else min_score
        proposals = self._predictor.analyse(Path(image)).proposals(least)
        return [Instance(names[found.class_id], found.outline, found.score) for found in proposals]

    def predict(self, images: Place, out: Place, min_score: float | None = None) -> list[str]:
        """Writes the proposals for a folder as COCO."""
        from polarnext_app.workflows.predict import predict

        return predict(self.path, Path(images), Path(out), min_score)

    def evaluate(self, labels: Place, images: Place) -> AveragePrecision:
        """Mask AP against a COCO file."""
        from polarnext_app.workflows.evaluate import evaluate

        return evaluate(self.path, Path(labels), Path(images))[0]

    def to_onnx(
        self, out: Place, size: tuple[int, int] | None = None, check: Place | None = None
    ) -> list[str]:
        """`size` is the input's width and height; `check` an image to compare with torch on."""
        from polarnext_app.workflows.converting import to_onnx

        return to_onnx(self.path, Path(out), size, Path(check) if check else None)

    @cached_property
    def _predictor(self) -> Predictor:
        from polarnext.inference.predictor import Predictor

        return Predictor.load(self.path)


class Project:
    """A folder of images, whose project is created if need be. The page may have it open too."""

    def __init__(self, folder: Place, state: Place | None = None) -> None:
        """`state` keeps the project somewhere other than in the folder."""
        self._location = store.Location.of(Path(folder), Path(state) if state else None)
        with store.Project(self._location, create=True) as project:
            scan_folder(project, Notes())

    def statuses(self) -> dict[str, str]:
        """By each image's path in the folder."""
        with store.Project(self._location) as project:
            return {image.path: image.status.value for image in all_images(project)}

    def annotations(self, image: str) -> list[Instance]:
        with store.Project(self._location) as project, project.transaction(writing=False):
            if (key := project.value("SELECT id FROM images WHERE path = ?", image)) is None:
                raise UserError(f"The project has no image {image}.")
            classes, found = classes_of(project), annotations_of(project, key).values()
        return [Instance(classes[one.class_id].name, one.outline) for one in found]

    def import_labels(
        self,
        labels: Place,
        *,
        finished: bool | None = None,
        format: Format | None = None,
        crowds: Crowds | None = None,
        class_from: str | None = None,
        copy_images: bool = False,
    ) -> list[str]:
        choices = {"format": format, "crowds": crowds, "class_from": class_from}
        return import_file(self._location, labels, finished, "", copy_images=copy_images, **choices)

    def export(
        self,
        out: Place,
        *,
        format: Literal["coco", "yolo", "labelme"] = "coco",
        with_images: bool = False,
        split: float = 0,
        approved: bool = False,
    ) -> list[str]:
        options = {"images": with_images, "split": split, "approved_only": approved}
        return export_file(self._location, out, format=format, **options)

    def train(
        self,
        recipe: Recipe | Place = "quick",
        *,
        minutes: float | None = None,
        epochs: int | None = None,
        seed: int = 0,
        out: Place | None = None,
    ) -> list[str]:
        """`out` gets a copy of the checkpoint."""
        from polarnext_app.workflows.retrain import Run, train_project

        chosen = recipe if isinstance(recipe, Recipe) else recipe_named(str(recipe))
        run = Run(seed, recipe=chosen, minutes=minutes, epochs=epochs)
        return train_project(self._location, run, Path(out) if out else None)

    def model(self) -> Model:
        """The one that proposes."""
        from polarnext_app.workflows.proposing import checkpoint_of

        return Model(checkpoint_of(self._location))

    def prelabel(self) -> list[str]:
        from polarnext_app.workflows.prelabel import prelabel

        return prelabel(self._location)

    def sync(self) -> list[str]:
        from polarnext_app.workflows.sync import sync

        return sync(self._location)
