import numpy as np
import pytest
from fiftyone import ViewField

from polarnext.errors import UserError
from polarnext.geometry.outlines import to_shape
from polarnext_app.workflows.from_fiftyone import project_from, samples_named
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.project import Location, Project
from reviewing import points
from support import HEIGHT, WIDTH, annotations_on, image_named, square


@pytest.fixture
def dataset(fiftyone, folder, scenes):
    """1.png has three fields of labels, 2.png one polyline, and the others nothing."""
    fo, dataset = fiftyone, fiftyone.Dataset.from_images_dir(str(folder))

    def polyline(name, left, **more):
        return fo.Polyline(label=name, points=points([[square(left, 8, 20)]]), closed=True, **more)

    first, second = dataset.sort_by("filepath").limit(2)
    shapes = [polyline("a", 0, ripe=True), polyline("a", 40, iscrowd=1), polyline("b", 80)]
    first["shapes"] = fo.Polylines(polylines=shapes)
    holed = np.ones((4, 4), bool)
    holed[1:3, 1:3] = False
    box = [10 / WIDTH, 20 / HEIGHT, 40 / WIDTH, 80 / HEIGHT]
    first["masks"] = fo.Detections(
        detections=[fo.Detection(label="a", bounding_box=box, mask=holed)]
    )
    regions = np.zeros((HEIGHT, WIDTH), np.uint8)
    regions[:10, :10] = regions[50:70, 50:70] = 7
    first["regions"] = fo.Segmentation(mask=regions)
    first.save()
    second["shapes"] = fo.Polylines(polylines=[polyline("b", 0)])
    second.save()
    dataset.mask_targets = {"regions": {7: "road"}}
    yield dataset
    dataset.delete()


def taken(folder, name="1.png"):
    """The image's status, and each annotation's class and area."""
    with Project(Location.of(folder)) as project:
        classes, found = classes_of(project), annotations_on(project, name).values()
        objects = [(classes[one.class_id].name, to_shape(one.outline).area) for one in found]
        return image_named(project, name).status, objects


@pytest.mark.parametrize(
    ("field", "objects"),
    [
        ("shapes", [("a", 400), ("a", 400), ("b", 400)]),
        ("masks", [("a", 40 * 80 - 20 * 40)]),
        ("regions", [("road", 100), ("road", 400)]),
    ],
)
def test_polylines_and_masks_become_annotations(dataset, tmp_path, field, objects):
    project_from(dataset, tmp_path / "new", field)
    project_from(dataset, tmp_path / "new", field)
    assert taken(tmp_path / "new") == ("finished", objects)
    assert taken(tmp_path / "new", "4.png") == ("new", [])


def test_images_that_are_in_the_folder_stay_there_with_attributes_and_crowds(dataset, folder):
    project_from(dataset, folder.parent, "shapes")
    with Project(Location.of(folder.parent)) as project:
        found = annotations_on(project, "images/1.png").values()
    assert [(one.attributes, one.crowd) for one in found][:2] == [
        ({"ripe": True}, False),
        ({}, True),
    ]
    assert len(list(folder.parent.rglob("*.png"))) == 4


def test_a_view_that_hides_objects_of_its_own_classes_finishes_nothing(dataset, tmp_path):
    dataset.save_view("one class", dataset.filter_labels("shapes", ViewField("label") == "b"))
    project_from(samples_named(dataset.name, "one class"), tmp_path / "whole", "shapes")
    assert taken(tmp_path / "whole") == ("finished", [("b", 400)])
    patches = dataset.to_patches("shapes").match(ViewField("shapes.ripe").exists())
    assert "view hides objects" in " ".join(project_from(patches, tmp_path / "part"))
    assert taken(tmp_path / "part") == ("started", [("a", 400)])


def test_mistakes_end_in_one_sentence_and_replace_no_image(dataset, tmp_path):
    with pytest.raises(UserError, match="--field: shapes, masks, regions"):
        project_from(dataset, tmp_path / "new")
    with pytest.raises(UserError, match="has no dataset 'absent'"):
        samples_named("absent")
    (tmp_path / "used").mkdir()
    (tmp_path / "used" / "2.png").write_bytes(b"mine")
    with pytest.raises(UserError, match="another image"):
        project_from(dataset, tmp_path / "used", "shapes")
    assert [file.read_bytes() for file in (tmp_path / "used").iterdir()] == [b"mine"]
