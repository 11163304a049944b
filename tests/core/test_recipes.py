import pytest

from polarnext.errors import UserError
from polarnext.recipes import QUICK, recipe_named


def test_a_toml_file_varies_its_base(tmp_path):
    file = tmp_path / "wide.toml"
    file.write_bytes('\ufeffbase = "quick"\r\nrays = 72\r\nepochs = 3\r\n'.encode())
    changes = {"name": "wide", "rays": 72, "epochs": 3, "minutes": None}
    assert recipe_named(str(file)) == QUICK.model_copy(update=changes)


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ('base = "quick"\nray = 72', "no setting 'ray'"),
        ('base = "quick"\n[network]\nrays = 72', "no setting 'network'"),
        ("rays = 72", "needs a base"),
        ('base = "quick"\nrays = 0', "rays"),
        ('base = "quick"\nlearning_rate = nan', "learning_rate"),
        ('base = "polarnext-r50"\ncandidates = "grid"', "candidates"),
        ('base = "polarnext-r50"\ncomponents = true', "all_parts"),
        ('base = "poly-yolo"\nencoder = "resnet50"', "darknet"),
        ("base = quick", "not TOML"),
    ],
)
def test_a_mistake_in_a_recipe_is_named(tmp_path, text, named):
    (tmp_path / "own.toml").write_text(text)
    with pytest.raises(UserError, match=named):
        recipe_named(str(tmp_path / "own.toml"))
