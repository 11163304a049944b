from functools import partial

import cv2
import numpy as np
import pytest
import shapely
import torch
from PIL import Image
from skimage import data
from transformers import Sam2Model

from polarnext.checkpoints import Category, ModelCard
from polarnext.geometry.outlines import to_shape
from polarnext.geometry.views import View
from polarnext.inference.everyday import EverydayModel, everyday_classes
from polarnext.inference.feature_cache import NO_CACHE
from polarnext.inference.lookalikes import lookalikes
from polarnext.inference.prompting import corrected, prompted, window_around
from polarnext.inference.sam import SAM, Prompt, sam
from polarnext.networks.encoders import normalised_batch
from polarnext.pictures import Picture
from polarnext.recipes import Recipe
from polarnext_datasets.demo import make_demo


def iou(first, second):
    return (first & second).area / (first | second).area


@pytest.fixture(scope="module")
def beach(tmp_path_factory):
    """A picture, its embedding, and its objects by category."""
    folder = tmp_path_factory.mktemp("beach")
    (image,) = make_demo(folder, 1).images
    picture, objects = Picture.of(folder / image.file_name), {}
    for found in image.objects:
        objects.setdefault(found.category_id, []).append(to_shape(found.outline))
    return picture, sam().embed(picture, picture.whole), objects


def test_a_click_and_a_box_give_the_masks_that_plain_transformers_gives(beach):
    picture, embedding, objects = beach
    point, box = objects[1][0].centroid.coords[0], objects[2][0].bounds
    click, corners = (
        torch.tensor(v).view(-1, 2) * torch.tensor([1, 1024 / 768]) - 0.5 for v in (point, box)
    )
    plain = Sam2Model.from_pretrained(SAM, attn_implementation="sdpa").requires_grad_(False)
    pixels = normalised_batch([picture.render(View(picture.whole, 1024, 1024))])
    ask = partial(plain, image_embeddings=plain.get_image_embeddings(pixels))
    for prompt, output in (
        (Prompt.of([point]), ask(input_points=click[None, None])),
        (Prompt.of(box=box), ask(input_boxes=corners.view(1, 1, 4), multimask_output=False)),
    ):
        mask, quality = sam().segment(embedding, prompt)
        ours, theirs = (
            mask.logits > 0,
            output.pred_masks[0, 0, output.iou_scores.argmax()].numpy() > 0,
        )
        # bfloat16 rounds.
        assert (ours & theirs).sum() / (ours | theirs).sum() > 0.97
        assert quality == pytest.approx(output.iou_scores.max().item(), abs=0.02)


def test_a_box_gives_the_object_in_it(beach):
    _, embedding, objects = beach
    shape, _ = prompted(embedding, Prompt.of(box=objects[2][0].bounds))
    assert iou(shape, objects[2][0]) > 0.93
    assert shapely.get_num_coordinates(shape) < 40


def test_a_correction_changes_the_outline_only_where_it_is_clicked(beach):
    _, embedding, objects = beach
    star = objects[1][0]
    tip = max(
        star.geoms[0].exterior.coords, key=lambda xy: star.centroid.distance(shapely.Point(xy))
    )
    arm = star & shapely.Point(tip).buffer(50)
    click = arm.centroid.coords[0]
    grown = corrected(embedding, shapely.MultiPolygon([star - arm.buffer(1)]), click, add=True)
    assert iou(grown, star) > 0.97
    assert (grown ^ star).difference(arm.buffer(25)).area < 5

    lump = shapely.Point(tip).buffer(45)
    beside = (lump - star.buffer(12)).representative_point().coords[0]
    cut = corrected(embedding, shapely.MultiPolygon([star | lump]), beside, add=False)
    assert iou(cut, star) > 0.93


def test_a_speck_in_a_large_image_gets_a_window_at_full_detail():
    assert window_around((10, 10, 30, 30), (800, 600)) == (0, 0, 800, 600)
    assert window_around((100, 100, 2000, 900), (8000, 6000)) == (0, 0, 8000, 6000)
    left, top, width, height = window_around((7970, 3000, 7990, 3020), (8000, 6000))
    assert (left + width, width, height) == (8000, 1024, 1024)
    assert top < 3000 - 200 < 3020 + 200 < top + height


def test_one_example_of_each_class_finds_the_others(beach):
    picture, _, objects = beach
    found = lookalikes(picture, [shapes[0] for shapes in objects.values()], list(objects))
    others = [(kind, shape) for kind, shapes in objects.items() for shape in shapes[1:]]
    for kind, shape in others:
        assert any(
            one.class_index == kind and iou(one.shape, shape) > 0.8 for one in found[: len(others)]
        )


def test_a_thousand_objects_are_not_cut_off_at_a_hundred(tmp_path):
    pixels = np.full((700, 700, 3), 30, np.uint8)
    centres = [(int(x), int(y)) for x in np.linspace(20, 680, 20) for y in np.linspace(20, 680, 20)]
    for centre in centres:
        cv2.circle(pixels, centre, 12, (200, 200, 200), -1, cv2.LINE_AA)
    Image.fromarray(pixels).save(tmp_path / "dots.png")
    examples = [
        shapely.MultiPolygon([shapely.Point(centre).buffer(12)]) for centre in centres[50:350:100]
    ]
    assert len(lookalikes(Picture.of(tmp_path / "dots.png"), examples, [0, 0, 0])) > 380


def test_the_everyday_model_outlines_only_the_classes_asked_for(tmp_path):
    Image.fromarray(data.chelsea()).save(tmp_path / "cat.png")
    outputs = everyday_classes()
    card = ModelCard(
        recipe=Recipe(name="everyday", short_side=320),
        classes=[Category(id=outputs[name], name=name) for name in ("bus", "cat")],
        score_threshold=0.5,
        trained_images=0,
    )
    (cat,) = EverydayModel(card, ["a", "b"], NO_CACHE).propose(
        Picture.of(tmp_path / "cat.png"), 0.5
    )
    assert cat.class_id == "b"
    assert to_shape(cat.outline).contains(shapely.Point(260, 240))
