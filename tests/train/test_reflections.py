from pathlib import Path

import numpy as np
import pytest
import shapely
import torch
from skimage import data

from polarnext.geometry.outlines import from_shape
from polarnext.networks.encoders import FrozenEncoder, normalised_batch
from polarnext.recipes import QUICK
from polarnext_datasets.formats.labels import LabelledObject
from polarnext_train.data.augmentation import Freedoms
from polarnext_train.data.reflections import (
    MIRROR,
    TRANSPOSE,
    reflected_cells,
    reflected_map,
    reflected_targets,
    symmetries,
)
from polarnext_train.data.samples import Sample
from polarnext_train.data.targets import build_targets

SIDE = 128
MOVES = {
    MIRROR: np.array([[-1, 0, SIDE], [0, 1, 0], [0, 0, 1]]),
    TRANSPOSE: np.array([[0, 1, 0], [1, 0, 0], [0, 0, 1]]),
}


def arrangements(freedoms):
    square = torch.arange(4).view(2, 2, 1)
    return sorted(reflected_map(square, 0, one).flatten().tolist() for one in symmetries(freedoms))


def test_only_the_symmetries_that_the_labels_allow_are_used():
    assert arrangements(Freedoms(mirror=False, turn=False)) == [[0, 1, 2, 3]]
    assert arrangements(Freedoms(mirror=True, turn=False)) == [[0, 1, 2, 3], [1, 0, 3, 2]]
    turns = [np.rot90([[0, 1], [2, 3]], count) for count in range(4)]
    for mirror, wanted in ((False, turns), (True, [*turns, *map(np.fliplr, turns)])):
        assert arrangements(Freedoms(mirror, True)) == sorted(a.ravel().tolist() for a in wanted)


@pytest.mark.parametrize("reflection", MOVES)
def test_reflected_targets_are_those_of_the_reflected_view(reflection):
    hook = shapely.Polygon([(11, 19), (77, 23), (71, 51), (41, 43), (31, 71), (13, 67)])
    shapes = (shapely.MultiPolygon([one]) for one in (hook, shapely.box(90, 80, 120, 100)))
    first, second = map(from_shape, shapes)
    objects = [LabelledObject(1, first), LabelledObject(1, second, crowd=True)]
    sample = Sample("a", Path("a"), SIDE, SIDE, objects)
    recipe = QUICK.varied(overlap="raster", inner_points=0)
    plain, wanted = (
        build_targets(sample, matrix, (SIDE, SIDE), recipe, {1: 0}, np.random.default_rng(0))
        for matrix in (np.eye(3), MOVES[reflection])
    )
    found = reflected_targets(plain, reflection, SIDE)

    assert torch.equal(found.objects.boxes, wanted.objects.boxes)
    assert (found.objects.masks.float() - wanted.objects.masks).abs().mean() < 1
    assert found.ignored[0].equals(wanted.ignored[0])
    assert found.bitmaps[0].corner.tolist() == wanted.bitmaps[0].corner.tolist()
    assert (found.bitmaps[0].mask != wanted.bitmaps[0].mask).mean() < 0.02
    own, true = (found.candidates.points[:, None] == wanted.candidates.points).all(2).nonzero().T
    assert len(own) > 10
    assert torch.allclose(
        found.candidates.crossings[own], wanted.candidates.crossings[true], atol=0.01
    )


@pytest.mark.parametrize("symmetry", [(MIRROR,), (TRANSPOSE,), (MIRROR, TRANSPOSE)])
def test_mixing_the_channels_comes_nearer_to_encoding_the_reflected_image(symmetry):
    encoder, photo = FrozenEncoder(), data.chelsea()[:224, 100:324]

    def encoded(pixels):
        return [level[0].permute(1, 2, 0) for level in encoder(normalised_batch([pixels.copy()]))]

    plain = encoded(photo)
    for reflection in symmetry:
        photo = reflected_cells(photo, reflection)
    wanted = encoded(photo)
    assert torch.equal(reflected_map(plain[0], 0, symmetry), wanted[0])
    for level in (1, 2, 3):
        mixed, moved = (
            (reflected_map(plain[level], as_level, symmetry) - wanted[level]).square().mean()
            for as_level in (level, 0)
        )
        assert mixed < 0.85 * moved
