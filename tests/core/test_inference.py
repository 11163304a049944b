import json

import pytest
import shapely

from polarnext.geometry.outlines import to_shape
from polarnext.geometry.rays import ray_directions
from polarnext.inference.predictor import Predictor


def iou(first, second):
    return (first & second).area / (first | second).area


@pytest.fixture(scope="module")
def analysis(trained):
    return Predictor.load(trained / "model.safetensors").analyse(trained / "images" / "1.png")


@pytest.fixture(scope="module")
def truths(trained):
    annotations = json.loads((trained / "labels.json").read_text())["annotations"][:2]
    return {str(found["category_id"]): to_shape([found["segmentation"]]) for found in annotations}


def test_proposals_keep_their_starting_point_rays_and_candidates(analysis, truths):
    proposals = analysis.proposals(0.3, with_candidates=True)
    assert sorted(proposal.class_id for proposal in proposals) == ["3", "7"]
    for proposal in proposals:
        truth, start = truths[proposal.class_id], proposal.start
        assert iou(to_shape(proposal.outline), truth) > 0.9
        tips = ray_directions(36) * [[ray] for ray in start.rays] + (start.x, start.y)
        assert iou(shapely.Polygon(tips), truth) > 0.8
        assert len(proposal.candidates) > 3
        assert all(shapely.contains_xy(truth.buffer(2), c.x, c.y) for c in proposal.candidates)


def test_a_click_off_centre_gives_the_object_and_its_class(analysis, truths):
    for class_id, truth in truths.items():
        found = analysis.proposal_from((truth.centroid.x + 11, truth.centroid.y - 7))
        assert found.class_id == class_id
        assert iou(to_shape(found.outline), truth) > 0.85


def test_choosing_a_candidate_uses_that_very_starting_point(analysis):
    for candidate in analysis.proposals(0.3, with_candidates=True)[0].candidates[:4]:
        assert analysis.proposal_from((candidate.x, candidate.y)).start == candidate
