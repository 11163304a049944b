import os
import shutil
import socket
import subprocess
import sys

import numpy as np
import pytest
from PIL import ExifTags, Image

from polarnext.geometry.outlines import to_shape
from polarnext.geometry.rays import ray_directions
from polarnext.records import Attribute, Proposal, new_id
from polarnext.reporting import Notes
from polarnext_app.workflows.sync import sync
from polarnext_datasets.review.conflicts import conflicts_of
from polarnext_datasets.review.documents import Documents
from polarnext_datasets.review.pull import pull
from polarnext_datasets.review.push import push
from polarnext_datasets.store.annotations import rejections_of
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.edit_log import latest_revision
from polarnext_datasets.store.operations import ClassChange
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.proposals import add_proposal
from reviewing import Review, points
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


@pytest.fixture
def review(project, fiftyone):
    """A finished image with two annotations, already pushed."""
    review = Review(project, fiftyone)
    review.plain, review.ring = draw(project, "1.png", PLAIN), draw(project, "1.png", ring_shape())
    set_status(project, "1.png")
    review.sync()
    yield review
    review.dataset.delete()


def conflicts(review, name="1.png"):
    found = conflicts_of(review.project, image_named(review.project, name).id).values()
    return [(conflict.ours, conflict.theirs) for conflict in found]


def state(review, name="1.png"):
    image = image_named(review.project, name)
    return image.status, image.comment


def test_a_push_makes_a_valid_persistent_dataset_and_a_second_changes_nothing(review):
    assert review.dataset.persistent
    assert review.dataset.count_values("status") == {"finished": 1, "new": 3}
    assert review.dataset.active_label_schemas == ["annotations", "proposals", "comment"]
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


def test_vertices_that_did_not_move_keep_every_digit(review):
    shape = [list(point) for point in review.labels()[review.plain].points[0]]
    shape[2] = [150 / WIDTH, 150 / HEIGHT]
    review.change(review.plain, points=[shape])
    review.sync()
    ring = PLAIN[0][0]
    assert review.ours[review.plain].outline == [[[*ring[:4], 150, 150, *ring[6:]]]]


def test_attributes_and_crowds_go_both_ways_and_merge_one_by_one(review):
    ((class_id, before),) = classes_of(review.project).items()
    declared = [
        Attribute(name="ripe", kind="checkbox"),
        Attribute(name="size", kind="choice", choices=["small", "large"]),
        Attribute(name="$a.b", kind="text"),
    ]
    after = before.model_copy(update={"attributes": declared})
    apply(review.project, ClassChange(id=class_id, before=before, after=after))
    values = {"ripe": False, "size": "small", "$a.b": "x", "label": "<b>", "note": "old"}
    edit(review.project, "1.png", review.plain, attributes=values)
    review.sync()
    label = review.labels()[review.plain]
    assert (label.ripe, label.size, label.label) == (False, "small", "thing")
    offered = review.dataset.label_schemas["annotations"]["attributes"]
    assert [control["component"] for control in offered] == [*["checkbox"] * 2, "dropdown", "text"]

    review.change(review.plain, ripe=True, note=None, iscrowd=True, seen="twice")
    edit(review.project, "1.png", review.plain, attributes=values | {"size": "large"})
    review.sync()
    merged = {"ripe": True, "size": "large", "$a.b": "x", "label": "<b>", "seen": "twice"}
    assert (review.ours[review.plain].attributes, review.ours[review.plain].crowd) == (merged, True)
    assert (review.labels()[review.plain].size, conflicts(review)) == ("large", [])

    review.change(review.plain, size="small")
    edit(review.project, "1.png", review.plain, attributes={"size": "huge"})
    review.sync()
    assert [found.attributes.get("size") for found in review.ours.values()][::2] == [
        "huge",
        "small",
    ]
    assert not review.labels()[review.plain].has_field("ripe")


def test_an_attribute_that_changes_its_kind_keeps_its_values(review):
    for key, kind, value in ((review.ring, "checkbox", True), (review.plain, "text", "no")):
        ((class_id, before),) = classes_of(review.project).items()
        after = before.model_copy(update={"attributes": [Attribute(name="ripe", kind=kind)]})
        apply(review.project, ClassChange(id=class_id, before=before, after=after))
        edit(review.project, "1.png", key, attributes={"ripe": value})
        review.sync()
    sample = review.sample()
    # The App validates and writes the whole sample.
    sample.annotations = sample.annotations.from_dict(sample.annotations.to_dict())
    sample.save()
    assert "Took 0 changes" in review.sync()
    assert [label.ripe for label in review.labels().values()] == ["no", True]
    assert review.dataset.label_schemas["annotations"]["attributes"][-1]["component"] == "text"


def test_an_image_with_too_many_vertices_for_fiftyone_holds_up_no_other(review):
    ring = (ray_directions(600_000) * 70 + 75).ravel().tolist()
    draw(review.project, "2.png", [[ring]])
    set_status(review.project, "2.png")
    draw(review.project, "3.png", MOVED)
    assert "16 MB (1): 2.png" in review.sync()
    assert len(review.labels(name="3.png")) == 1


def test_a_reviewers_own_evaluation_is_no_edit(review):
    review.dataset.clone_sample_field("annotations", "guesses")
    review.change(review.ring, "guesses")
    review.dataset.evaluate_detections("guesses", "annotations", eval_key="mine")
    assert "Took 0 changes" in review.sync()
    assert [label.mine for label in review.labels().values()] == ["tp", "fn"]


def test_tags_send_an_image_back_and_approve_it(review):
    review.tag("blurry")
    review.tag("rework", comment="<i>The ring</i> is too wide")
    review.sync()
    assert state(review) == ("rework", "<i>The ring</i> is too wide")
    assert "Took 0 changes from FiftyOne, and sent 0 images" in review.sync()

    set_status(review.project, "1.png")
    review.sync()
    assert (review.sample().tags, review.sample().comment) == (["blurry"], None)
    review.change(review.plain, label="other")
    review.tag("approved")
    review.sync()
    assert (state(review)[0], review.sample().tags) == ("approved", ["blurry", "approved"])

    edit(review.project, "1.png", review.plain, outline=MOVED)
    review.sync()
    assert (state(review)[0], review.sample().tags) == ("finished", ["blurry"])


def test_only_what_the_reviewer_saw_finished_is_approved(review):
    review.tag("approved")
    review.tag("approved", "2.png")
    edit(review.project, "1.png", review.plain, outline=MOVED)
    account = review.sync()
    assert "has not seen (1): 1.png" in account
    assert "nobody has finished (1): 2.png" in account
    assert (state(review)[0], state(review, "2.png")[0]) == ("finished", "new")
    assert review.dataset.count_sample_tags() == {}


def test_a_comment_waits_for_its_tag(review):
    review.tag("other", comment="Look again")
    review.sync()
    assert state(review)[0] == "finished"
    review.tag("rework")
    review.sync()
    assert state(review) == ("rework", "Look again")


def test_an_edit_made_during_a_sync_is_not_overwritten(review):
    edit(review.project, "1.png", review.plain, outline=MOVED)
    samples, _ = pull(review.project, Documents(review.dataset), Notes())
    review.change(review.plain, label="other")
    assert push(review.project, review.dataset, samples, Notes()) == 0
    review.sync()
    assert (review.name_of(review.plain), review.ours[review.plain].outline) == ("other", MOVED)


def test_a_database_that_lost_its_last_write_deletes_nothing_here(review):
    stored = review.dataset._sample_collection
    earlier = stored.find_one({"path": "1.png"})
    added = draw(review.project, "1.png", MOVED)
    review.sync()
    stored.replace_one({"_id": earlier["_id"]}, earlier)
    assert "Took 0 changes" in review.sync()
    assert review.ours.keys() == review.labels().keys() == {review.plain, review.ring, added}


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
    assert conflicts(review) == [(review.plain, list(review.ours)[-1])]
    assert "Took 0 changes" in review.sync()


def test_an_edit_beats_a_deletion_on_either_side(review):
    review.change(review.plain)
    edit(review.project, "1.png", review.plain, outline=MOVED)
    review.change(review.ring, label="other")
    edit(review.project, "1.png", review.ring)
    review.sync()
    assert review.ours.keys() == review.labels().keys() == {review.plain, review.ring}
    assert conflicts(review) == [(review.plain, None), (None, review.ring)]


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


def test_a_proposal_moved_to_the_annotations_is_accepted(review):
    image_id, key = image_named(review.project, "2.png").id, new_id()
    proposal = Proposal(class_id=review.ours[review.plain].class_id, score=0.7, outline=MOVED)
    add_proposal(review.project, key, image_id, proposal, None)
    review.sync()
    sample = review.sample("2.png")
    sample.annotations.polylines, sample.proposals.polylines = list(sample.proposals.polylines), []
    sample.save()
    review.sync()
    assert list(annotations_on(review.project, "2.png")) == [key]
    assert not rejections_of(review.project, image_id)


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
