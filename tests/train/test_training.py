import itertools
import json
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from polarnext.checkpoints import read_card, read_weights
from polarnext.errors import UserError
from polarnext.networks.model import Network
from polarnext.recipes import RECIPES
from polarnext.records import Proposal
from polarnext_app.workflows.evaluate import evaluate
from polarnext_app.workflows.predict import predict
from polarnext_app.workflows.retrain import Run, train_from_file
from polarnext_datasets.exchange.splits import choose_splits, fingerprint
from polarnext_datasets.formats.labels import LabelledObject
from polarnext_train import budget, loop
from polarnext_train.data.samples import Sample
from polarnext_train.evaluation.average_precision import average_precision
from polarnext_train.evaluation.thresholds import best_threshold
from polarnext_train.schedule import Schedule
from support import paint_scenes, square, write_json


def test_quick_overfits_and_pycocotools_agrees_on_the_ap(trained, tmp_path):
    model, labels, images = (
        trained / name for name in ("model.safetensors", "labels.json", "images")
    )
    scores, _ = evaluate(model, labels, images)
    assert scores.ap75 > 95

    predict(model, images, tmp_path / "out.json", least_score=0)
    results = json.loads((tmp_path / "out.json").read_text())
    assert [category["id"] for category in results["categories"]] == [3, 7]
    assert all(len(found["rays"]) == 36 for found in results["annotations"])
    judge = COCOeval(COCO(labels), COCO(tmp_path / "out.json"), "segm")
    judge.evaluate()
    judge.accumulate()
    judge.summarize()
    assert scores.ap == pytest.approx(100 * judge.stats[0], abs=0.01)


def test_held_out_images_are_judged_and_what_is_left_out_is_named(tmp_path):
    images, out = tmp_path / "images", tmp_path / "m.safetensors"
    document = paint_scenes(images, 22)
    document["annotations"] = [found for found in document["annotations"] if found["image_id"] != 5]
    (images / "6.png").write_bytes((images / "6.png").read_bytes()[:2000])
    progress = []
    labels = write_json(tmp_path / "labels.json", document)
    account = train_from_file(labels, images, out, Run(epochs=2), progress.append)
    card = read_card(out)
    assert (card.trained_images, card.held_out_images) == (18, 2)
    assert card.held_out_ap is not None
    assert ("polished by SAM" in account[1]) == (card.polish > 0)
    assert "not finished (1): 5.png" in account[2]
    assert "6.png" in account[3]
    assert any(step.seconds_left for step in progress)


def test_few_images_give_no_ap_and_a_seed_repeats_a_run(trained, tmp_path):
    assert read_card(trained / "model.safetensors").held_out_ap is None
    weights = []
    for seed in (1, 1, 2):
        out = tmp_path / "m.safetensors"
        train_from_file(trained / "labels.json", trained / "images", out, Run(epochs=1, seed=seed))
        weights.append(read_weights(out)["head.classes.weight"])
    assert np.allclose(weights[0], weights[1])
    assert not np.allclose(weights[0], weights[2])


def test_training_stops_when_its_minutes_are_up(trained, tmp_path, monkeypatch):
    clock, real_step = SimpleNamespace(now=0), Schedule.step

    def six_second_step(*arguments):
        clock.now += 6
        return real_step(*arguments)

    monkeypatch.setattr(Schedule, "step", six_second_step)
    for module in (loop, budget):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: clock.now))
    out = tmp_path / "m.safetensors"
    account = train_from_file(trained / "labels.json", trained / "images", out, Run(minutes=1))
    assert "10 steps" in account[0]


def test_nothing_to_learn_from_is_refused(tmp_path, folder, scenes):
    for annotation in scenes["annotations"]:
        annotation["iscrowd"] = 1
    with pytest.raises(UserError, match="no object"):
        train_from_file(write_json(tmp_path / "l.json", scenes), folder, tmp_path / "m", Run())
    assert not (tmp_path / "m").exists()


def test_the_papers_rate_warms_up_and_drops_twice():
    recipe = RECIPES["polarnext-r50"]
    schedule = Schedule(Network(recipe, 1, pretrained=False), recipe)
    assert schedule.rate(0) == pytest.approx(0.00025)
    schedule.steps = 500
    rates = [schedule.rate(epoch / 12) for epoch in (0.02, 7.9, 8.1, 11.1)]
    assert rates == pytest.approx([0.0025, 0.0025, 0.00025, 0.000025])


def test_held_out_images_stay_held_out_with_their_near_duplicates(tmp_path):
    paint_scenes(tmp_path, 40)
    prints = {path.name: fingerprint(path) for path in tmp_path.iterdir()}
    assert set(choose_splits(dict(itertools.islice(prints.items(), 10)), {}).values()) == {
        "trained"
    }
    first = choose_splits(dict(itertools.islice(prints.items(), 20)), {})
    held = [name for name, split in first.items() if split == "held_out"]
    assert len(held) == 2
    Image.open(tmp_path / held[0]).resize((300, 250)).save(tmp_path / "copy.jpg")
    second = choose_splits(prints | {"copy.jpg": fingerprint(tmp_path / "copy.jpg")}, first)
    assert first.items() <= second.items()
    assert second["copy.jpg"] == "held_out"


def test_identical_frames_are_all_trained_on():
    assert set(choose_splits({str(n): 0 for n in range(50)}, {}).values()) == {"trained"}


def dense_sample(count):
    objects = [LabelledObject(1, [[square(n % 15 * 12, n // 15 * 12, 10)]]) for n in range(count)]
    return Sample("a", Path("a"), 200, 200, objects)


def test_ap_covers_an_image_with_more_than_a_hundred_objects():
    sample = dense_sample(150)
    proposals = [
        Proposal(class_id="1", score=0.5, outline=found.outline) for found in sample.objects
    ]
    assert average_precision([sample], [proposals]).ap == pytest.approx(100)
    assert average_precision([sample], [[]]).ap == 0


def test_the_threshold_falls_between_right_and_wrong_proposals():
    everything = dense_sample(20)
    proposals = [
        Proposal(class_id="1", score=0.55 if index < 10 else 0.41, outline=found.outline)
        for index, found in enumerate(everything.objects)
    ]
    sample = replace(everything, objects=everything.objects[:10])
    assert 0.41 < best_threshold([sample] * 10, [proposals] * 10, 0.2) < 0.55
    # A few objects are not enough to go all the way from the default.
    assert 0.2 < best_threshold([sample], [proposals], 0.2) < 0.41
