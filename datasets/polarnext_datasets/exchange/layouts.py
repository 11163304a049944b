"""The files of an exported data set, laid out as each format's readers expect them."""

import posixpath
from collections.abc import Callable, Iterator
from dataclasses import replace

from polarnext.errors import UserError
from polarnext.reporting import Notes
from polarnext_datasets.formats.coco import write_coco
from polarnext_datasets.formats.labelme import write_labelme
from polarnext_datasets.formats.labels import LabelledImage, LabelSet
from polarnext_datasets.formats.yolo import write_yolo, write_yolo_settings

# The images of "train" and "val", or all of them under "".
Parts = dict[str, list[LabelledImage]]
# Each path in the data set, with its content or else the image that goes there.
Layout = Iterator[tuple[str, bytes | LabelledImage]]


def coco_layout(labels: LabelSet, parts: Parts, _notes: Notes) -> Layout:
    for part, images in parts.items():
        yield f"{part or 'annotations'}.json", write_coco(replace(labels, images=images))
        yield from ((f"images/{image.file_name}", image) for image in images)


def yolo_layout(labels: LabelSet, parts: Parts, notes: Notes) -> Layout:
    _check_stems(labels.images)
    if "val" not in parts:
        notes.add("Without a split, validation is on the training images", "data.yaml")
    names = [category.name for category in labels.classes]
    yield "data.yaml", write_yolo_settings(names, "val" if "val" in parts else "train")
    numbers = {category.id: index for index, category in enumerate(labels.classes)}
    for part, images in parts.items():
        for image in images:
            yield f"labels/{part or 'train'}/{_stem(image)}.txt", write_yolo(image, numbers, notes)
            yield f"images/{part or 'train'}/{image.file_name}", image


def labelme_layout(labels: LabelSet, parts: Parts, _notes: Notes) -> Layout:
    _check_stems(labels.images)
    names = {category.id: category.name for category in labels.classes}
    for part, images in parts.items():
        for image in images:
            yield posixpath.join(part, f"{_stem(image)}.json"), write_labelme(image, names)
            yield posixpath.join(part, image.file_name), image


LAYOUTS: dict[str, Callable[[LabelSet, Parts, Notes], Layout]] = {
    "coco": coco_layout,
    "yolo": yolo_layout,
    "labelme": labelme_layout,
}


def _stem(image: LabelledImage) -> str:
    return posixpath.splitext(image.file_name)[0]


def _check_stems(images: list[LabelledImage]) -> None:
    owners: dict[str, str] = {}
    for image in images:
        # Letter case does not tell files apart on every system.
        owner = owners.setdefault(_stem(image).casefold(), image.file_name)
        if owner != image.file_name:
            raise UserError(f"{owner} and {image.file_name} would share a label file; rename one.")
