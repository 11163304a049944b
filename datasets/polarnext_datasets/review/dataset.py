"""The FiftyOne dataset that mirrors a project, and its App."""

import re
import socket
from collections.abc import Sequence
from pathlib import Path

import fiftyone as fo
from fiftyone.core.config import FiftyOneConfigError
from fiftyone.core.service import ServiceException
from pymongo.errors import PyMongoError

from polarnext.errors import UserError
from polarnext.records import new_id
from polarnext_datasets.review.exchanges import ANNOTATIONS, FIELDS
from polarnext_datasets.review.polylines import Polyline
from polarnext_datasets.store.project import DATABASE_FILE, Project

fo.config.do_not_track = True
fo.config.show_progress_bars = False


def open_dataset(project: Project) -> fo.Dataset:
    name = _dataset_name(project)
    try:
        exists = fo.dataset_exists(name)
    except (FiftyOneConfigError, ServiceException, PyMongoError, ConnectionError) as error:
        raise UserError(
            "FiftyOne's database is not available; start MongoDB 6.0 or newer and set "
            "FIFTYONE_DATABASE_URI to its address, such as mongodb://localhost:27017."
        ) from error
    dataset = fo.load_dataset(name, reload=True) if exists else fo.Dataset(name, persistent=True)
    for field in FIELDS:
        if not dataset.has_sample_field(field):
            dataset.add_sample_field(
                field, fo.EmbeddedDocumentField, embedded_doc_type=fo.Polylines
            )
    for field, kind in (("image_id", fo.IntField), ("status", fo.StringField)):
        if not dataset.has_sample_field(field):
            dataset.add_sample_field(field, kind)
    return dataset


def _dataset_name(project: Project) -> str:
    """A moved project keeps its dataset. A copy gets its own, or each would edit the other."""
    here, known = str(project.location.state), project.setting("fiftyone")
    if not known or (known["state"] != here and Path(known["state"], DATABASE_FILE).exists()):
        words = re.sub(r"[^a-z0-9]+", "-", project.location.images.name.lower())[:40].strip("-")
        known = {"name": f"{words or 'polarnext'}-{new_id()[:8]}"}
    if known.get("state") != here:
        project.set_setting("fiftyone", {"name": known["name"], "state": here})
    return known["name"]


def read_polylines(
    dataset: fo.Dataset, sample_ids: Sequence[str], field: str
) -> dict[str, list[Polyline] | None]:
    """By sample id. None where the field is unset, which is not the same as emptied."""
    ids, values = dataset.select(sample_ids).values(["id", field])
    return {
        sample_id: None if value is None else [label.to_dict() for label in value.polylines]
        for sample_id, value in zip(ids, values, strict=True)
    }


def allow_editing(dataset: fo.Dataset, class_names: list[str]) -> None:
    """Lets reviewers edit annotations in the App, and pick from the project's classes."""
    if not class_names or dataset.classes.get(ANNOTATIONS) == class_names:
        return
    schema = dataset.label_schemas.get(ANNOTATIONS) or dataset.generate_label_schemas(
        ANNOTATIONS, scan_samples=False
    )
    dataset.update_label_schema(
        ANNOTATIONS, {**schema, "classes": class_names, "component": "dropdown"}
    )
    dataset.activate_label_schemas(ANNOTATIONS)
    dataset.classes[ANNOTATIONS] = class_names
    dataset.save()


def launch_app(dataset: fo.Dataset) -> fo.Session:
    """On loopback even in a container, where FiftyOne would listen everywhere: it has no login."""
    # On a port in use, FiftyOne would join whichever App is there, with another database.
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    return fo.launch_app(dataset, port=port, address="127.0.0.1", remote=True)
