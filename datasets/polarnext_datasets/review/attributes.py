"""An annotation's attributes as fields of a polyline."""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

import fiftyone as fo

Attributes = dict[str, bool | str]

_ESCAPED = "attribute:"
# What a path to a field could misread.
_SPECIAL = re.compile(r"[.$/~\[\]%:\\\x00-\x1f]")
# Names that mean something else on a polyline: to FiftyOne, or to our evaluations.
_TAKEN = {*dir(fo.Polyline), "instance", "iscrowd", "spurious"}
_EVALUATION = re.compile(r"eval_(model_\d+|cross_check)(_id|_iou)?")


def field_for(name: str) -> str:
    """The name itself, unless FiftyOne cannot take it as it is."""
    escaped = _SPECIAL.sub(lambda found: f"%{ord(found[0]):02X}", name)
    taken = name in _TAKEN or name[:1] in "_" or _EVALUATION.fullmatch(name)
    return _ESCAPED + escaped if taken or escaped != name else name


def read_attributes(polyline: Mapping[str, Any]) -> Attributes:
    """Its yes-or-no and text fields, but for those that an evaluation wrote."""
    attributes = {}
    for field, value in polyline.items():
        if isinstance(value, bool | str) and not _is_outcome(polyline, field):
            name = unquote(field.removeprefix(_ESCAPED))
            if field_for(name) == field:
                attributes[name] = value
    return filled_in(attributes)


def _is_outcome(polyline: Mapping[str, Any], field: str) -> bool:
    key = field.removesuffix("_id")
    return polyline.get(key) in ("tp", "fp", "fn") and f"{key}_id" in polyline


def filled_in(attributes: Attributes) -> Attributes:
    """Both editors leave an empty text where someone cleared a value."""
    return {name: value for name, value in attributes.items() if value != ""}
