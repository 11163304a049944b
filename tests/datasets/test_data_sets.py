"""Folders and zips on the way in; images, splits and approvals on the way out."""

import io
import json
import shutil
import zipfile

import numpy as np
import pytest
from PIL import ExifTags, Image
from pycocotools.coco import COCO

from polarnext.errors import ChoiceNeededError, UserError
from polarnext.records import Status
from polarnext.reporting import Notes
from polarnext_app.workflows.labels import export_file, import_file
from polarnext_datasets.exchange.matching import match_images
from polarnext_datasets.formats import sources
from polarnext_datasets.formats.labels import LabelledImage
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.scanning import scan_folder
from support import (
    annotations_on,
    draw,
    labelme_document,
    labelme_shape,
    paint_scenes,
    set_status,
    square,
    statuses,
    write_files,
    write_json,
)

CAT = [labelme_shape("cat", square(5, 5, 20))]


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return path


def test_each_splits_file_labels_the_images_beside_it(folder):
    for part, name in (("train", "cat"), ("valid", "dog")):
        document = paint_scenes(folder / part, 1)
        document["categories"][0]["name"] = name
        write_json(folder / part / "_annotations.coco.json", document)
    assert "4 annotations for 2 images" in import_file(Location.of(folder), folder)[0]
    with Project(Location.of(folder)) as project:
        classes = classes_of(project)
        names = [classes[a.class_id].name for a in annotations_on(project, "valid/1.png").values()]
        assert (names, len(classes)) == (["dog", "box"], 3)


@pytest.mark.parametrize(
    ("label_file", "name", "expected"),
    [
        ("/x/labels/val/1.txt", "1", "images/val/1.jpg"),
        ("/x/test/labels/1.txt", "1", None),
        ("/x/train/labels/2.txt", "2", None),
        ("/x/labels/2.txt", "2", "images/val/2.jpg"),
        ("/x/labels/3.txt", "3", None),
    ],
)
def test_labels_named_after_an_image_match_only_when_certain(label_file, name, expected):
    paths = ["images/train/1.jpg", "images/val/1.jpg", "images/val/2.jpg", "3.jpg", "3.png"]
    image = LabelledImage(None, name, None, label_file=label_file, by_stem=True)
    assert list(match_images([image], paths, notes := Notes())) == ([expected] if expected else [])
    assert ("3.jpg or 3.png" in " ".join(notes.lines())) == (name == "3")


def test_a_folder_of_two_formats_needs_a_choice_and_a_bad_file_is_named(scenes, location, tmp_path):
    files = {"all.json": scenes, "1.json": labelme_document("1.png", CAT), "2.json": "{"}
    folder = write_files(tmp_path / "given", files)
    with pytest.raises(ChoiceNeededError, match="--format labelme or --format coco"):
        import_file(location, folder)
    summary, note = import_file(location, folder, format="labelme")
    assert "1 annotation for 1 image" in summary
    assert "2.json is not valid JSON" in note


def test_a_zips_images_are_copied_on_request_and_never_outside(folder, scenes, tmp_path):
    picture, empty = (folder / "1.png").read_bytes(), tmp_path / "deep" / "project"
    empty.mkdir(parents=True)
    files = {"__MACOSX/._a.json": b"\0"}
    for stem in ("set\\a", "../b", f"{tmp_path}/c", "C:/d"):
        name = f"{stem[-1]}.png"
        files |= {f"{stem}.png": picture, f"{stem}.json": labelme_document(name, CAT)}
    archive, before = zipped(tmp_path / "in.zip", files), set(tmp_path.rglob("*.png"))
    with pytest.raises(UserError, match="--copy-images"):
        import_file(Location.of(empty), archive)
    account = " ".join(import_file(Location.of(empty), archive, copy_images=True))
    assert "1 annotation for 1 image" in account
    assert "not in the folder (3)" in account
    assert "Copied" not in " ".join(import_file(Location.of(empty), archive, copy_images=True))
    assert set(tmp_path.rglob("*.png")) - before == {empty / "set" / "a.png"}


def test_a_copy_replaces_no_image_and_a_failed_import_leaves_none(location, folder, tmp_path):
    picture, before = (folder / "1.png").read_bytes(), set(folder.rglob("*"))
    files = {}
    for stem in ("0/new", "2"):
        document = labelme_document(f"{stem.removeprefix('0/')}.png", CAT)
        files |= {f"{stem}.png": picture, f"{stem}.json": document}
    with pytest.raises(UserError, match=r"Cannot add 2\.png"):
        import_file(location, zipped(tmp_path / "in.zip", files), copy_images=True)
    assert set(folder.rglob("*")) == before


@pytest.mark.parametrize("limit", ["LARGEST_FILE", "LARGEST_ZIP"])
def test_a_zip_beyond_a_limit_is_refused(scenes, location, tmp_path, monkeypatch, limit):
    monkeypatch.setattr(sources, limit, 100)
    with pytest.raises(UserError, match="larger than"):
        import_file(location, zipped(tmp_path / "in.zip", {"in.json": scenes}))


def test_an_import_that_fails_late_changes_nothing(scenes, project, tmp_path):
    project.run(
        "CREATE TRIGGER late BEFORE UPDATE OF coco_id ON annotations "
        "BEGIN SELECT abs(-9223372036854775808); END"
    )
    with pytest.raises(UserError, match="overflow"):
        import_file(project.location, write_json(tmp_path / "in.json", scenes))
    assert (statuses(project), classes_of(project)) == (["new"] * 4, {})


def test_the_split_stays_as_the_project_grows_and_keeps_copies_together(folder, tmp_path):
    def export(name):
        export_file(location, tmp_path / name, split=0.25, images=True)
        parts = [COCO(tmp_path / name / f"{part}.json").imgs.values() for part in ("train", "val")]
        return [{image["file_name"] for image in part} for part in parts]

    document = paint_scenes(folder, 24)
    location, images = Location.of(folder), document["images"]
    import_file(location, write_json(tmp_path / "in.json", document | {"images": images[:12]}))
    train, held = export("first")
    assert (len(train), len(held)) == (9, 3)
    twin, renamed = sorted(held)[:2]
    Image.open(folder / twin).save(folder / "twin.jpg")
    import_file(location, write_json(tmp_path / "in.json", document))
    (folder / renamed).rename(folder / "renamed.png")
    with Project(location) as project:
        scan_folder(project, Notes())
        set_status(project, "twin.jpg")
    more_train, more_held = export("second")
    assert train < more_train
    assert held - {renamed} | {"renamed.png", "twin.jpg"} < more_held
    assert len(more_held) == 6
    assert {file.name for file in (tmp_path / "second/images").iterdir()} == more_train | more_held


def test_frames_that_are_all_alike_are_split_with_a_warning(project, folder, tmp_path):
    for number in range(4):
        coarse = np.tile(np.arange(9, dtype=np.uint8) * 20, (8, 1))
        coarse[number, 0] = 50
        Image.fromarray(coarse.repeat(8, 0).repeat(8, 1)).save(folder / f"frame{number}.png")
        scan_folder(project, Notes())
        set_status(project, f"frame{number}.png")
    summary, warning = export_file(project.location, tmp_path / "out", split=0.25)
    assert "(1 for validation)" in summary
    assert "near-duplicates" in warning


def test_exported_images_are_the_pixels_that_were_labelled(project, folder, tmp_path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (40, 20)).save(folder / "phone.jpg", exif=exif)
    Image.fromarray(np.arange(4096, dtype=np.uint16).reshape(64, 64)).save(folder / "deep.tif")
    scan_folder(project, Notes())
    for path in ("1.png", "phone.jpg", "deep.tif"):
        set_status(project, path)
    export_file(project.location, tmp_path / "out.zip", format="yolo", images=True)
    with zipfile.ZipFile(tmp_path / "out.zip") as archive:
        assert archive.read("images/train/1.png") == (folder / "1.png").read_bytes()
        phone = Image.open(io.BytesIO(archive.read("images/train/phone.jpg")))
        deep = Image.open(io.BytesIO(archive.read("images/train/deep.tif")))
    assert (phone.size, dict(phone.getexif())) == ((20, 40), {})
    assert (deep.mode, deep.getextrema()[0]) == ("RGB", (0, 255))


def test_an_export_can_be_limited_to_approved_images(project, tmp_path):
    draw(project, "1.png", [[square(1, 1, 9)]])
    set_status(project, "1.png")
    with pytest.raises(UserError, match="no approved image"):
        export_file(project.location, tmp_path / "out.json", approved_only=True)
    set_status(project, "2.png", Status.APPROVED)
    export_file(project.location, tmp_path / "out.json", approved_only=True)
    assert [image["file_name"] for image in COCO(tmp_path / "out.json").imgs.values()] == ["2.png"]


@pytest.mark.parametrize(
    ("out", "options", "named"),
    [
        ("images", {"format": "labelme"}, "no empty folder"),
        ("images/set", {"images": True}, "would join the project"),
        ("out.json", {"split": 0.2}, "several files"),
        ("out", {"split": 20}, "split"),
        ("out", {"split": 0.5}, "too alike"),
        ("out", {"format": "yolo"}, r"1\.bmp and 1\.png"),
    ],
)
def test_an_export_that_cannot_be_right_leaves_nothing(project, tmp_path, out, options, named):
    shutil.copy(tmp_path / "images/1.png", tmp_path / "images/1.bmp")
    scan_folder(project, Notes())
    set_status(project, "1.png")
    set_status(project, "1.bmp")
    before = {*tmp_path.glob("*"), *tmp_path.glob("images/*")}
    with pytest.raises(UserError, match=named):
        export_file(project.location, tmp_path / out, **options)
    assert {*tmp_path.glob("*"), *tmp_path.glob("images/*")} == before
