import json

import pytest

from polarnext.inference.feature_cache import FeatureCache
from polarnext_app.workflows.evaluate import simulate_effort
from support import square, write_json


def test_each_kind_of_mistake_costs_its_actions(trained, tmp_path):
    document = json.loads((trained / "labels.json").read_text())
    disc, box = document["annotations"][:2]
    document["images"] = document["images"][:1]

    def effort_for(*annotations):
        labels = write_json(tmp_path / "labels.json", document | {"annotations": annotations})
        return simulate_effort(
            trained / "model.safetensors", labels, trained / "images", cache=cache
        )[0]

    cache = FeatureCache(tmp_path / "cache")
    right = effort_for(disc, box)
    # One action finishes the image. By hand the box takes four vertices and one to close.
    assert (right.ours, right.untouched, right.by_clicks) == (1 / 2, 1, (1 + 2 + 2) / 2)
    assert right.outcomes[1].by_hand == 5
    assert effort_for(disc, box | {"category_id": 3}).ours == (1 + 1) / 2
    assert effort_for(disc).ours == 1 + 1

    missed = effort_for(disc, box, box | {"id": 99, "segmentation": [square(85, 2, 20)]})
    costs = missed.outcomes[2]
    cost = costs.by_hand if missed.by_hand <= missed.by_clicks else costs.by_clicks
    assert missed.ours == pytest.approx((1 + cost) / 3)
    assert missed.ours < missed.baseline
