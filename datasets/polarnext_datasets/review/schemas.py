"""Label schemas: what the App lets a reviewer edit."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import fiftyone as fo

from polarnext.records import Attribute, ObjectClass, derived_id
from polarnext_datasets.review.attributes import field_for
from polarnext_datasets.review.dataset import add_field
from polarnext_datasets.review.exchanges import FIELDS
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.project import Project

_Schema = dict[str, Any]
_CHECKBOX = {"type": "bool", "component": "checkbox"}
_TEXT = {"type": "str", "component": "text"}
_FIELD_TYPES = {"bool": fo.BooleanField, "str": fo.StringField}


def allow_editing(project: Project, dataset: fo.Dataset) -> None:
    """Offers the project's classes and attributes, beside any that a reviewer set up there."""
    classes = list(classes_of(project).values())
    ours = _attribute_schemas(classes)
    in_use = _kinds_in_use(project) if ours else set()
    mixed = sorted(name for name, kind in in_use if name in ours and ours[name]["type"] != kind)
    editable, digest = [*FIELDS, "comment"], derived_id(classes, mixed)
    in_place = set(editable) <= dataset.label_schemas.keys()
    if not len(dataset) or (in_place and dataset.info.get("classes_digest") == digest):
        return
    names = list(dict.fromkeys(found.name for found in classes))
    choice = {"component": "dropdown", "classes": names} if names else {"component": "text"}
    for field in FIELDS:
        earlier = dataset.label_schemas.get(field, {}).get("attributes", [])
        attributes = {schema["name"]: schema for schema in earlier}
        for name, schema in {"iscrowd": _CHECKBOX, **ours}.items():
            kind = None if name in mixed else _FIELD_TYPES[schema["type"]]
            _declare(dataset, f"{field}.polylines.{name}", kind)
            attributes[name] = {"name": name, **schema}
        schema = {"type": "polylines", **choice, "attributes": list(attributes.values())}
        dataset.update_label_schema(field, schema, allow_new_attrs=True)
        dataset.classes[field] = names
        dataset.save()
    dataset.update_label_schema("comment", _TEXT)
    dataset.activate_label_schemas(editable)
    dataset.info["classes_digest"] = digest
    dataset.save()


def _declare(dataset: fo.Dataset, path: str, kind: type[fo.Field] | None) -> None:
    """A declared field can be filtered on, but a value of another kind could not be saved."""
    if dataset.has_field(path) and type(dataset.get_field(path)) is not kind:
        dataset.remove_dynamic_sample_field(path)
    if kind:
        add_field(dataset, path, kind)


def _kinds_in_use(project: Project) -> set[tuple[str, str]]:
    """Each field that an annotation fills, with the type of its value."""
    rows = project.run(
        "SELECT DISTINCT key, type FROM annotations, json_each(annotations.value, '$.attributes') "
        "WHERE NOT deleted"
    )
    return {(field_for(name), "str" if kind == "text" else "bool") for name, kind in rows}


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
        else:
            schemas[field] = _TEXT
    return schemas
