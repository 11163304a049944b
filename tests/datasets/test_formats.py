"""YOLO, labelme, VIA, masks and results lists, in and out."""

import base64
import io
import json
import math

import numpy as np
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image
from pycocotools import mask as coco_mask

from polarnext.errors import ChoiceNeededError, UserError
from polarnext.geometry.masks import to_mask, to_rle, trace_mask
from polarnext.geometry.outlines import bridge, to_shape, unbridge
from polarnext_app.workflows.labels import export_file, import_file
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.proposals import proposals_of
from support import (
    HEIGHT,
    SHARED,
    WIDTH,
    annotations_on,
    draw,
    edit,
    image_named,
    labelme_document,
    labelme_shape,
    needs_shared,
    ring_shape,
    set_status,
    square,
    statuses,
    write_files,
    write_json,
)


@pytest.fixture
def take(project, tmp_path):
    """Imports a folder with these files."""

    def take(files, **options):
        folder = write_files(tmp_path / "given", files)
        return " ".join(import_file(project.location, folder, **options))

    return take


def objects_on(project, path):
    classes = classes_of(project)
    found = annotations_on(project, path).values()
    return [(classes[annotation.class_id].name, annotation.outline) for annotation in found]


def areas_on(project, path):
    return [to_shape(outline).area for _, outline in objects_on(project, path)]


def proposals_on(project, path):
    return list(proposals_of(project, image_named(project, path).id).values())


def png(values, mode=None):
    picture = Image.fromarray(values)
    (picture.convert(mode) if mode else picture).save(content := io.BytesIO(), "png")
    return content.getvalue()


@needs_shared
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("coco_compressed_rle", "50 annotations for 2 images"),
        ("coco_crowd_multipart", "197 annotations for 16 images"),
        ("cvat_coco_polygons", "9 annotations for 3 images"),
        ("datumaro_coco", "2 annotations and 1 proposal for 2 images"),
        ("labelme_json", "14 annotations for 3 images"),
        ("labelme_old", "21 annotations for 2 images"),
        ("labelme_primitives", "3 annotations and 2 proposals for 1 image"),
        ("labelstudio_coco", "18 annotations for 9 images"),
        ("labelstudio_coco_boxes", "0 annotations and 11 proposals for 11 images"),
        ("roboflow_coco", "230 annotations for 4 images"),
        ("via1_json", "24 annotations for 9 images"),
        ("via2_coco_export", "49 annotations for 50 images"),
        ("yolo_seg", "30 annotations for 8 images"),
    ],
)
def test_other_tools_folders_import_once(tmp_path, name, expected):
    location = Location.of(folder := SHARED / "exports" / name, tmp_path)
    assert f"Imported {expected}" in import_file(location, folder)[0]
    assert "Imported 0 annotations for" in import_file(location, folder)[0]


@needs_shared
def test_cvats_brush_masks_import_as_objects_given_their_images(tmp_path):
    source = SHARED / "exports" / "cvat_coco_rle"
    for image in json.loads(next(source.rglob("*.json")).read_text())["images"]:
        Image.new("L", (image["width"], image["height"])).save(tmp_path / image["file_name"])
    assert "75 annotations" in import_file(Location.of(tmp_path), source, crowds="objects")[0]


@pytest.mark.parametrize("kind", ["coco", "yolo", "labelme"])
def test_holes_parts_and_empty_images_survive_each_format(project, folder, tmp_path, kind):
    island = [*ring_shape(), [square(35.5, 35.25, 8)]]
    draw(project, "1.png", island, "no")
    draw(project, "1.png", ring_shape(), "no")
    draw(project, "1.png", [[square(100.37, 100, 9)]], "茶: 007")
    set_status(project, "1.png")
    set_status(project, "2.png")
    account = " ".join(export_file(project.location, tmp_path / "out.zip", format=kind))
    assert "holes" in account
    import_file(other := Location.of(folder, tmp_path / "other"), tmp_path / "out.zip")
    with Project(other) as copy:
        assert statuses(copy) == ["finished", "finished", "new", "new"]
        pairs = zip(objects_on(project, "1.png"), objects_on(copy, "1.png"), strict=True)
        for (name, outline), (its_name, its_outline) in pairs:
            assert name == its_name
            assert to_shape(outline).equals(to_shape(its_outline))
            assert sorted(map(len, outline)) == sorted(map(len, its_outline))
        assert not any(found.crowd for found in annotations_on(copy, "1.png").values())
    assert "Imported 0 annotations" in import_file(project.location, tmp_path / "out.zip")[0]


@given(arrays(np.uint8, (9, 11), elements=st.integers(0, 1), fill=st.nothing()).filter(np.any))
def test_any_mask_survives_as_one_bridged_ring(mask):
    ring = bridge(trace_mask(mask))
    assert (coco_mask.decode(coco_mask.frPyObjects([ring], 9, 11))[..., 0] == mask).all()
    assert (to_mask(unbridge(ring), 11, 9) == mask).all()


def test_yolo_lines_are_polygons_boxes_or_predictions(take, project):
    account = take(
        {
            "data.yaml": "names: [cat, no]",
            "labels/1.txt": "1 0.25 0.5 0.5 0.5 0.5 1\r\n\r\n",
            "labels/2.txt": "0 0.5 0.5 0.25 0.5 0.5\n0 0 0 0.5 0 0.5 0.5 0.75",
            "labels/3.txt": "0 0 0 1 0 1 1\n0 10 10 50 10 50 50\n2 0 0 1 0 1 1\n0 0 0 1 0 1 0,5",
            "labels/4.txt": "0 0 0 1 0 1 1\n0 0 0 1 0 1 1 0\n0 0.5 0.5 0.25 0.5",
        }
    )
    assert objects_on(project, "1.png") == [("no", [[[48, 80, 96, 80, 96, 160]]])]
    box, prediction = proposals_on(project, "2.png")
    assert (box.box_only, box.outline) == (True, [[[72, 40, 120, 40, 120, 120, 72, 120]]])
    assert (prediction.box_only, prediction.score) == (False, 0.75)
    assert [found.box_only for found in proposals_on(project, "4.png")] == [True]
    assert statuses(project) == ["finished", "new", "started", "started"]
    for problem in (
        "size (1): labels/3.txt line 2",
        "names (1)",
        "without a y (1)",
        "decimal comma (1)",
    ):
        assert problem in account


def test_yolo_labels_find_the_class_names_above_them(project, tmp_path):
    files = {"data.yaml": "names:\n  4: cat", "labels/1.txt": "4 0 0 1 0 1 1"}
    import_file(project.location, write_files(tmp_path / "set", files) / "labels")
    assert objects_on(project, "1.png")[0][0] == "cat"


def test_untouched_yolo_labels_leave_as_they_came(take, project, tmp_path):
    line = "1 0.123456 0.5 0.75 0.0078125 0.9 1\n"
    take({"classes.txt": "cat\ndog\n", "1.txt": line})
    export_file(project.location, tmp_path / "out", format="yolo")
    written = (tmp_path / "out/labels/train/1.txt").read_text()
    assert np.float64(written.split()) == pytest.approx(np.float64(line.split()), abs=5e-7)
    assert yaml.safe_load((tmp_path / "out/data.yaml").read_text())["names"] == {0: "cat", 1: "dog"}


def test_yolo_says_what_it_cannot_hold(project, tmp_path):
    edit(project, "1.png", draw(project, "1.png", [[square(1, 1, 9)]]), crowd=True)
    edit(project, "1.png", draw(project, "1.png", [[square(-48, 0, 96)]]), attributes={"a": True})
    set_status(project, "1.png")
    account = " ".join(export_file(project.location, tmp_path / "out", format="yolo"))
    assert all(word in account for word in ("crowds", "image's edge", "attributes"))
    (line,) = (tmp_path / "out/labels/train/1.txt").read_text().splitlines()
    assert set(line.split()[1::2]) == {"0", "0.25"}


def test_labelme_groups_flags_and_primitives(take, project, tmp_path):
    blob = base64.b64encode(png(np.tri(4, dtype=np.uint8))).decode()
    shapes = [
        labelme_shape("cat", square(0, 0, 10), group_id=4, flags={"asleep": True}),
        labelme_shape("dog", square(20, 0, 10), group_id=4, description="brown"),
        labelme_shape("_background_", square(22, 2, 2)),
        labelme_shape("cat", square(40, 0, 10), group_id=4),
        labelme_shape("ball", [50, 50, 80, 90], shape_type="circle"),
        labelme_shape("blob", [100, 120, 103, 123], shape_type="mask", mask=blob),
        labelme_shape("__ignore__", square(0, 100, 5)),
        labelme_shape("box", [90, 90, 80, 70], shape_type="rectangle"),
        labelme_shape("dot", [5, 5], shape_type="point"),
    ]
    account = take({"1.json": labelme_document("..\\photos\\1.PNG", shapes)})
    assert "unknown kind (1): 1.json shape 9" in account
    circle = pytest.approx(math.pi * 50**2, rel=0.005)
    assert areas_on(project, "1.png") == [200, 96, circle, 10, 25]
    assert to_shape(objects_on(project, "1.png")[3][1]).bounds == (100, 120, 104, 124)
    assert [found.crowd for found in annotations_on(project, "1.png").values()][-2:] == [
        False,
        True,
    ]
    assert [found.box_only for found in proposals_on(project, "1.png")] == [True]
    assert statuses(project)[0] == "started"

    set_status(project, "1.png")
    export_file(project.location, tmp_path / "out", format="labelme")
    written = json.loads((tmp_path / "out/1.json").read_text())["shapes"]
    assert shapes[0].items() <= written[0].items()
    assert (written[1]["group_id"], written[2]["description"]) == (4, "brown")


def via_region(attributes, name="polygon", **shape):
    shape = shape or {"all_points_x": [0, 10, 10], "all_points_y": [0, 0, 10]}
    return {"shape_attributes": {"name": name, **shape}, "region_attributes": attributes}


@pytest.mark.parametrize("version", ["1", "2", "2 project"])
def test_via_regions(take, project, version):
    regions = [
        via_region({"Class": {"cat": True}, "note": "small"}),
        via_region({"Class": "egg"}, "ellipse", cx=80, cy=80, rx=40, ry=10, theta=math.pi / 2),
        via_region({}),
    ]
    entry = {
        "filename": "1.png",
        "regions": dict(enumerate(regions)) if version == "1" else regions,
    }
    document = {"1.png-1": entry | {"size": -1}, "2.png9": entry | {"filename": "2.png", "size": 9}}
    account = take(
        {"via.json": {"_via_img_metadata": document} if "project" in version else document}
    )
    cat, egg, unnamed = objects_on(project, "1.png")
    assert (cat, unnamed[0]) == (("cat", [[[0, 0, 10, 0, 10, 10]]]), "object")
    assert to_shape(egg[1]).bounds == pytest.approx((70, 40, 90, 120), abs=0.2)
    assert next(iter(annotations_on(project, "1.png").values())).attributes == {"note": "small"}
    assert "not the one that was labelled (1): 2.png" in account
    assert statuses(project)[:2] == ["finished", "started"]


def test_vias_class_is_asked_for_when_unclear(take, project):
    regions = [via_region({"name": "Tom", "type": "cat"})]
    files = {"via.json": {"a": {"filename": "1.png", "regions": regions}}}
    with pytest.raises(ChoiceNeededError, match="--class-from name or --class-from type"):
        take(files)
    take(files, class_from="type")
    assert objects_on(project, "1.png")[0][0] == "cat"


def test_masks_of_each_kind_trace_to_their_own_pixels(take, project):
    ring = to_mask(ring_shape(), WIDTH, HEIGHT)
    numbers = ring.copy()
    numbers[100:110, 50:70] = 2
    colours = np.array([[0, 0, 0], [0, 0, 200], [0, 200, 0]], np.uint8)
    bordered = np.where(np.arange(WIDTH) == 0, 255, numbers).astype(np.uint8)
    take(
        {
            "1_mask.png": png(numbers.astype(np.uint16) * 300),
            "2_mask.png": png(colours[numbers]),
            "3_mask.png": png(bordered, "P"),
            "4_mask.png": png((numbers > 0).astype(np.uint8) * 255),
        }
    )
    for path in ("1.png", "2.png", "3.png"):
        assert areas_on(project, path) == [4100, 200]
        assert (to_mask(objects_on(project, path)[0][1], WIDTH, HEIGHT) == ring).all()
    assert areas_on(project, "4.png") == [3200, 900, 200]


def test_photos_and_resized_masks_are_not_taken_for_labels(take, folder):
    with pytest.raises(UserError, match="look like photos"):
        take({"1.png": (folder / "1.png").read_bytes()})
    with pytest.raises(UserError, match="labelled at 8x8"):
        take({"1.png": png(np.ones((8, 8), np.uint8))})


def test_a_mask_in_the_project_is_not_its_own_image(location, folder):
    write_files(folder, {"masks/1.png": png(to_mask(ring_shape(), WIDTH, HEIGHT))})
    assert "show as images too" in " ".join(import_file(location, folder))
    with Project(location) as project:
        assert (areas_on(project, "1.png"), areas_on(project, "masks/1.png")) == ([4100], [])


def test_a_results_list_becomes_proposals_under_the_projects_ids(scenes, project, tmp_path):
    scenes["images"][0]["id"], scenes["annotations"] = 50, []
    import_file(project.location, write_json(tmp_path / "in.json", scenes))
    mask = to_rle(ring_shape(), WIDTH, HEIGHT)
    mask["counts"] = mask["counts"].decode()
    results = [
        {"image_id": 50, "category_id": 7, "segmentation": mask, "score": 0.5},
        {"image_id": 2, "category_id": 3, "bbox": [1, 1, 9, 9], "score": 0.25},
    ]
    for count in (" and 2 proposals", ""):
        account = import_file(project.location, write_json(tmp_path / "results.json", results))
        assert f"0 annotations{count} for" in account[0]
    (first,), (second,) = proposals_on(project, "1.png"), proposals_on(project, "2.png")
    assert (classes_of(project)[first.class_id].name, to_shape(first.outline).area) == ("box", 4100)
    assert (second.box_only, second.score) == (True, 0.25)
    assert statuses(project) == ["new"] * 4


@pytest.mark.parametrize("choice", ["objects", "keep"])
@pytest.mark.parametrize("beside_polygons", [False, True])
def test_masks_that_are_all_crowds_need_a_choice(scenes, take, project, choice, beside_polygons):
    mask = {"size": [HEIGHT, WIDTH], "counts": [5, 5, WIDTH * HEIGHT - 10]}
    scenes["annotations"][0] |= {"segmentation": mask, "iscrowd": 1}
    if beside_polygons:
        scenes["annotations"][0]["attributes"] = {"occluded": False}
    else:
        del scenes["annotations"][1:]
    with pytest.raises(ChoiceNeededError, match="--crowds objects or --crowds keep"):
        take({"in.json": scenes})
    assert statuses(project) == ["new"] * 4
    take({"in.json": scenes}, crowds=choice)
    assert next(iter(annotations_on(project, "1.png").values())).crowd == (choice == "keep")
