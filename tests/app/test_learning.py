import json
import shutil

import numpy as np
import pytest

from polarnext.checkpoints import STARTER, Category, read_card, read_weights
from polarnext.geometry.outlines import to_shape
from polarnext.inference.predictor import Predictor
from polarnext.networks.model import Network
from polarnext.records import Annotation, Region, Status, new_id
from polarnext.reporting import Notes, ignore_progress
from polarnext_app.workflows.adopting import adopt_checkpoint
from polarnext_app.workflows.labels import import_file
from polarnext_app.workflows.prelabel import prelabel
from polarnext_app.workflows.retrain import Run, train_project
from polarnext_app.workflows.succession import consider
from polarnext_datasets.store.classes import ClassFinder, classes_of
from polarnext_datasets.store.coverage import classes_added_later
from polarnext_datasets.store.learning import Learning, minutes_due, note_training, set_learning
from polarnext_datasets.store.models import (
    add_model,
    choose_model,
    current_model,
    new_checkpoint_path,
)
from polarnext_datasets.store.operations import AnnotationChange, RegionChange
from polarnext_datasets.store.proposals import proposals_of
from polarnext_datasets.store.scanning import scan_folder
from polarnext_train.context import EarlierModel
from polarnext_train.warm_start import warm_start
from support import UNPOLISHED, apply, draw, image_named, set_status, square, write_json


def finish_rectangle(project, path, box):
    image_id = image_named(project, path).id
    apply(project, RegionChange(id=new_id(), image_id=image_id, after=Region(box=box)))


def test_training_is_due_after_the_first_image_and_as_labels_grow(project):
    set_learning(project, Learning())
    assert minutes_due(project) is None
    set_status(project, "1.png")
    first = minutes_due(project)
    assert first <= 0.25
    note_training(project)
    assert minutes_due(project) is None
    finish_rectangle(project, "2.png", (0, 0, 50, 50))
    assert minutes_due(project) > first
    set_learning(project, Learning(approved_only=True))
    assert minutes_due(project) is None
    set_learning(project, Learning(automatic=False))
    assert minutes_due(project) is None


def test_a_class_added_late_is_unknown_in_images_finished_before_it(project):
    for path in ("1.png", "2.png", "3.png"):
        draw(project, path, [[square(10, 10, 30)]], "early")
        set_status(project, path)
    draw(project, "2.png", [[square(60, 10, 30)]], "late")
    set_status(project, "4.png")
    set_status(project, "1.png", Status.APPROVED)
    set_status(project, "3.png", Status.STARTED)
    set_status(project, "3.png")
    late = ClassFinder(project).named("late")
    assert {path: keys for path, keys in classes_added_later(project).items() if keys} == {
        "1.png": set(late)
    }


def test_merged_renamed_and_added_classes_keep_what_was_learnt(trained):
    checkpoint = trained / "model.safetensors"
    recipe, before = read_card(checkpoint).recipe, read_weights(checkpoint)
    rows = before["head.classes.weight"]
    for now, categories, expected in (
        ([3, 7], [7, 9, 3], rows[::-1]),
        ([5, 5], [5, 9], [rows.mean(0)]),
    ):
        model = Network(recipe, len(categories))
        warm_start(model, categories, EarlierModel(checkpoint, now))
        after = model.learnt_weights()
        assert np.allclose(np.delete(after["head.classes.weight"], 1, 0), expected)
        assert after["head.classes.bias"][1] < -4
        assert np.array_equal(after["refiner.mask.weight"], before["refiner.mask.weight"])


def test_the_starter_weights_are_small_and_know_no_class():
    assert STARTER.stat().st_size < 10**7
    assert read_card(STARTER).classes == [Category(id=1, name="object")]


def test_a_finished_rectangle_teaches_without_making_the_rest_background(project, scenes):
    """Each image has one of its two objects outlined, and only that half finished."""
    for found in (scenes["annotations"][index] for index in (0, 3, 4, 7)):
        path, ring = f"{found['image_id']}.png", found["segmentation"][0]
        draw(project, path, [[ring]])
        finish_rectangle(project, path, (0, 0, 96, 160) if ring[0] < 96 else (96, 0, 192, 160))
    train_project(project.location, Run(recipe=UNPOLISHED, epochs=60))
    model = current_model(project)
    assert model.card.trained_images == 4
    analysis = Predictor.load(model.checkpoint).analyse(project.location.images / "1.png")
    assert len(analysis.proposals(model.card.score_threshold)) == 2

    views = project.location.state / "cache" / "views"
    cached = set(views.iterdir())
    train_project(project.location, Run(recipe=UNPOLISHED, epochs=1))
    assert set(views.iterdir()) == cached
    weights = [
        read_weights(one.checkpoint)["head.classes.weight"]
        for one in (model, current_model(project))
    ]
    assert 0 < np.abs(weights[0] - weights[1]).max() < 0.01


@pytest.mark.parametrize(("origin", "winner"), [("drawn", "old"), ("accepted", "new")])
def test_a_worse_model_is_kept_out_by_peoples_labels_alone(project, trained, origin, winner):
    """The old model's own answers are no evidence for it."""
    shutil.copytree(trained / "images", project.location.images, dirs_exist_ok=True)
    scan_folder(project, Notes())
    adopt_checkpoint(project.location, trained / "model.safetensors", "tester")
    old = current_model(project)
    for found in json.loads((trained / "labels.json").read_text())["annotations"]:
        image = image_named(project, f"{found['image_id']}.png")
        class_id = old.class_ids[found["category_id"] == 7]
        annotation = Annotation(class_id=class_id, outline=[found["segmentation"]], origin=origin)
        apply(project, AnnotationChange(id=new_id(), image_id=image.id, after=annotation))
        set_status(project, image.path)
    project.run("UPDATE images SET split = 'held_out'")
    copy = shutil.copyfile(old.checkpoint, new_checkpoint_path(project))
    new = add_model(project, copy, old.card, old.class_ids[::-1])
    consider(project, new, ignore_progress)
    assert current_model(project) == {"old": old, "new": new}[winner]


def test_an_earlier_model_proposes_again_once_it_is_restored(project, trained):
    for _ in range(2):
        adopt_checkpoint(project.location, trained / "model.safetensors", "tester")
    prelabel(project.location)
    choose_model(project, 1)
    assert prelabel(project.location) == ["Made proposals for 4 images."]
    assert image_named(project, "1.png").proposed_by == 1


def test_imported_boxes_get_outlines_with_no_model(project, scenes, tmp_path):
    found = scenes["annotations"][0]
    truth = to_shape([found["segmentation"]])
    left, top, right, bottom = truth.bounds
    box = found | {"segmentation": [], "bbox": [left, top, right - left, bottom - top]}
    import_file(
        project.location, write_json(tmp_path / "boxes.json", scenes | {"annotations": [box]})
    )
    prelabel(project.location)
    (proposal,) = proposals_of(project, image_named(project, "1.png").id).values()
    shape = to_shape(proposal.outline)
    assert (shape & truth).area / (shape | truth).area > 0.9
    assert classes_of(project)[proposal.class_id].name == "disc"
