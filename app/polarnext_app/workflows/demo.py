"""The project that opens when no folder is given."""

from dataclasses import replace

import platformdirs

from polarnext.reporting import Notes
from polarnext_datasets.demo import make_demo
from polarnext_datasets.exchange.importing import import_labels
from polarnext_datasets.store.project import Location

FINISHED_IMAGES = 6


def demo_project() -> Location:
    """Made once; what people do in it is kept like any other project."""
    folder = platformdirs.user_data_path("polarnext") / "demo"
    folder.mkdir(parents=True, exist_ok=True)
    location = Location.of(folder)
    if not location.database.exists():
        labels = make_demo(folder)
        finished = replace(labels, images=labels.images[:FINISHED_IMAGES])
        import_labels(location, finished, Notes(), author="demo")
    return location
