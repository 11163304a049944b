import json
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from polarnext.checkpoints import read_card, read_weights
from polarnext.errors import UserError
from polarnext.recipes import PAPER
from polarnext_app.workflows.adopting import adopt_checkpoint
from polarnext_app.workflows.predict import predict
from polarnext_app.workflows.proposing import LEAST_STORED_SCORE, picture_of, proposer_for
from polarnext_app.workflows.retrain import Run, train_from_file
from polarnext_datasets.store.images import all_images
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.proposals import proposals_of
from polarnext_train import loop
from polarnext_train.schedule import Schedule
from support import ROOT, TINY, write_json
from two_processes import first_gradients

RECIPE = PAPER.varied(**TINY)


class KilledError(Exception):
    pass


def test_a_killed_run_ends_as_an_unbroken_one_whatever_its_workers(
    tmp_path, folder, scenes, monkeypatch
):
    labels, real_step = write_json(tmp_path / "labels.json", scenes), Schedule.step
    whole, broken = tmp_path / "whole.safetensors", tmp_path / "broken.safetensors"
    train_from_file(labels, folder, whole, Run(recipe=RECIPE, epochs=6, workers=1))

    def dying_step(schedule, *arguments):
        if schedule.steps == 7:
            raise KilledError
        real_step(schedule, *arguments)

    run = Run(recipe=RECIPE, epochs=6, log_dir=tmp_path / "log")
    monkeypatch.setattr(loop, "SECONDS_BETWEEN_SAVES", 0)
    with monkeypatch.context() as patches, pytest.raises(KilledError):  # noqa: PT012
        patches.setattr(Schedule, "step", dying_step)
        train_from_file(labels, folder, broken, run)
    state = broken.with_name("broken.safetensors.resume")
    saved = state.read_bytes()
    assert not broken.exists()
    assert "from step 7" in train_from_file(labels, folder, broken, run)[-1]
    assert read_card(broken).trained_images == 4
    assert not state.exists()
    for name, value in read_weights(whole).items():
        assert np.allclose(value, read_weights(broken)[name], atol=1e-6), name
    events = EventAccumulator(str(tmp_path / "log")).Reload()
    assert events.Scalars("loss/polygon")[-1].step == 12

    state.write_bytes(saved)
    with pytest.raises(UserError, match="other labels or settings"):
        train_from_file(labels, folder, broken, Run(recipe=RECIPE, epochs=1))
    assert state.read_bytes() == saved
    state.write_bytes(saved[:999])
    assert "damaged" in train_from_file(labels, folder, broken, Run(recipe=RECIPE, epochs=1))[-1]


def test_two_processes_match_one(tmp_path, folder, scenes, project, trained):
    """One launch covers training, `predict` and `prelabel`: starting it takes the longest."""
    # One process gets an image with nothing in it, and the other more than its share.
    scenes["annotations"] = [found for found in scenes["annotations"] if found["id"] > 3]
    scenes["images"][0]["polarnext_finished"] = True
    labels, model = write_json(tmp_path / "labels.json", scenes), trained / "model.safetensors"
    adopt_checkpoint(project.location, model, "tester")
    launcher = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", "2"]
    launcher += [
        "--rdzv-backend",
        "c10d",
        "--rdzv-endpoint",
        "127.0.0.1:0",
        "--local-addr",
        "127.0.0.1",
    ]
    script = [ROOT / "tests" / "two_processes.py", tmp_path, model]
    subprocess.run([*launcher, *script], check=True, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"})

    alone = first_gradients(labels, folder, tmp_path / "alone.safetensors", batch_size=4)
    together = torch.load(tmp_path / "gradients.pt")
    assert (together - alone).norm() < 1e-4 * alone.norm()
    assert read_weights(tmp_path / "together.safetensors")

    threads = torch.get_num_threads()
    # As in torchrun's processes. Sums in another order would round otherwise.
    torch.set_num_threads(1)
    try:
        predict(model, folder, tmp_path / "alone.json")
        proposer = proposer_for(project.location, current_model(project))
        for image in all_images(project):
            expected = proposer.propose(picture_of(project, image.id), LEAST_STORED_SCORE)
            stored = proposals_of(project, image.id).values()
            assert sorted(one.outline for one in stored) == sorted(one.outline for one in expected)
    finally:
        torch.set_num_threads(threads)
    results = [
        json.loads((tmp_path / f"{name}.json").read_text()) for name in ("alone", "together")
    ]
    assert len(results[0]["annotations"]) == 8
    assert results[0] == results[1]
