import shutil
import sqlite3
import subprocess
import sys

import pytest
from PIL import Image

from polarnext.errors import UserError
from polarnext.records import Annotation, Proposal, Rejection, Status, new_id
from polarnext.reporting import Notes
from polarnext_datasets.store import images
from polarnext_datasets.store.classes import class_removal, classes_of
from polarnext_datasets.store.edit_log import ConflictError, apply_operation
from polarnext_datasets.store.history import history
from polarnext_datasets.store.listing import Listing, first_image, list_images, neighbours_of
from polarnext_datasets.store.models import choose_model
from polarnext_datasets.store.operations import (
    AnnotationChange,
    ClassChange,
    Operation,
    RejectionChange,
)
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.proposals import open_proposals, proposals_of, store_proposals
from polarnext_datasets.store.scanning import scan_folder
from support import annotations_on, apply, draw, edit, image_named, set_status, square

SMALL, LARGE = [[square(10, 10, 20)]], [[square(60, 60, 50)]]
BY_NAME = Listing(order="name")


def rescan(project):
    scan_folder(project, notes := Notes())
    return " ".join(notes.lines())


def test_an_edit_is_logged_with_author_and_both_values(project):
    key = draw(project, "1.png", SMALL)
    edit(project, "1.png", key, outline=LARGE)
    first, second = history(project, image_named(project, "1.png").id)
    assert (first.changes[1].before, first.changes[1].after) == (Status.NEW, Status.STARTED)
    assert second.author == "tester"
    assert (second.changes[0].before.outline, second.changes[0].after.outline) == (SMALL, LARGE)


def test_a_retry_applies_once_even_after_later_edits(project):
    key, image_id = draw(project, "1.png", SMALL), image_named(project, "1.png").id
    before = annotations_on(project, "1.png")[key]
    deletion = Operation(
        kind="x", changes=[AnnotationChange(id=key, image_id=image_id, before=before)]
    )
    receipt = apply_operation(project, deletion, "a")
    apply(project, AnnotationChange(id=key, image_id=image_id, after=before))
    assert apply_operation(project, deletion, "a").revision == receipt.revision
    assert annotations_on(project, "1.png") == {key: before}
    assert len(history(project, image_id)) == 3


def test_an_edit_over_unseen_work_is_refused_whole(project):
    key, image_id = draw(project, "1.png", SMALL), image_named(project, "1.png").id
    seen = annotations_on(project, "1.png")[key]
    edit(project, "1.png", key, outline=LARGE)
    addition = AnnotationChange(id=new_id(), image_id=image_id, after=seen)
    with pytest.raises(ConflictError) as refusal:
        apply(project, addition, AnnotationChange(id=key, image_id=image_id, before=seen))
    assert refusal.value.current[1]["outline"] == LARGE
    assert list(annotations_on(project, "1.png")) == [key]
    assert apply(project, addition).stale


def test_no_annotation_is_left_without_its_class(project):
    draw(project, "1.png", SMALL)
    ((class_id, found),) = classes_of(project).items()
    with pytest.raises(UserError, match="still use"):
        apply(project, ClassChange(id=class_id, before=found))
    orphan = Annotation(class_id=new_id(), outline=SMALL, origin="drawn")
    with pytest.raises(UserError, match="does not exist"):
        apply(project, AnnotationChange(id=new_id(), image_id=1, after=orphan))
    assert len(classes_of(project)) == len(annotations_on(project, "1.png")) == 1


def test_editing_withdraws_an_approval(project):
    set_status(project, "1.png", Status.APPROVED)
    draw(project, "1.png", SMALL)
    assert image_named(project, "1.png").status == Status.FINISHED


def test_a_new_model_spares_annotations_and_respects_rejections(project):
    key, image_id = draw(project, "1.png", LARGE), image_named(project, "1.png").id
    before = annotations_on(project, "1.png")
    class_id = before[key].class_id

    def propose(model_id, *outlines):
        project.run("INSERT INTO models VALUES (?, '', '', '')", model_id)
        choose_model(project, model_id)
        found = [Proposal(class_id=class_id, score=0.9, outline=outline) for outline in outlines]
        store_proposals(project, image_id, model_id, found)
        return [proposal.outline for proposal in open_proposals(project, image_id, 0).values()]

    rival, other = [[square(11, 11, 20)]], [[square(130, 10, 30)]]
    assert propose(1, SMALL, rival, [[square(62, 61, 50)]]) == [SMALL, rival]
    rejected = next(iter(proposals_of(project, image_id)))
    apply(project, RejectionChange(id=rejected, image_id=image_id, after=Rejection(outline=SMALL)))
    assert [found.outline for found in open_proposals(project, image_id, 0).values()] == [rival]
    assert propose(2, [[square(12, 9, 21)]], other, LARGE) == [other]
    assert annotations_on(project, "1.png") == before


def test_labels_follow_a_rename_but_not_a_copy(project, folder):
    images.size_of(project, image_named(project, "1.png"))
    key = draw(project, "1.png", SMALL)
    (folder / "sub").mkdir()
    (folder / "1.png").rename(folder / "sub" / "moved.png")
    rescan(project)
    shutil.copy(folder / "sub" / "moved.png", folder / "copy.png")
    rescan(project)
    assert list(annotations_on(project, "sub/moved.png")) == [key]
    assert annotations_on(project, "copy.png") == {}


def test_labels_follow_images_that_were_renumbered(project, folder):
    keys = {}
    for number in (1, 2):
        images.size_of(project, image_named(project, f"{number}.png"))
        keys[number] = draw(project, f"{number}.png", SMALL)
    (folder / "2.png").rename(folder / "5.png")
    (folder / "1.png").rename(folder / "2.png")
    assert rescan(project) == ""
    assert [*annotations_on(project, "2.png"), *annotations_on(project, "5.png")] == [
        *keys.values()
    ]
    (folder / "2.png").replace(folder / "5.png")
    assert "has changed (1): 5.png" in rescan(project)
    assert image_named(project, "2.png").missing


def test_a_missing_image_keeps_its_labels_until_it_returns(project, folder, tmp_path):
    key = draw(project, "1.png", SMALL)
    (folder / "1.png").rename(tmp_path / "away.png")
    assert "missing from the folder (1): 1.png" in rescan(project)
    assert list_images(project, BY_NAME, 0, 10).total == 3
    (tmp_path / "away.png").rename(folder / "1.png")
    rescan(project)
    assert not image_named(project, "1.png").missing
    assert list(annotations_on(project, "1.png")) == [key]


def test_a_replaced_image_stops_counting_as_finished(project, folder):
    for path in ("1.png", "2.png"):
        images.size_of(project, image_named(project, path))
        set_status(project, path)
    Image.new("RGB", (50, 50)).save(folder / "1.png")
    (folder / "2.png").touch()
    assert "has changed (1): 1.png" in rescan(project)
    assert [image.status for image in images.all_images(project)[:2]] == ["rework", "finished"]


def test_images_are_listed_in_natural_order_and_the_queue_goes_around(project, folder):
    shutil.copy(folder / "1.png", folder / "10.png")
    rescan(project)
    assert [image.path for image in list_images(project, BY_NAME, 3, 5).images] == [
        "4.png",
        "10.png",
    ]
    set_status(project, "1.png")
    set_status(project, "2.png", Status.SKIPPED)
    around = neighbours_of(project, BY_NAME, image_named(project, "4.png").id)
    assert around.to_do == [image_named(project, path).id for path in ("10.png", "3.png")]
    assert (around.position, first_image(project, BY_NAME)) == (
        3,
        image_named(project, "3.png").id,
    )


def test_proposals_follow_their_class_into_a_merge_and_go_with_a_deletion(project):
    for name in ("a", "b"):
        draw(project, "1.png", SMALL, name)
    first, second = classes_of(project)
    project.run("INSERT INTO models VALUES (1, '', '', '')")
    choose_model(project, 1)
    store_proposals(project, 2, 1, [Proposal(class_id=first, score=0.9, outline=LARGE)])
    apply(project, *class_removal(project, first, into=second))
    assert [found.class_id for found in proposals_of(project, 2).values()] == [second]
    apply(project, *class_removal(project, second, into=None))
    assert proposals_of(project, 2) == annotations_on(project, "1.png") == {}


def test_the_default_order_is_shuffled_and_stays_as_images_are_added(project, folder):
    def order_after_adding(numbers):
        for number in numbers:
            shutil.copy(folder / "1.png", folder / f"{number}.png")
        rescan(project)
        return [image.id for image in list_images(project, Listing(), 0, 100).images]

    first = order_after_adding(range(5, 30))
    assert first != sorted(first)
    assert [key for key in order_after_adding(range(30, 40)) if key in first] == first


def test_a_moved_project_opens_and_uses_no_write_ahead_log(project, folder, tmp_path):
    key = draw(project, "1.png", SMALL)
    project.close()
    with Project(Location.of(folder.rename(tmp_path / "moved"))) as moved:
        assert list(annotations_on(moved, "1.png")) == [key]
        assert moved.value("PRAGMA journal_mode") == "truncate"


def test_a_newer_or_damaged_project_is_refused_and_left_alone(project):
    path = project.location.database
    project.close()
    with sqlite3.connect(path) as database:
        database.execute("PRAGMA user_version = 99")
    database.close()
    for content, message in ((path.read_bytes(), "newer"), (b"garbage" * 999, "not a database")):
        path.write_bytes(content)
        with pytest.raises(UserError, match=message):
            Project(project.location, create=True)
        assert path.read_bytes() == content


def test_a_crash_in_the_middle_of_a_transaction_leaves_nothing(project, folder):
    script = f"""
import os, pathlib
from polarnext_datasets.store.project import Location, Project
project = Project(Location.of(pathlib.Path({str(folder)!r})))
project.run("PRAGMA cache_size = 1")
with project.transaction():
    project.run("UPDATE images SET status = 'finished', fields = randomblob(200000)")
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script]).returncode == 9
    assert images.count_by_status(project)[Status.NEW] == 4
