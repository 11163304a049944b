from pathlib import Path

import pytest

from polarnext.records import Proposal
from polarnext_app.workflows.inspecting import inspect_labels
from polarnext_datasets.formats.labels import LabelledObject
from polarnext_train.data.samples import Sample
from polarnext_train.evaluation.average_precision import average_precision
from polarnext_train.evaluation.boundaries import BoundaryEvaluation
from support import square, write_json


@pytest.mark.parametrize(("shift", "mask", "boundary"), [(0, 100, 100), (4, 100, 40), (8, 90, 0)])
def test_boundary_ap_minds_a_shift_that_mask_ap_forgives(shift, mask, boundary):
    """The band is 10 pixels wide, so a shift of 4 leaves it an IoU of 6,080 over 9,120."""
    sample = Sample("a", Path("a"), 400, 300, [LabelledObject(1, [[square(0, 50, 200)]])])
    proposals = [[Proposal(class_id="1", score=1, outline=[[square(shift, 50, 200)]])]]
    assert average_precision([sample], proposals).ap == pytest.approx(mask)
    assert average_precision([sample], proposals, BoundaryEvaluation).ap == pytest.approx(boundary)


def test_inspect_reports_polarness_and_rewritten_labels(tmp_path):
    # Two alike in one cell of YOLOv3's, and a frame, of which rays can only give the whole.
    frame = [*square(200, 200, 100), 200, 200, 210, 210, 210, 290, 290, 290, 290, 210, 210, 210]
    rings = [square(0, 0, 50), square(5, 0, 50), frame]
    document = {
        "images": [{"id": 1, "file_name": "a.png", "width": 416, "height": 416}],
        "categories": [{"id": 1, "name": "tile"}, {"id": 2, "name": "unused"}],
        "annotations": [
            {"id": key, "image_id": 1, "category_id": 1, "segmentation": [ring]}
            for key, ring in enumerate(rings)
        ],
    }
    first, _, sizes, _, tile, unused, polarness, rewriting = inspect_labels(
        write_json(tmp_path / "labels.json", document)
    )
    assert first.startswith("3 objects on 1 image, at most 3 on one")
    assert "median 50 pixels" in sizes
    assert (tile.split(), unused.split()) == (["3", "tile"], ["0", "unused"])
    by_rays = [float(part.split()[0]) for part in polarness.split(": ")[1].split(", ")]
    assert by_rays[2] == pytest.approx((1 + 1 + 0.36) / 3, abs=0.01)
    assert by_rays[0] < by_rays[2]
    assert "33.33% for YOLOv3, 0.00% for Poly-YOLO," in rewriting
