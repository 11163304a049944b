"""The FiftyOne dataset that mirrors a project, and its App."""

import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import fiftyone as fo
from fiftyone.core.config import FiftyOneConfigError
from fiftyone.core.odm import get_db_conn
from fiftyone.core.service import ServiceException
from pymongo.errors import PyMongoError

from polarnext.errors import UserError
from polarnext.records import new_id
from polarnext_datasets.review.exchanges import FIELDS
from polarnext_datasets.store.project import DATABASE_FILE, Project

fo.config.do_not_track = True
fo.config.show_progress_bars = False

_PLAIN_FIELDS = {
    "path": fo.StringField,
    "status": fo.StringField,
    "comment": fo.StringField,
    "image_id": fo.IntField,
    "stamp": fo.StringField,
}


@contextmanager
def database_explained() -> Iterator[None]:
    try:
        yield
    except (FiftyOneConfigError, ServiceException, PyMongoError, ConnectionError) as error:
        raise UserError(
            "FiftyOne's database is not available; start MongoDB 6.0 or newer and set "
            "FIFTYONE_DATABASE_URI to its address, such as mongodb://localhost:27017."
        ) from error


def database_version() -> str:
    with database_explained():
        return get_db_conn().client.server_info()["version"]


def open_dataset(project: Project) -> fo.Dataset:
    name = _dataset_name(project)
    exists = fo.dataset_exists(name)
    dataset = fo.load_dataset(name, reload=True) if exists else fo.Dataset(name, persistent=True)
    for field in FIELDS:
        add_polylines_field(dataset, field)
    for field, kind in _PLAIN_FIELDS.items():
        add_field(dataset, field, kind)
    return dataset


def add_field(dataset: fo.Dataset, path: str, kind: type[fo.Field], **options: object) -> None:
    if not dataset.has_field(path):
        dataset.add_sample_field(path, kind, **options)


def add_polylines_field(dataset: fo.Dataset, field: str) -> None:
    add_field(dataset, field, fo.EmbeddedDocumentField, embedded_doc_type=fo.Polylines)


def _dataset_name(project: Project) -> str:
    """A moved project keeps its dataset. A copy gets its own, or each would edit the other."""
    here, known = str(project.location.state), project.setting("fiftyone")
    if not known or (known["state"] != here and Path(known["state"], DATABASE_FILE).exists()):
        words = re.sub(r"[^a-z0-9]+", "-", project.location.images.name.lower())[:40].strip("-")
        known = {"name": f"{words or 'polarnext'}-{new_id()[:8]}"}
    if known.get("state") != here:
        project.set_setting("fiftyone", {"name": known["name"], "state": here})
    return known["name"]


def launch_app(dataset: fo.Dataset, plugins: Path) -> fo.Session:
    """On loopback even in a container, where FiftyOne would listen everywhere: it has no login."""
    # On a port in use, FiftyOne would join whichever App is there, with another database.
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    # The App is a process of its own, which takes its settings from the environment.
    os.environ["FIFTYONE_PLUGINS_DIR"] = str(plugins)
    return fo.launch_app(dataset, port=port, address="127.0.0.1", remote=True)
