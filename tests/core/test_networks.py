import os

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file
from transformers import Dinov2Model

from polarnext.checkpoints import read_card, read_weights, save_checkpoint
from polarnext.errors import UserError
from polarnext.inference.predictor import Predictor
from polarnext.inference.runtime import Runtime
from polarnext.networks.encoders import FrozenEncoder
from polarnext.networks.model import Network
from polarnext.recipes import RECIPES


@pytest.fixture(scope="module")
def paper():
    return Network(RECIPES["polarnext-r50"], 80, pretrained=False)


def count(module):
    return sum(parameter.numel() for parameter in module.parameters())


def test_the_papers_recipe_has_the_papers_parameters(paper):
    assert count(paper) == 32_369_082
    parts = (paper.encoder, paper.pyramid, paper.head)
    assert [count(part) for part in parts] == [23_508_032, 3_868_672, 4_992_378]


def test_the_stem_first_stage_and_statistics_are_frozen(paper):
    resnet = paper.train().encoder.resnet
    assert not any(module.training for module in resnet.modules())
    frozen = {name.split(".")[0] for name, p in resnet.named_parameters() if not p.requires_grad}
    assert frozen == {"conv1", "bn1", "layer1"}


def test_starting_points_are_the_centres_of_every_levels_cells(paper):
    with torch.no_grad():
        dense = paper(paper.encoder(torch.zeros(1, 3, 128, 256)))
    points = dense.starts
    assert dense.rays.shape == (1, 512 + 128 + 32 + 8 + 2, 36)
    assert points[[0, 1, 32, 512, -1]].tolist() == [[4, 4], [12, 4], [4, 12], [8, 8], [192, 64]]
    levels = torch.repeat_interleave(torch.tensor(dense.grid.level_lengths))
    assert dense.grid.cells_at(points + 3, levels).tolist() == list(range(len(points)))


def test_attention_by_head_computes_what_dinov2_does():
    pixels = torch.randn(2, 3, 56, 84)
    plain = Dinov2Model.from_pretrained("facebook/dinov2-small")
    with torch.no_grad():
        ours, theirs = (
            model(pixels).last_hidden_state for model in (FrozenEncoder().meaning, plain)
        )
    assert torch.allclose(ours, theirs, atol=1e-3)


@pytest.mark.parametrize(
    ("features", "expected"), [({"avx2": True}, False), ({"avx512_bf16": True}, True)]
)
def test_bfloat16_needs_hardware_support(monkeypatch, features, expected):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: features)
    monkeypatch.setattr(torch.ops.mkldnn, "_is_mkldnn_bf16_supported", lambda: True)
    assert Runtime.best().bfloat16 is expected


def test_files_that_are_no_checkpoint_are_refused_by_name(tmp_path, trained):
    good = trained / "model.safetensors"
    torch.save({"weights": 1}, tmp_path / "pickle.safetensors")
    (tmp_path / "cut.safetensors").write_bytes(good.read_bytes()[:-100])
    save_file({"a": np.zeros(1)}, tmp_path / "foreign.safetensors")
    save_file({"a": np.zeros(1)}, tmp_path / "newer.safetensors", {"polarnext_format": "2"})
    save_checkpoint(tmp_path / "mismatched.safetensors", read_card(good), {"a": np.zeros(1)})
    for name in ("pickle", "cut", "foreign", "newer", "mismatched", "absent"):
        with pytest.raises(UserError, match=f"{name}.safetensors"):
            Predictor.load(tmp_path / f"{name}.safetensors")


def test_a_failed_save_keeps_the_old_checkpoint(tmp_path, trained, monkeypatch):
    card, path = read_card(trained / "model.safetensors"), tmp_path / "model.safetensors"
    save_checkpoint(path, card, {"old": np.zeros(1)})

    def full_disk(_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(UserError, match="No space left"):
        save_checkpoint(path, card, {"new": np.zeros(1)})
    assert list(read_weights(path)) == ["old"]
    assert list(tmp_path.iterdir()) == [path]
