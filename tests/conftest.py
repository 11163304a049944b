import os
import shutil
import tempfile

import psutil
import pytest
from filelock import FileLock
from hypothesis import settings

from polarnext.reporting import Notes
from polarnext_datasets.store.learning import Learning, set_learning
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.scanning import scan_folder
from support import UNPOLISHED, paint_scenes, write_json

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Keeps the tests away from the user's own FiftyOne datasets."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        # torch's threads wait for each other, so two workers must not share cores.
        cores = psutil.cpu_count(logical=False) // int(os.environ["PYTEST_XDIST_WORKER_COUNT"])
        os.environ["OMP_NUM_THREADS"] = str(max(cores, 1))
        return
    folder = tempfile.mkdtemp(prefix="polarnext-tests-")
    config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))
    os.environ["FIFTYONE_DATABASE_DIR"] = folder
    os.environ["FIFTYONE_DATABASE_NAME"] = "polarnext-tests"
    os.environ["FIFTYONE_DO_NOT_TRACK"] = "true"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """FiftyOne's database ends with its last client, so one worker takes all tests that use it."""
    with_database = {item.path for item in items if "fiftyone" in item.fixturenames}
    for item in items:
        group = "fiftyone" if item.path in with_database else item.path.stem
        item.add_marker(pytest.mark.xdist_group(group))


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "images"


@pytest.fixture
def scenes(folder):
    """The COCO document of four images, which are in `folder`."""
    return paint_scenes(folder, 4)


@pytest.fixture
def location(folder, scenes):
    return Location.of(folder)


@pytest.fixture
def project(location):
    with Project(location, create=True) as project:
        scan_folder(project, Notes())
        # A test that finishes an image does not want a model, unless it says so.
        set_learning(project, Learning(automatic=False))
        yield project


@pytest.fixture(scope="session")
def fiftyone():
    import fiftyone  # noqa: PLC0415

    fiftyone.list_datasets()
    return fiftyone


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A folder with images/, labels.json, and model.safetensors trained on them."""
    from polarnext_app.workflows.retrain import Run, train_from_file  # noqa: PLC0415

    # pytest-xdist's workers have their own folders side by side, and share this one.
    own = tmp_path_factory.getbasetemp()
    root = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "trained"
    with FileLock(root.with_suffix(".lock")):
        if not (model := root / "model.safetensors").exists():
            labels = write_json(root / "labels.json", paint_scenes(root / "images", 6, seed=1))
            train_from_file(labels, root / "images", model, Run(recipe=UNPOLISHED, epochs=100))
    return root
