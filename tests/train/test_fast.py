import json
import shutil

from polarnext.checkpoints import read_card
from polarnext.inference.predictor import Predictor
from polarnext.recipes import FAST
from polarnext.reporting import Notes
from polarnext_app.workflows.adopting import adopt_checkpoint
from polarnext_app.workflows.evaluate import evaluate
from polarnext_app.workflows.retrain import Run, train_project
from polarnext_datasets.store.images import count_by_status
from polarnext_datasets.store.scanning import scan_folder
from support import draw, set_status


def test_fast_learns_a_class_that_only_its_teacher_shows_it(project, trained, tmp_path):
    shutil.copytree(trained / "images", project.location.images, dirs_exist_ok=True)
    scan_folder(project, Notes())
    disc = json.loads((trained / "labels.json").read_text())["annotations"][0]
    draw(project, "1.png", [disc["segmentation"]], "disc")
    set_status(project, "1.png")
    adopt_checkpoint(project.location, trained / "model.safetensors", "tester")

    out = tmp_path / "fast.safetensors"
    account = train_project(project.location, Run(recipe=FAST.varied(batch_size=2), epochs=25), out)
    assert "1 image and the teacher's proposals for 5 more" in account[0]
    assert read_card(out).trained_images == count_by_status(project)["finished"] == 1
    assert Predictor.load(out).compiled
    assert evaluate(out, trained / "labels.json", trained / "images")[0].ap50 > 90
