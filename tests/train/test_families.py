import math

import numpy as np
import pytest
import shapely
import torch
from PIL import Image, ImageDraw

from polarnext.geometry.anchors import fit_anchors, rewriting_rate
from polarnext.geometry.outlines import to_shape
from polarnext.geometry.rays import ray_directions
from polarnext.inference.predictor import Predictor
from polarnext.networks.model import Network
from polarnext.recipes import PAPER, POLARMASK, RECIPES
from polarnext.reporting import Notes
from polarnext_app.workflows.evaluate import evaluate
from polarnext_app.workflows.retrain import Run, train_from_file
from polarnext_datasets.formats.coco import load_coco
from polarnext_train.budget import Budget
from polarnext_train.context import Context
from polarnext_train.data.division import divide
from polarnext_train.objectives.poly_yolo import sector_targets
from polarnext_train.schedule import Schedule
from support import TINY, paint_scenes, square, write_json


def overfit(folder, document, recipe, epochs):
    labels, model = write_json(folder / "labels.json", document), folder / "m.safetensors"
    train_from_file(labels, folder / "images", model, Run(recipe=recipe, epochs=epochs))
    assert evaluate(model, labels, folder / "images")[0].ap50 > 90
    return Predictor.load(model).analyse(folder / "images" / "1.png")


@pytest.mark.parametrize(
    ("recipe", "epochs"),
    [
        (PAPER.varied(**TINY), 70),
        (POLARMASK.varied(**TINY), 70),
        (
            RECIPES["poly-yolo-lite"].varied(
                channels=32, short_side=96, long_side=128, batch_size=2
            ),
            400,
        ),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_each_family_overfits_and_answers_clicks_with_rays(tmp_path, recipe, epochs):
    document = paint_scenes(tmp_path / "images", 2)
    analysis = overfit(tmp_path, document, recipe, epochs)
    truth = to_shape([document["annotations"][0]["segmentation"]])
    found = analysis.proposal_from((truth.centroid.x + 3, truth.centroid.y))
    start, shape = found.start, to_shape(found.outline)
    assert (shape & truth).area > 0.6 * (shape | truth).area
    tips = ray_directions(recipe.rays) * np.c_[start.rays] + (start.x, start.y)
    assert shapely.distance(shape.boundary, shapely.points(tips)).max() < 2
    assert analysis.candidates_in(found.outline)


def test_components_outline_the_pieces_of_one_object(tmp_path):
    document = paint_scenes(tmp_path / "images", 2)
    document["annotations"] = []
    for number, left in ((1, 15), (2, 45)):
        picture = Image.new("RGB", (192, 160), "grey")
        pieces = [square(left, 30 * number, 46), square(left + 80, 30 * number, 46)]
        for piece in pieces:
            ImageDraw.Draw(picture).polygon(piece, "red")
        picture.save(tmp_path / "images" / f"{number}.png")
        found = {"id": number, "image_id": number, "category_id": 3, "segmentation": pieces}
        document["annotations"].append(found)
    recipe = PAPER.varied(**TINY, components=True, all_parts=True)
    best = overfit(tmp_path, document, recipe, 120).proposals()[0]
    truth = to_shape([[piece] for piece in document["annotations"][0]["segmentation"]])
    assert len(best.outline) == 2
    assert (to_shape(best.outline) ^ truth).area < 0.3 * truth.area


@pytest.mark.parametrize(
    ("name", "classes", "expected"),
    [
        ("poly-yolo", 1, 37_406_598),
        ("poly-yolo-lite", 1, 16_685_998),
        ("polarmask-r50", 80, 32_369_082),
        # ResNet-101 has 17 more blocks of 1,117,184.
        ("polarnext-r101-3x", 80, 32_369_082 + 17 * 1_117_184),
    ],
)
def test_parameter_counts(name, classes, expected):
    with torch.device("meta"):
        model = Network(RECIPES[name], classes, pretrained=False)
    assert sum(parameter.numel() for parameter in model.parameters()) == expected


def test_a_papers_recipe_leaves_a_projects_held_out_images_alone(tmp_path, folder, scenes):
    labels = load_coco(write_json(tmp_path / "labels.json", scenes), Notes())
    context = Context(splits={"2.png": "held_out"})
    division = divide(labels, folder, PAPER, Budget(PAPER), Notes(), context)
    assert [sample.name for sample in division.held_out] == ["2.png"]
    assert sorted(sample.name for sample in division.trained) == ["1.png", "3.png", "4.png"]


def test_sectors_start_leftwards_and_keep_the_farthest_vertex():
    shape = to_shape([[[0, 49, 20, 45, 50, 0, 100, 50, 50, 100]]])
    targets = sector_targets(shape, 24)
    assert np.flatnonzero(targets[:, 2]).tolist() == [0, 6, 12, 18]
    assert targets[0] == pytest.approx([math.hypot(50, 1), math.degrees(math.atan(1 / 50)) / 15, 1])


def test_poly_yolo_joins_confident_vertices_or_falls_back_to_its_box():
    model = Network(RECIPES["poly-yolo"].varied(channels=32), 1).eval()
    model.head.set_anchors(np.full((9, 2), (60.0, 80)), model.recipe)
    with torch.no_grad():
        dense = model(model.encoder(torch.zeros(1, 3, 32, 32)))
        dense.box_logits.zero_()
        # Half the box's diagonal, at the start of each sector.
        dense.sector_logits[:] = torch.tensor([math.log(0.5 / dense.units[0]), -20, -20])
        dense.sector_logits[0, 0, [0, 6, 12], 2] = dense.sector_logits[0, 1, [0, 6], 2] = 20
        triangle, box = (shapely.Polygon(p) for p in dense.polygons(torch.tensor([0, 1])).round())
    assert triangle.equals(shapely.Polygon([(-48, 2), (2, -48), (52, 2)]))
    assert box.equals(shapely.box(-24, -38, 36, 42))


def test_a_finer_grid_rewrites_fewer_labels():
    corners = np.array([[0.0, 0], [10, 0], [100, 100], [0, 0]])
    boxes, images = np.stack([corners, corners + 40], 1), np.array([0, 0, 0, 1])
    anchors = np.linspace(4, 36, 9)[:, None].repeat(2, 1)
    rates = [rewriting_rate(images, boxes, anchors, strides) for strides in ([8, 16, 32], [4])]
    assert rates == [0.25, 0]


def test_anchors_find_the_clusters():
    centres = np.array([(10 * 1.6**step, 14 * 1.5**step) for step in range(9)])
    sizes = centres.repeat(21, 0) * np.random.default_rng(0).uniform(0.95, 1.05, (189, 2))
    assert fit_anchors(sizes) == pytest.approx(centres, rel=0.04)


def test_the_three_times_schedule_and_poly_yolos_plateaus():
    def schedule_of(name):
        recipe = RECIPES[name].varied(channels=32)
        schedule = Schedule(Network(recipe, 1, pretrained=False), recipe)
        schedule.steps = 5000
        return schedule

    long = schedule_of("polarnext-r50-3x")
    rates = [long.rate(epoch / 36) for epoch in (26.9, 27.1, 33.1)]
    assert rates == pytest.approx([0.0025, 0.00025, 0.000025])
    yolo = schedule_of("poly-yolo")
    yolo.curve = list(enumerate([9, 5, 6, 6, 4, 5, 5]))
    assert yolo.rate(0.5) == 1
    yolo.curve.append((7, 4))
    assert yolo.rate(0.5) == 0.5
