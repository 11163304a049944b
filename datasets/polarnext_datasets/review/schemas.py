"""Label schemas: what the App lets a reviewer edit."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import fiftyone as fo

from polarnext.records import Attribute, ObjectClass, derived_id
from polarnext_datasets.review.attributes import field_for
from polarnext_datasets.review.dataset import add_field
from polarnext_datasets.review.exchanges import FIELDS

_Schema = dict[str, Any]
_CHECKBOX = {"type": "bool", "component": "checkbox"}
_TEXT = {"type": "str", "component": "text"}
_FIELD_TYPES = {"bool": fo.BooleanField, "str": fo.StringField}


def allow_editing(dataset: fo.Dataset, classes: list[ObjectClass]) -> None:
    """Offers the project's classes and attributes, beside any that a reviewer set up there."""
    editable, digest = [*FIELDS, "comment"], derived_id(classes)
    in_place = set(editable) <= dataset.label_schemas.keys()
    if not len(dataset) or (in_place and dataset.info.get("classes_digest") == digest):
        return
    names = list(dict.fromkeys(found.name for found in classes))
    choice = {"component": "dropdown", "classes": names} if names else {"component": "text"}
    ours = {"iscrowd": _CHECKBOX, **_attribute_schemas(classes)}
    for field in FIELDS:
        earlier = dataset.label_schemas.get(field, {}).get("attributes", [])
        attributes = {schema["name"]: schema for schema in earlier}
        for name, schema in ours.items():
            path, kind = f"{field}.polylines.{name}", _FIELD_TYPES[schema["type"]]
            add_field(dataset, path, kind)
            if isinstance(dataset.get_field(path), kind):
                attributes[name] = {"name": name, **schema}
        dataset.update_label_schema(
            field, {"type": "polylines", **choice, "attributes": list(attributes.values())}
        )
        dataset.classes[field] = names
    dataset.update_label_schema("comment", _TEXT)
    dataset.activate_label_schemas(editable)
    dataset.info["classes_digest"] = digest
    dataset.save()


def _attribute_schemas(classes: Iterable[ObjectClass]) -> dict[str, _Schema]:
    """By field. FiftyOne has one list for all classes, so those of one name share a control."""
    by_field: dict[str, list[Attribute]] = defaultdict(list)
    for found in classes:
        for attribute in found.attributes:
            by_field[field_for(attribute.name)].append(attribute)
    schemas: dict[str, _Schema] = {}
    for field, attributes in by_field.items():
        kinds = {attribute.kind for attribute in attributes}
        choices = list(dict.fromkeys(choice for one in attributes for choice in one.choices))
        if kinds == {"checkbox"}:
            schemas[field] = _CHECKBOX
        elif kinds == {"choice"} and choices:
            schemas[field] = {"type": "str", "component": "dropdown", "values": choices}
        elif "checkbox" not in kinds:
            schemas[field] = _TEXT
    return schemas
