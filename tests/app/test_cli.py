import json
import socket
import subprocess
import sys

import pytest

from polarnext_app.cli import main
from polarnext_app.workflows.adopting import adopt_checkpoint
from polarnext_app.workflows.demo import demo_project
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.images import count_by_status
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.project import Project
from polarnext_datasets.store.proposals import open_proposals
from support import image_named, write_json


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    """Returns what was printed on success, or else the exit's message."""

    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["polarnext", *map(str, arguments)])
        with pytest.raises(SystemExit) as end:
            main()
        return end.value.code or capsys.readouterr().out

    return run


def test_import_train_prelabel_and_export(run, scenes, folder, location, tmp_path):
    pixels = {path: path.read_bytes() for path in folder.iterdir()}
    scenes["annotations"] = scenes["annotations"][:6]
    assert "marked 3 as finished" in run("import", folder, write_json(tmp_path / "in.json", scenes))
    assert "Trained quick on 3 images" in run("train", folder, "--epochs", 2)
    assert "proposals for 1 image." in run("prelabel", folder)
    assert "proposals for 0 images." in run("prelabel", folder)
    assert "6 annotations on 3 finished images" in run("export", folder, "out.json")
    with Project(location) as project:
        assert [category.id for category in current_model(project).card.classes] == [3, 7]
    assert pixels == {path: path.read_bytes() for path in pixels}


def test_a_checkpoint_predicts_on_unseen_images(run, trained, scenes, folder, tmp_path):
    model = trained / "model.safetensors"
    (folder / "broken.jpg").write_text("not an image")
    assert "broken.jpg" in run("predict", model, folder, "--out", "out.json")
    results = json.loads((tmp_path / "out.json").read_text())
    assert [image["file_name"] for image in results["images"]] == [f"{n}.png" for n in (1, 2, 3, 4)]
    assert sorted(found["category_id"] for found in results["annotations"]) == [3] * 4 + [7] * 4
    # The same classes under other ids.
    for entry, key in [(c, "id") for c in scenes["categories"]] + [
        (a, "category_id") for a in scenes["annotations"]
    ]:
        entry[key] = 10 - entry[key]
    labels = write_json(tmp_path / "labels.json", scenes)
    assert "AP50 100.0" in run("evaluate", model, labels, "--images", folder)


def test_a_loaded_checkpoint_proposes_with_the_projects_classes(run, trained, project, folder):
    adopt_checkpoint(project.location, trained / "model.safetensors", "tester")
    run("prelabel", folder)
    proposals = open_proposals(project, image_named(project, "1.png").id, 0.3).values()
    assert sorted(classes_of(project)[found.class_id].name for found in proposals) == [
        "box",
        "disc",
    ]


@pytest.mark.parametrize(
    ("command", "named"),
    [
        ("annotate nowhere", "nowhere"),
        ("annotate images --login", "add-person"),
        ("remove-person images nobody", "no project yet"),
        ("import images absent.json", "absent.json"),
        ("import images images/1.png", "1.png"),
        ("export images out.json", "no project yet"),
        ("prelabel images", "no project yet"),
        ("train images", "no project yet"),
        ("train labels.json", "--images"),
        ("train labels.json --images nowhere --out m", "nowhere"),
        ("train labels.json --images images --out no/m", "no/m"),
        ("train labels.json --images images --out labels.json", "labels.json"),
        ("train labels.json --images images --out m --recipe slow", "slow"),
        ("train labels.json --images images --out m --minutes nan", "Minutes"),
        ("train labels.json --images images --out m --minutes 1 --epochs 1", "not both"),
        ("train labels.json --images images --out m --minutes soon", "--minutes"),
        ("train labels.json --images images --out m --recipe own.toml", "own.toml"),
        ("train labels.json --images images --out m --start-from absent", "absent"),
        ("train labels.json --images images --out m --teacher absent", "no teacher"),
        ("convert absent.pth out.onnx", ".safetensors"),
        ("convert absent out.onnx --size 100 100", "multiples of 32"),
        ("convert images out.onnx", "no project yet"),
        ("inspect images/1.png", "1.png"),
        ("predict labels.json images --out out.json", "labels.json"),
        ("evaluate absent labels.json --images images", "absent"),
        ("export images out.json --format voc", "voc"),
        ("import images images", "photos"),
        ("pixels images --layers 0", "layers"),
        ("pixels images --levels 9,1", "below white"),
        ("restore images", "no project yet"),
    ],
)
def test_a_mistake_gets_one_sentence_and_changes_nothing(run, scenes, tmp_path, command, named):
    write_json(tmp_path / "labels.json", scenes)
    before = set(tmp_path.rglob("*"))
    message = run(*command.split())
    assert named in message
    assert "\n" not in message
    assert set(tmp_path.rglob("*")) == before


def test_a_data_set_leaves_and_starts_another_project(run, scenes, folder, tmp_path):
    run("import", folder, write_json(tmp_path / "in.json", scenes))
    options = ("--format", "yolo", "--with-images", "--split", 0.25)
    assert "(1 for validation)" in run("export", folder, "set.zip", *options)
    (tmp_path / "other").mkdir()
    assert "8 annotations for 4 images" in run("import", "other", "set.zip", "--copy-images")


def test_one_pixel_setting_changes_without_the_other(run, scenes, folder):
    run("pixels", folder, "--layers", "3,1", "--levels", "0,4095")
    assert "from 0 to 4095. Pages or channels of TIFFs: 2." in run("pixels", folder, "--layers", 2)
    assert "itself. Pages or channels of TIFFs: 2." in run("pixels", folder, "--levels", "auto")


def test_a_port_in_use_is_named(run, location):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}" in run("annotate", location.images, "--port", port, "--no-browser")
    assert not location.state.exists()


def test_light_commands_and_the_server_load_no_framework():
    script = (
        "import sys, polarnext_app.cli, polarnext_app.server.launching\n"
        "print({'torch', 'gradio', 'fiftyone'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


def test_the_demo_has_finished_images_and_more_to_do(monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_data_path", lambda _: tmp_path)
    with Project(demo_project()) as project:
        counts = count_by_status(project)
        assert (counts["finished"], counts["new"], len(classes_of(project))) == (6, 18, 3)
