import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image

from polarnext.geometry.outlines import to_shape
from polarnext.records import Proposal, new_id
from polarnext_app.workflows.sync import sync
from polarnext_datasets.store.annotations import rejections_of
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.edit_log import latest_revision
from polarnext_datasets.store.operations import ClassChange
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.proposals import add_proposal
from support import (
    HEIGHT,
    WIDTH,
    annotations_on,
    apply,
    draw,
    edit,
    image_named,
    ring_shape,
    set_status,
    square,
)

PLAIN, MOVED = [[square(100.12345, 100, 40)]], [[square(90, 90, 40)]]


class Review:
    """A finished image with two annotations, already pushed."""

    def __init__(self, project, fo):
        self.project, self.fo = project, fo
        self.plain, self.ring = draw(project, "1.png", PLAIN), draw(project, "1.png", ring_shape())
        set_status(project, "1.png")
        self.sync()

    def sync(self):
        return " ".join(sync(self.project.location))

    @property
    def dataset(self):
        return self.fo.load_dataset(self.project.setting("fiftyone")["name"], reload=True)

    def sample(self, name="1.png"):
        sample = self.dataset.one({"image_id": image_named(self.project, name).id})
        sample.reload()
        return sample

    def labels(self, field="annotations", name="1.png"):
        return {label.id: label for label in self.sample(name)[field].polylines}

    def change(self, key, field="annotations", name="1.png", **values):
        """As a reviewer. Without values, deletes the label."""
        sample = self.sample(name)
        for label in sample[field].polylines:
            for attribute, value in values.items() if label.id == key else ():
                label[attribute] = value
        sample[field].polylines = [p for p in sample[field].polylines if values or p.id != key]
        sample.save()

    @property
    def ours(self):
        return annotations_on(self.project, "1.png")

    def name_of(self, key):
        return classes_of(self.project)[self.ours[key].class_id].name


@pytest.fixture
def review(project, fiftyone):
    review = Review(project, fiftyone)
    yield review
    review.dataset.delete()


def points(outline):
    return [(np.reshape(part[0], (-1, 2)) / (WIDTH, HEIGHT)).tolist() for part in outline]


def test_a_push_makes_a_valid_persistent_dataset_and_a_second_changes_nothing(review):
    assert review.dataset.persistent
    assert review.dataset.count_values("status") == {"finished": 1, "new": 3}
    assert review.dataset.active_label_schemas == ["annotations"]
    ring = review.labels()[review.ring]
    ring.validate()
    assert (ring.label, ring.closed, ring.filled) == ("thing", True, True)
    # FiftyOne's own rasteriser includes the pixels on the edge.
    assert ring.to_segmentation(frame_size=(WIDTH, HEIGHT)).mask[[20, 40], [60, 40]].tolist() == [
        255,
        0,
    ]
    before, revision = review.ours, latest_revision(review.project)
    assert "Took 0 changes from FiftyOne, and sent 0 images" in review.sync()
    assert (review.ours, latest_revision(review.project)) == (before, revision)


def test_a_new_label_keeps_exact_coordinates(review):
    review.change(review.plain, label="<other>")
    assert "Took 1 change" in review.sync()
    assert (review.name_of(review.plain), review.ours[review.plain].outline) == ("<other>", PLAIN)


def test_a_moved_vertex_comes_back_with_hole_and_parts(review):
    shapes = [[list(point) for point in shape] for shape in review.labels()[review.ring].points]
    shapes[1][0] = [90 / WIDTH, 20 / HEIGHT]
    review.change(review.ring, points=shapes)
    review.sync()
    outline = review.ours[review.ring].outline
    assert [len(part) for part in outline] == [2, 1]
    assert to_shape(outline).area == 4100 + 150


def test_additions_and_deletions_go_both_ways(review, fiftyone):
    sample = review.sample()
    theirs = fiftyone.Polyline(label="thing", points=points(MOVED), closed=True)
    line = fiftyone.Polyline(label="thing", points=[[(0.1, 0.1), (0.2, 0.2)]])
    sample.annotations.polylines += [theirs, line]
    sample.save()
    review.change(review.plain)
    edit(review.project, "1.png", review.ring)
    ours = draw(review.project, "1.png", [[square(1, 1, 5)]])
    assert "Left in FiftyOne" in review.sync()
    assert review.ours.keys() == {theirs.id, ours}
    assert review.labels().keys() == {theirs.id, ours, line.id}
    assert review.ours[theirs.id].outline == MOVED


def test_a_class_there_and_a_shape_here_merge_and_reviewers_tags_survive(review):
    review.change(review.plain, label="other", tags=["checked"], remark="fine")
    edit(review.project, "1.png", review.plain, outline=MOVED)
    review.sync()
    assert (review.name_of(review.plain), review.ours[review.plain].outline) == ("other", MOVED)
    label = review.labels()[review.plain]
    assert (label.tags, label.remark) == (["checked"], "fine")
    assert np.allclose(label.points, points(MOVED))
    assert image_named(review.project, "1.png").status == "finished"


def test_when_both_sides_reshape_an_object_both_versions_are_kept(review):
    theirs = [[square(80, 80, 70)]]
    review.change(review.plain, points=points(theirs))
    edit(review.project, "1.png", review.plain, outline=MOVED)
    assert "both sides" in review.sync()
    assert [found.outline for found in review.ours.values()] == [MOVED, ring_shape(), theirs]
    assert image_named(review.project, "1.png").status == "rework"
    assert review.labels().keys() == review.ours.keys()
    assert "Took 0 changes" in review.sync()


def test_an_edit_beats_a_deletion_on_either_side(review):
    review.change(review.plain)
    edit(review.project, "1.png", review.plain, outline=MOVED)
    review.change(review.ring, label="other")
    edit(review.project, "1.png", review.ring)
    review.sync()
    assert review.ours.keys() == review.labels().keys() == {review.plain, review.ring}


def test_renaming_a_class_clashes_with_nothing(review):
    ((class_id, before),) = classes_of(review.project).items()
    after = before.model_copy(update={"name": "renamed"})
    apply(review.project, ClassChange(id=class_id, before=before, after=after))
    review.change(review.plain, points=points(MOVED))
    assert "both sides" not in review.sync()
    assert [label.label for label in review.labels().values()] == ["renamed"] * 2


@pytest.mark.parametrize(
    "damage",
    [
        lambda dataset: dataset.delete(),
        lambda dataset: dataset.clear(),
        lambda dataset: dataset.clear_sample_field("annotations"),
        lambda dataset: dataset.delete_sample_field("annotations"),
    ],
    ids=["deleted", "emptied", "field cleared", "field deleted"],
)
def test_a_damaged_dataset_deletes_nothing_here_and_is_refilled(review, damage):
    before = review.ours
    damage(review.dataset)
    review.sync()
    assert review.ours == before
    assert review.labels().keys() == before.keys()


def test_an_edited_proposal_is_accepted_and_a_deleted_one_rejected(review):
    image_id, keys = image_named(review.project, "2.png").id, [new_id() for _ in range(3)]
    for index, key in enumerate(keys):
        outline = [[square(50 * index, 5, 30)]]
        proposal = Proposal(class_id=review.ours[review.plain].class_id, score=0.7, outline=outline)
        add_proposal(review.project, key, image_id, proposal, None)
    review.sync()
    assert [label.confidence for label in review.labels("proposals", "2.png").values()] == [0.7] * 3
    review.change(keys[0], "proposals", "2.png", points=points(MOVED))
    review.change(keys[1], "proposals", "2.png")
    review.sync()
    assert annotations_on(review.project, "2.png")[keys[0]].outline == MOVED
    assert list(rejections_of(review.project, image_id)) == [keys[1]]
    assert list(review.labels("proposals", "2.png")) == [keys[2]]


def test_a_turned_image_is_shown_upright(review, folder):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.new("RGB", (40, 20)).save(folder / "turned.webp", exif=exif)
    review.sync()
    sample = review.sample("turned.webp")
    assert (
        Image.open(sample.filepath).size
        == (sample.metadata.width, sample.metadata.height)
        == (20, 40)
    )


def test_a_copied_project_gets_a_dataset_of_its_own(review, folder, tmp_path, fiftyone):
    copy = Location.of(shutil.copytree(folder, tmp_path / "copy"))
    with Project(copy) as other:
        edit(other, "1.png", review.plain)
        sync(copy)
        fiftyone.delete_dataset(other.setting("fiftyone")["name"])
    review.sync()
    assert review.plain in review.ours


def test_without_a_database_the_message_names_the_setting(project, folder):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"mongodb://127.0.0.1:{silent.getsockname()[1]}/?serverSelectionTimeoutMS=200"
        result = subprocess.run(
            [sys.executable, "-m", "polarnext_app", "sync", folder],
            env=os.environ | {"FIFTYONE_DATABASE_URI": address},
            capture_output=True,
            text=True,
        )
    assert result.returncode == 1
    assert "FIFTYONE_DATABASE_URI" in result.stderr
    assert "Traceback" not in result.stderr
