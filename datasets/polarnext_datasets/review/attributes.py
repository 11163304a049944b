"""An annotation's attributes as fields of a polyline."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote, unquote

import fiftyone as fo

Attributes = dict[str, bool | str]

_ESCAPED = "attribute:"
_PLAIN_NAME = re.compile(r"[^\W_][\w -]*")
# Names that mean something else on a polyline: to FiftyOne, or to our evaluations.
_TAKEN = {*dir(fo.Polyline), "instance", "iscrowd", "spurious"}
_EVALUATION = re.compile(r"eval_(model_\d+|cross_check)(_id|_iou)?")


def field_for(name: str) -> str:
    """The name itself, unless FiftyOne cannot take it as it is."""
    if _PLAIN_NAME.fullmatch(name) and name not in _TAKEN and not _EVALUATION.fullmatch(name):
        return name
    return _ESCAPED + quote(name, safe="").replace(".", "%2E")


def read_attributes(polyline: Mapping[str, Any]) -> Attributes:
    """Its yes-or-no and text fields, but for those that an evaluation wrote."""
    attributes = {}
    for field, value in polyline.items():
        if isinstance(value, bool | str) and f"{field.removesuffix('_id')}_iou" not in polyline:
            name = unquote(field.removeprefix(_ESCAPED))
            if field_for(name) == field:
                attributes[name] = value
    return filled_in(attributes)


def filled_in(attributes: Attributes) -> Attributes:
    """Both editors leave an empty text where someone cleared a value."""
    return {name: value for name, value in attributes.items() if value != ""}
