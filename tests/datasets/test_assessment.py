import shutil

import numpy as np
import pytest
from PIL import Image

from polarnext.records import Annotation, Proposal, new_id
from polarnext_app.workflows.adopting import adopt_checkpoint
from polarnext_app.workflows.assess import assess
from polarnext_app.workflows.labels import import_file
from polarnext_app.workflows.prelabel import prelabel
from polarnext_datasets.review.assessment.evaluation import Evaluation
from polarnext_datasets.review.assessment.mirrors import mirrors_of
from polarnext_datasets.review.assessment.mistakes import find_suspects
from polarnext_datasets.review.assessment.overlaps import Overlaps
from polarnext_datasets.review.documents import Documents
from polarnext_datasets.review.model import CheckpointModel
from polarnext_datasets.review.names import ClassNames
from polarnext_datasets.store.project import Location, Project
from reviewing import Review
from support import (
    annotations_on,
    draw,
    edit,
    image_named,
    paint_scenes,
    set_status,
    square,
    write_json,
)

RELABELLED, EMPTIED = "3.png", "8.png"


@pytest.fixture(scope="module")
def assessed(fiftyone, trained, tmp_path_factory):
    """Fourteen finished images, with a wrong class and a missing object; and a resized copy."""
    folder = tmp_path_factory.mktemp("assessed")
    document = paint_scenes(folder, 14, seed=2)
    document["annotations"][4]["category_id"] = 7
    del document["annotations"][15]
    Image.open(folder / "5.png").resize((240, 200)).save(folder / "copy.jpg", quality=95)
    location = Location.of(folder)
    import_file(location, write_json(folder / "labels.json", document))
    adopt_checkpoint(location, trained / "model.safetensors", "tester")
    with Project(location) as project:
        review = Review(project, fiftyone)
        review.sync()
        assess(location, minutes=0.1)
        # What a few seconds teach depends on the machine. This model saw none of the images either.
        for checkpoint in (location.state / "cross_check").iterdir():
            shutil.copyfile(trained / "model.safetensors", checkpoint)
            project.run("DELETE FROM findings WHERE network = ?", checkpoint.stem)
        assess(location)
        yield review
        review.dataset.delete()


def paths_in(review, view):
    return review.dataset.load_saved_view(view).values("path")


def test_the_saved_views_show_the_planted_errors(assessed):
    assert set(paths_in(assessed, "Likely mistakes")[:2]) == {RELABELLED, EMPTIED}
    strongest = assessed.dataset.load_saved_view("Likely mistakes").values("suspects.polylines")
    assert {labels[0].label for labels in strongest[:2]} == {"really disc?", "missing box?"}
    assert RELABELLED in paths_in(assessed, "Misses")
    assert {RELABELLED, EMPTIED} <= set(paths_in(assessed, "False positives"))
    assert len(paths_in(assessed, "Uncertain images")) == 14
    assert {"5.png", "copy.jpg"} <= set(paths_in(assessed, "Near-duplicates"))


def test_each_image_is_judged_by_the_model_that_did_not_train_on_it(assessed):
    folds = assessed.project.setting("cross_check")
    for fold, other in zip(folds, folds[::-1], strict=True):
        rows = assessed.project.run("SELECT image_id FROM findings WHERE network = ?", fold["name"])
        assert {row[0] for row in rows} == set(other["image_ids"]) - set(fold["image_ids"]) != set()


def test_embeddings_drive_the_search_and_the_plot(assessed):
    nearest = assessed.dataset.sort_by_similarity(assessed.sample("copy.jpg").id, k=2)
    assert nearest.values("path") == ["copy.jpg", "5.png"]
    assert assessed.dataset.load_brain_results("embeddings").points.shape == (15, 2)


def test_a_second_assessment_follows_the_labels_and_trains_nothing(assessed):
    project = assessed.project
    assert "Took 0 changes from FiftyOne, and sent 0 images" in assessed.sync()
    folds, (first, _) = project.setting("cross_check"), annotations_on(project, "1.png")
    edit(project, "1.png", first)
    set_status(project, "2.png", "rework")
    assessed.sync()
    assess(project.location)
    assert project.setting("cross_check") == folds
    assert "1.png" in paths_in(assessed, "False positives")
    cleared = assessed.sample("2.png")
    assert cleared.model_1 is None
    assert not cleared.annotations.polylines[0].has_field("eval_model_1")
    assert assessed.dataset.list_evaluations() == ["eval_cross_check", "eval_model_1"]


def test_a_model_is_assessed_before_any_image_is_finished(fiftyone, trained, project):
    adopt_checkpoint(project.location, trained / "model.safetensors", "tester")
    prelabel(project.location)
    review = Review(project, fiftyone)
    review.sync()
    assert "1 model evaluated" in assess(project.location)[0]
    assert (len(paths_in(review, "Uncertain images")), paths_in(review, "Misses")) == (4, [])
    review.dataset.delete()


def test_a_checkpoint_works_in_apply_model(fiftyone, trained):
    dataset = fiftyone.Dataset.from_images_dir(str(trained / "images"))
    model = CheckpointModel(trained / "model.safetensors")
    dataset.apply_model(model, "shown", skip_failures=False)
    assert dataset.count_values("shown.polylines.label") == {"disc": 6, "box": 6}
    dataset.apply_model(model, "none", confidence_thresh=1, batch_size=4, skip_failures=False)
    assert dataset.count("none.polylines") == 0
    dataset.delete()


def test_the_evaluation_agrees_with_fiftyones_own(fiftyone, project):
    random, review = np.random.default_rng(0), Review(project, fiftyone)
    corners = random.uniform(0, 120, (25, 2))
    keys = [
        draw(project, "1.png", [[square(*at, 30)]], random.choice(["a", "b"])) for at in corners
    ]
    edit(project, "1.png", keys[0], crowd=True, outline=[[square(0, 0, 70)]])
    set_status(project, "1.png")
    review.sync()
    names, dataset = ClassNames(project), review.dataset
    predictions = {
        new_id(): Proposal(
            class_id=random.choice(list(names)),
            score=random.random(),
            outline=[[square(*(at + random.uniform(0, 9, 2)), 30)]],
        )
        for at in [*corners, *corners[:15]]
    }
    image_id = image_named(project, "1.png").id
    mirror = next(m for m in mirrors_of(project, Documents(dataset)) if m.image.id == image_id)
    evaluation = Evaluation(dataset, "model_1", names)
    evaluation.add(mirror, Overlaps(predictions, review.ours), least_score=0.1)
    evaluation.publish()

    finished = dataset.exists("model_1")
    theirs = finished.evaluate_detections("model_1", "annotations", "theirs", classwise=False)
    assert dataset.load_evaluation_results("eval_model_1").report() == theirs.report()
    for path in ("{}_tp", "{}_fp", "{}_fn", "annotations.polylines.{}", "model_1.polylines.{}_id"):
        assert finished.values(path.format("eval_model_1")) == finished.values(
            path.format("theirs")
        )
    assert min(finished.first()[f"theirs_{outcome}"] for outcome in ("tp", "fp", "fn")) > 3
    dataset.delete()


def test_nothing_is_missing_inside_a_crowd_or_on_an_empty_image():
    class_id = new_id()
    crowd = Annotation(class_id=class_id, outline=[[square(0, 0, 99)]], origin="drawn", crowd=True)
    inside = {"p": Proposal(class_id=new_id(), score=0.9, outline=[[square(5, 5, 9)]])}
    assert find_suspects(Overlaps(inside, {"a": crowd})) == find_suspects(Overlaps({}, {})) == []
    assert [suspect.suggestion.score for suspect in find_suspects(Overlaps(inside, {}))] == [0.9]
