"""COCO results: a bare list of a model's outlines, which names images and classes only by id."""

from typing import Any

from pydantic import BaseModel

from polarnext.errors import checked
from polarnext.reporting import Notes
from polarnext_datasets.formats.coco import Id, read_coco
from polarnext_datasets.formats.labels import LabelSet


class _Result(BaseModel):
    image_id: Id
    category_id: int
    file_name: str | None = None


class _File(BaseModel):
    results: list[_Result]


def is_results(document: Any) -> bool:
    first = document[0] if isinstance(document, list) and document else None
    return isinstance(first, dict) and "image_id" in first


def read_results(document: Any, name: str, known: LabelSet, notes: Notes) -> LabelSet:
    """`known` has the project's images and classes under their COCO ids."""
    results = checked(
        _File, {"results": document}, f"{name} is not a valid COCO results file"
    ).results
    paths = {image.id: image.file_name for image in known.images}
    named = {result.image_id: result.file_name or paths.get(result.image_id) for result in results}
    names = {category.id: category.name for category in known.classes}
    used = sorted({result.category_id for result in results})
    for number in used:
        if number not in names:
            notes.add("Named classes after category ids that the project lacks", number)
    whole = {
        "images": [{"id": key, "file_name": path or str(key)} for key, path in named.items()],
        "categories": [{"id": key, "name": names.get(key, f"class {key}")} for key in used],
        "annotations": [{**entry, "score": _score(entry)} for entry in document],
    }
    labels = read_coco(whole, name, notes)
    for image in labels.images:
        assert image.id is not None
        if not named[image.id]:
            notes.add("Took image ids that the project lacks for file names", image.id)
        image.by_stem, image.id = not named[image.id], None
    return labels


def _score(entry: dict[str, Any]) -> Any:
    return 1 if entry.get("score") is None else entry["score"]
