import json
import unicodedata

import numpy as np
import pytest
from pycocotools import mask as coco_mask

from polarnext.errors import UserError
from polarnext.geometry.masks import to_mask, to_rle
from polarnext.reporting import Notes
from polarnext_app.workflows.labels import export_file, import_file
from polarnext_datasets.exchange.matching import match_images
from polarnext_datasets.formats.labels import LabelledImage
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
    mask_iou,
    masks_by_id,
    needs_shared,
    ring_shape,
    set_status,
    square,
    statuses,
    write_json,
)


@pytest.fixture
def take(location, tmp_path):
    return lambda document, finished=None: " ".join(
        import_file(location, write_json(tmp_path / "in.json", document), finished)
    )


@pytest.fixture
def give(location, tmp_path):
    def export():
        account = export_file(location, tmp_path / "out.json")
        return json.loads((tmp_path / "out.json").read_text()), " ".join(account)

    return export


@needs_shared
@pytest.mark.parametrize("name", ["coco", "nuclei"])
def test_real_labels_keep_every_id_and_mask(tmp_path, name):
    source, out = SHARED / "data" / name / "val.json", tmp_path / "out.json"
    location = Location.of(source.parent / "images", tmp_path / "state")
    import_file(location, source, finished=True)
    export_file(location, out)
    before, after = masks_by_id(source), masks_by_id(out)
    assert before.keys() == after.keys()
    assert min(mask_iou(before[key], after[key]) for key in before) == 1

    original, exported = json.loads(source.read_text()), json.loads(out.read_text())
    for document in (original, exported):
        for annotation in document["annotations"]:
            del annotation["area"], annotation["bbox"]
        for image in document["images"]:
            image.pop("polarnext_finished", None)
        for table in ("images", "annotations", "categories"):
            document[table].sort(key=lambda entry: entry["id"])
    assert exported == original


def test_parts_holes_and_both_rle_forms_survive(scenes, take, give, tmp_path):
    mask = to_mask(ring_shape(), WIDTH, HEIGHT)
    changes = np.flatnonzero(np.diff(mask.T.ravel(), prepend=0, append=2))
    compressed = coco_mask.encode(np.asfortranarray(mask))["counts"].decode()
    forms = [
        {"size": [HEIGHT, WIDTH], "counts": np.diff(changes, prepend=0).tolist()},
        {"size": [HEIGHT, WIDTH], "counts": compressed},
        [square(5, 5, 10), square(50.25, 50, 20)],
    ]
    scenes["annotations"] = [
        {"id": 10**12 + n, "image_id": n + 1, "category_id": 7, "iscrowd": int(n == 0)}
        | {"segmentation": form, "area": 1, "bbox": [0, 0, 1, 1], "attributes": {"n": n}}
        for n, form in enumerate(forms)
    ]
    take(scenes)
    exported, account = give()
    boxes = [[10, 10, 120, 60], [10, 10, 120, 60], [5, 5, 65.25, 65]]
    assert exported["annotations"] == [
        annotation | {"area": area, "bbox": box}
        for annotation, area, box in zip(
            scenes["annotations"], (4100, 4100, 500), boxes, strict=True
        )
    ]
    assert "left out 1 image that is not finished" in account


def test_an_edited_mask_leaves_as_polygons_with_its_hole_and_id(
    scenes, take, give, project, tmp_path
):
    rle = to_rle(ring_shape(), WIDTH, HEIGHT)
    scenes["annotations"][0]["segmentation"] = rle | {"counts": rle["counts"].decode()}
    take(scenes)
    key = next(iter(annotations_on(project, "1.png")))
    edit(project, "1.png", key, outline=ring_shape()[:1])
    exported, account = give()
    assert (exported["annotations"][0]["iscrowd"], exported["annotations"][0]["area"]) == (0, 3200)
    assert coco_mask.area(masks_by_id(tmp_path / "out.json")[1]) == 3200
    assert "holes" in account


def test_our_own_export_reimports_with_its_empty_images_and_holes(project, give, tmp_path, folder):
    draw(project, "1.png", ring_shape())
    draw(project, "3.png", ring_shape())
    set_status(project, "1.png")
    set_status(project, "2.png")
    exported, _ = give()
    assert [image["id"] for image in exported["images"]] == [1, 2]
    assert exported["categories"] == [{"id": 1, "name": "thing"}]
    other = Location.of(folder, tmp_path / "other")
    import_file(other, tmp_path / "out.json")
    with Project(other) as copy:
        assert statuses(copy) == ["finished", "finished", "new", "new"]
        (annotation,) = annotations_on(copy, "1.png").values()
        assert [len(part) for part in annotation.outline] == [2, 1]


@pytest.mark.parametrize(
    ("flag", "expected"),
    [
        (None, ["finished", "started", "new", "new"]),
        (True, ["finished"] * 4),
        (False, ["started", "started", "new", "new"]),
    ],
)
def test_which_imported_images_are_finished(scenes, take, project, flag, expected):
    annotations = scenes["annotations"] = scenes["annotations"][:5]
    annotations[2]["segmentation"] = []
    annotations[4]["score"] = 0.8
    assert "no outline (1): id 3" in take(scenes, flag)
    assert statuses(project) == expected
    assert annotations_on(project, "3.png") == {}
    assert len(proposals_of(project, image_named(project, "3.png").id)) == 1


def test_a_second_import_adds_nothing_and_spares_edits(scenes, take, give, project):
    take(scenes)
    moved, deleted = annotations_on(project, "1.png")
    edit(project, "1.png", moved, outline=[[square(1, 1, 9)]])
    edit(project, "1.png", deleted)
    draw(project, "2.png", [[square(100, 1, 9)]])
    before, _ = give()
    assert "Imported 0 annotations" in take(scenes)
    assert "Imported 0 annotations" in take(before)
    assert give()[0] == before


def test_new_ids_never_collide_or_change(scenes, take, give, project):
    draw(project, "4.png", [[square(1, 1, 9)]], "drawn")
    set_status(project, "4.png")
    first, _ = give()
    assert "clashes" in take(scenes)
    exported, _ = give()
    for table in ("images", "annotations", "categories"):
        assert len({entry["id"] for entry in exported[table]}) == len(exported[table])
        assert first[table][0] in exported[table]
    assert len(exported["annotations"]) == 9


def test_a_size_that_disagrees_is_never_accepted(scenes, take, project):
    scenes["images"][0] |= {"width": HEIGHT, "height": WIDTH}
    assert "1.png (labelled at 160x192, but 192x160 upright)" in take(scenes)
    assert annotations_on(project, "1.png") == {}


@pytest.mark.parametrize(
    "segmentation",
    [
        [[1, 2, 3]],
        [[0, 0, 5, 5, 9, 9]],
        [[0, 0, 5, "x", 9, 1]],
        [[0, 0, float("nan"), 5, 9, 1]],
        [[0, 0, 1e300, 5, 9, 1]],
        {"size": [HEIGHT, WIDTH], "counts": [5, 5]},
        {"size": [HEIGHT, WIDTH], "counts": "\x00oooooooooooooooooo"},
        {"size": [2, 2], "counts": [1, 3]},
        "text",
    ],
)
def test_one_bad_shape_is_named_and_does_not_stop_the_rest(scenes, take, project, segmentation):
    scenes["annotations"][0]["segmentation"] = segmentation
    account = take(scenes)
    assert "Imported 7 annotations" in account
    assert "(1): id 1." in account
    assert statuses(project)[0] == "started"


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"\xff\xd8\xff",
        b'{"images": [',
        b"[]",
        b"[" * 100_000,
        b'{"images": [{"id": 1}]}',
        b'{"images": [{"id": 1, "file_name": "1.png"}, {"id": 1, "file_name": "2.png"}]}',
    ],
    ids=lambda content: repr(content[:20]),
)
def test_a_bad_file_is_named_and_changes_nothing(location, tmp_path, content):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(UserError, match=r"bad\.json"):
        import_file(location, tmp_path / "bad.json")
    assert not location.state.exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows_read_the_same(scenes, location, tmp_path, encoding):
    (tmp_path / "in.json").write_text(json.dumps(scenes, indent=1), encoding, newline="\r\n")
    assert "Imported 8 annotations" in import_file(location, tmp_path / "in.json")[0]


def test_ids_and_names_spelt_another_way_read_the_same(scenes, take, give):
    scenes["categories"][0]["name"] = unicodedata.normalize("NFD", "café")
    scenes["images"][0]["id"], scenes["images"][1]["id"] = "1", 2.0
    take(scenes)
    exported, _ = give()
    assert [image["id"] for image in exported["images"]] == [1, 2, 3, 4]
    assert exported["categories"][0]["name"] == "café"


def test_an_export_never_lands_on_an_image(scenes, take, location, folder):
    take(scenes)
    before = (folder / "1.png").read_bytes()
    with pytest.raises(UserError, match=r"1\.png"):
        export_file(location, folder / "1.png")
    assert (folder / "1.png").read_bytes() == before


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("C:\\data\\val\\1.JPG", "val/1.jpg"),
        ("train/1.jpg", None),
        ("2.jpg", None),
        ("b/2.jpg", "b/2.jpg"),
        ("caf%C3%A9%201.png", "café 1.png"),
        (unicodedata.normalize("NFD", "café 1.png"), "café 1.png"),
        (" café\xa01.png ", "café 1.png"),
        ("../../outside\x1b[2J\n.png", None),
    ],
)
def test_image_names_match_only_when_certain(name, expected):
    paths, notes = ["val/1.jpg", "a/2.jpg", "b/2.jpg", "café 1.png"], Notes()
    matched = match_images([LabelledImage(1, name, None)], paths, notes)
    assert list(matched) == ([expected] if expected else [])
    assert [line.isprintable() for line in notes.lines()] == ([] if expected else [True])
