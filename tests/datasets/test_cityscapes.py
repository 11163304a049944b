import numpy as np

from polarnext.geometry.outlines import to_shape
from polarnext_app.workflows.labels import import_file
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.project import Location, Project
from support import HEIGHT, WIDTH, annotations_on, paint_scenes, square, statuses, write_files


def shape(label, ring, **others):
    return {"label": label, "polygon": np.reshape(ring, (-1, 2)).tolist(), **others}


def test_later_shapes_cover_earlier_ones_and_groups_are_crowds(tmp_path):
    city = tmp_path / "leftImg8bit" / "train" / "ulm"
    paint_scenes(city, 2)
    for number in (1, 2):
        (city / f"{number}.png").rename(city / f"ulm_{number}_leftImg8bit.png")
    objects = [
        shape("road", square(0, 0, 150)),
        shape("rider", square(20, 20, 5)),
        shape("car", square(10, 10, 60)),
        shape("license plate", square(15, 50, 10)),
        shape("pole", [35, 0, 45, 0, 45, 100, 35, 100]),
        shape("persongroup", square(100, 10, 30)),
        shape("bus", square(0, 0, 100), deleted=1),
    ]
    files = {
        f"train/ulm/ulm_{number}_gtFine_polygons.json": {
            "imgWidth": WIDTH,
            "imgHeight": HEIGHT,
            "objects": own,
        }
        for number, own in ((1, objects), (2, objects[:1]))
    }
    location = Location.of(tmp_path / "leftImg8bit")
    account = "\n".join(import_file(location, write_files(tmp_path / "gtFine", files)))
    assert "not count as objects (4): road, license plate, pole" in account
    assert "cover completely (1)" in account
    with Project(location) as project:
        found = {
            classes_of(project)[one.class_id].name: (
                len(one.outline),
                to_shape(one.outline).area,
                one.crowd,
            )
            for one in annotations_on(project, "train/ulm/ulm_1_leftImg8bit.png").values()
        }
        assert found == {"car": (2, 3000, False), "person": (1, 900, True)}
        assert statuses(project) == ["finished", "finished"]
