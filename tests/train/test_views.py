import itertools
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import shapely
import torch
from shapely import affinity

from polarnext.geometry.outlines import from_shape
from polarnext.networks.refiner import MASK_SIDE, Refined, Refiner
from polarnext.recipes import QUICK
from polarnext.reporting import Notes
from polarnext_datasets.formats.coco import load_coco
from polarnext_datasets.formats.labels import LabelledObject
from polarnext_train.data.augmentation import Augmentation, Freedoms
from polarnext_train.data.auto_settings import fit_scale_to_objects, freedoms_for, window_side_for
from polarnext_train.data.samples import Gaps, Sample, locate_samples
from polarnext_train.data.visits import visits
from polarnext_train.objectives.refinement import refiner_losses
from support import write_json

RECIPE = QUICK.model_copy(update={"short_side": 384, "long_side": 384})


@pytest.fixture
def samples(tmp_path, folder, scenes):
    labels = load_coco(write_json(tmp_path / "labels.json", scenes), Notes())
    return locate_samples(labels.images, folder, Notes())


def views_of(samples, count, freedoms=Freedoms(mirror=True, turn=True)):  # noqa: B008
    augmentation = Augmentation(RECIPE, {3: 0, 7: 1}, freedoms)
    return [
        next(augmentation.views_of(*visit))
        for visit in itertools.islice(visits(samples, RECIPE, 0), count)
    ]


def boxes(width, height, size, angles=(0,)):
    """A sample with one box of that size for each angle."""
    shapes = (affinity.rotate(shapely.box(50, 50, 50 + size[0], 50 + size[1]), a) for a in angles)
    objects = [LabelledObject(1, from_shape(shapely.MultiPolygon([shape]))) for shape in shapes]
    return Sample(f"{width}", Path("a"), width, height, objects)


def test_turned_and_mirrored_targets_lie_on_their_objects(samples):
    checked = 0
    for view in views_of(samples, 12):
        red, _, blue = view.pixels.astype(int).transpose(2, 0, 1)
        objects = view.targets.objects
        for kind, box, area in zip(objects.classes, objects.boxes, objects.areas, strict=True):
            rows, columns = np.nonzero((blue - red if kind else red - blue) > 80)
            assert box.flatten().tolist() == pytest.approx(
                [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1], abs=4
            )
            assert area == pytest.approx(len(rows), rel=0.1)
            checked += 1
    assert checked > 12


def test_an_images_views_do_not_depend_on_the_other_images(samples):
    (alone,), among = views_of(samples[:1], 1), views_of(samples, 4)
    assert any(np.array_equal(alone.pixels, view.pixels) for view in among)


def test_what_is_not_finished_is_not_background(samples):
    gaps = Gaps(shapely.box(0, 0, 96, 160), frozenset({7}))
    (plain,), (view,) = (views_of([replace(samples[0], gaps=g)], 1) for g in (Gaps(), gaps))
    assert plain.targets.looked_for.tolist() == [[1, 1]]
    assert view.targets.looked_for.tolist() == [[1, 0]]
    assert (
        view.targets.ignored[0].area
        > plain.targets.ignored[0].area + 0.2 * view.pixels[..., 0].size
    )


@pytest.mark.parametrize(("length", "side"), [(40, 256), (270, 320), (330, 384)])
def test_windows_grow_to_hold_the_objects(length, side):
    assert window_side_for(RECIPE, [boxes(384, 384, (length, 20))]) == side


def test_tiny_objects_keep_their_scale_and_others_follow_the_images_size():
    tiny = fit_scale_to_objects(QUICK, [boxes(8000, 6000, (20, 20))])
    assert tiny.scale_for(8000, 6000) == tiny.scale_for(1000, 1000) == 1
    photos = fit_scale_to_objects(
        QUICK, [boxes(4000, 3000, (500, 500)), boxes(800, 600, (100, 100))]
    )
    assert photos.scale_for(4000, 3000) * 500 == pytest.approx(photos.scale_for(800, 600) * 100)
    assert 40 < photos.scale_for(800, 600) * 100 < 70


@pytest.mark.parametrize(
    ("name", "angles", "expected"),
    [
        ("ship", range(0, 180, 20), Freedoms(mirror=True, turn=True)),
        ("bright leftovers", (0, 5, -5), Freedoms(mirror=True, turn=False)),
        ("arrow_up", range(0, 180, 20), Freedoms(mirror=True, turn=False)),
        ("front_left_door", range(0, 180, 20), Freedoms(mirror=False, turn=False)),
        ("RightEye", (0,), Freedoms(mirror=False, turn=False)),
    ],
)
def test_mirroring_and_turning_follow_from_the_labels(name, angles, expected):
    assert freedoms_for(["wheel", name], [boxes(200, 200, (20, 60), angles)]) == expected


def test_the_refiners_loss_is_least_for_the_true_mask():
    # The object is the left half of its box, and the window is twice the box.
    masks = torch.zeros(1, 64, 64, dtype=torch.uint8)
    masks[:, :, :32] = 255
    box, window = torch.tensor([[[40.0, 40], [80, 80]]]), torch.tensor([[[20.0, 20], [100, 100]]])
    right = torch.full((1, MASK_SIDE, MASK_SIDE), -20.0)
    right[:, 16:48, 16:32] = 20

    def overlap_loss(logits):
        refined = Refined(window, logits, torch.zeros(1))
        return refiner_losses(refined, masks, box, torch.tensor([128, 128]))["overlap"]

    assert overlap_loss(right) < 0.1
    assert overlap_loss(right.roll(2, 2)) > 0.4
    assert overlap_loss(right.mT) > 1


def test_the_refiner_sees_the_same_in_a_batch_and_in_one_image():
    torch.manual_seed(0)
    refiner = Refiner(64).eval()
    detail = [
        torch.randn(1, channels, 320 // s, 384 // s) for channels, s in ((3, 1), (32, 4), (64, 16))
    ]
    polygons = torch.zeros(3, dtype=torch.long), torch.tensor([[5.0, 9], [200, 150], [370, 300]])
    rays = torch.tensor([[12.0], [70], [30]]).expand(-1, 36)
    with torch.no_grad():
        alone = refiner(detail, *polygons, rays)
        batched = refiner([torch.cat([part, part]) for part in detail], *polygons, rays)
    assert torch.allclose(alone.mask_logits, batched.mask_logits, atol=1e-4)
