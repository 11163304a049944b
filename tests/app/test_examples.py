import re
import shutil
import zipfile

import pytest

from polarnext_app.api import Project, UserError
from support import ROOT


def test_the_manuals_examples_run(trained, tmp_path, monkeypatch, capsys):
    shutil.copytree(trained / "images", tmp_path / "photos")
    for name in ("labels.json", "model.safetensors"):
        shutil.copy(trained / name, tmp_path)
    monkeypatch.chdir(tmp_path)
    pages = "".join(
        (ROOT / "docs" / name).read_text("utf-8") for name in ("python.md", "deployment.md")
    )
    printed = []
    for example in re.findall(r"```python\n(.*?)```", pages, re.DOTALL):
        exec(example, {})
        printed.append(capsys.readouterr().out)
    project, model, graph = printed
    assert "1.png finished ['disc', 'box']" in project
    assert len(zipfile.ZipFile("set.zip").namelist()) > 12
    for output in (model, graph):
        assert sorted(re.findall("^(disc|box) ", output, re.MULTILINE)) == ["box", "disc"]
    assert Project("photos").model().classes == ["disc", "box"]
    with pytest.raises(UserError, match=r"7\.png"):
        Project("photos").annotations("7.png")
