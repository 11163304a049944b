"""Any FiftyOne dataset or view, read as a label set."""

import os
from collections import defaultdict
from pathlib import Path
from typing import Any

import fiftyone as fo
import numpy as np
from fiftyone.core.collections import SampleCollection

from polarnext.errors import UserError
from polarnext.geometry.masks import trace_mask
from polarnext.geometry.outlines import points_of
from polarnext.images import image_size
from polarnext.records import Outline
from polarnext.reporting import Notes, some_of
from polarnext_datasets.formats.labels import ClassNumbers, LabelledImage, LabelledObject, LabelSet
from polarnext_datasets.review.attributes import read_attributes
from polarnext_datasets.review.polylines import Size, read_form

_LISTS = {fo.Polylines: "polylines", fo.Detections: "detections"}
_OUTLINED = (*_LISTS, fo.Polyline, fo.Detection, fo.Segmentation)


def read_samples(
    samples: SampleCollection, field: str | None, notes: Notes
) -> tuple[LabelSet, Path]:
    """The labels, and the folder that their file names are relative to."""
    if samples.media_type != "image" or not len(samples):
        raise UserError("The FiftyOne dataset or view holds no images.")
    reader = _Reader(samples, _label_field(samples, field), notes)
    root = Path(os.path.commonpath([Path(file).parent for file in samples.values("filepath")]))
    return reader.classes.label_set(reader.images(root)), root


def _label_field(samples: SampleCollection, wanted: str | None) -> str:
    fields = list(samples.get_field_schema(embedded_doc_type=_OUTLINED))
    if not fields:
        raise UserError("The FiftyOne dataset or view has no field of polylines or masks.")
    if wanted in fields or (wanted is None and len(fields) == 1):
        return wanted or fields[0]
    raise UserError(f"Name the field to take with --field: {some_of(fields, most=20)}.")


class _Reader:
    def __init__(self, samples: SampleCollection, field: str, notes: Notes) -> None:
        self._samples, self._field, self._notes = samples, field, notes
        self._targets = samples.mask_targets.get(field) or samples.default_mask_targets or None
        self.classes = ClassNumbers()

    def images(self, root: Path) -> list[LabelledImage]:
        # A view of patches has a sample for each object.
        images: dict[str, LabelledImage] = {}
        taken: dict[str, str] = {}
        for sample in self._samples.select_fields(self._field):
            file = Path(sample.filepath)
            try:
                size = _size_of(sample)
            except UserError as error:
                self._notes.add_unreadable(error)
                continue
            blank = LabelledImage(None, file.relative_to(root).as_posix(), size)
            image = images.setdefault(sample.filepath, blank)
            for label in self._labels_in(sample[self._field]):
                taken[label.id] = label.label
                self._add(image, label, size)
        for path in self._with_hidden_labels(taken) & images.keys():
            reason = "Left unfinished images where the view hides objects of these classes"
            self._notes.add(reason, images[path].file_name)
            images[path].incomplete = True
        return list(images.values())

    def _labels_in(self, value: Any) -> list[Any]:
        if isinstance(value, fo.Segmentation):
            # Each connected region is an object.
            return value.to_detections(self._targets, "thing").detections if value.has_mask else []
        if type(value) in _LISTS:
            return value[_LISTS[type(value)]]
        return [value] if value else []

    def _add(self, image: LabelledImage, label: Any, size: Size) -> None:
        try:
            outline = (
                _polyline(label, size) if isinstance(label, fo.Polyline) else _box(label, size)
            )
            category_id = self.classes.of(label.label)
        except ValueError as reason:
            return image.skip(reason, image.file_name, self._notes)
        attributes = read_attributes(dict(label.iter_attributes()))
        found = LabelledObject(
            category_id=category_id,
            outline=outline,
            crowd=bool(label.get_attribute_value("iscrowd", False)),
            score=label.confidence,
            fields={"attributes": attributes} if attributes else {},
            box_only=isinstance(label, fo.Detection) and not label.has_mask,
        )
        return image.add(found, image.file_name, self._notes)

    def _with_hidden_labels(self, taken: dict[str, str]) -> set[str]:
        """The files on which the view hides an object of a class in `taken`, which is by id."""
        if isinstance(self._samples, fo.Dataset):
            return set()
        dataset = fo.load_dataset(self._samples.dataset_name)
        kind = getattr(dataset.get_field(self._field), "document_type", None)
        if kind not in _LISTS:
            return set()
        labels = f"{self._field}.{_LISTS[kind]}"
        hidden: dict[str, set[str]] = defaultdict(set)
        columns = dataset.values(["filepath", f"{labels}.id", f"{labels}.label"])
        for path, keys, names in zip(*columns, strict=True):
            pairs = zip(keys or (), names or (), strict=True)
            hidden[path] |= {name for key, name in pairs if key not in taken}
        shown = set(taken.values())
        return {path for path, names in hidden.items() if names & shown}


def _size_of(sample: fo.Sample) -> Size:
    """What FiftyOne takes it for, so that the import can compare that with the file."""
    actual, known = image_size(Path(sample.filepath)), sample.metadata
    return (known.width, known.height) if getattr(known, "width", None) else actual


def _polyline(label: fo.Polyline, size: Size) -> Outline:
    form = read_form({"label": "any", "points": label.points}, size)
    if form is None or not (label.closed or label.filled):
        raise ValueError("they are lines")
    return form.outline()


def _box(label: fo.Detection, size: Size) -> Outline:
    """Its mask, stretched over the box whatever its resolution; without one, the box itself."""
    mask = label.get_mask() if label.has_mask else np.ones((1, 1))
    parts = trace_mask(np.array(np.atleast_3d(mask).any(2), np.uint8))
    if not parts or len(label.bounding_box) != 4 or min(label.bounding_box[2:]) <= 0:
        raise ValueError("they cover no pixel")
    corner, extent = points_of(label.bounding_box) * size
    scale = extent / mask.shape[1::-1]
    return [
        [(points_of(ring) * scale + corner).round(3).ravel().tolist() for ring in part]
        for part in parts
    ]
