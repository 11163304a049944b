"""Whether COCO's `iscrowd` means a crowd. CVAT sets it on every mask, to say how it is stored."""

from dataclasses import replace
from typing import Literal

from polarnext.errors import ChoiceNeededError
from polarnext.reporting import Notes, counted
from polarnext_datasets.formats.labels import LabelledObject, LabelSet

Crowds = Literal["objects", "keep"]
_CHOICES = {
    "objects": "Each mask is one object",
    "keep": "They are crowds, which training ignores",
}


def settle_crowds(labels: LabelSet, name: str, choice: Crowds | None, notes: Notes) -> LabelSet:
    objects = [found for image in labels.images for found in image.objects]
    masks = [found for found in objects if _is_mask(found)]
    if choice is None and masks and all(found.crowd for found in masks):
        # MS COCO's only masks are crowds too, but they are few, and lack CVAT's attribute.
        from_cvat = any("occluded" in found.attributes for found in masks)
        if from_cvat or len(masks) > len(objects) / 2:
            reason = (
                f"{name} marks every mask as a crowd ({counted(len(masks), 'mask')}), "
                "as CVAT does even with single objects"
            )
            raise ChoiceNeededError(reason, "crowds", _CHOICES)
    for image in labels.images if choice == "objects" else ():
        for index, found in enumerate(image.objects):
            if found.crowd and _is_mask(found):
                image.objects[index] = replace(found, crowd=False)
                notes.add("Took masks marked as crowds for single objects", f"id {found.id}")
    return labels


def _is_mask(found: LabelledObject) -> bool:
    return isinstance(found.segmentation, dict)
