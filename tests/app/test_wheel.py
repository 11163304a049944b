import os
import re
import shutil
import subprocess
import sys
import tomllib

import httpx
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from driving import Server
from support import ROOT

PACKAGES = (
    "polarnext",
    "app/polarnext_app",
    "datasets/polarnext_datasets",
    "train/polarnext_train",
)


def test_installed_from_git_it_holds_every_file_and_serves_the_demo(tmp_path, monkeypatch):
    """pip builds a wheel on the way."""
    source, installed, expected = tmp_path / "source", tmp_path / "installed", set()
    ignored = shutil.ignore_patterns("__pycache__", ".*")
    for package in PACKAGES:
        copy = shutil.copytree(ROOT / package, source / package, ignore=ignored)
        expected |= {file.relative_to(copy.parent) for file in copy.rglob("*") if file.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, source)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "--no-verify", "--no-gpg-sign", "-m", "All"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    options = (
        "--quiet",
        "--no-deps",
        "--no-build-isolation",
        "--no-compile",
        "--target",
        installed,
    )
    subprocess.run(
        [sys.executable, "-m", "pip", "install", *options, f"git+{source.as_uri()}"], check=True
    )
    files = (file for file in installed.glob("polarnext*/**/*") if file.is_file())
    assert {
        file.relative_to(installed) for file in files if "dist-info" not in str(file)
    } == expected

    # A mark that the checkout's copy lacks.
    with (installed / "polarnext_app" / "editor" / "main.js").open("a") as script:
        script.write("// installed")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", os.fspath(installed))
    monkeypatch.setenv("XDG_DATA_HOME", os.fspath(tmp_path / "data"))
    server = Server()
    try:
        with httpx.Client(base_url=server.address, trust_env=False, timeout=60) as client:
            assert client.get("/editor/main.js").text.endswith("// installed")
            overview = client.get(f"/editor-api/{client.get('/editor-api/latest').json()}").json()
        assert overview["counts"]["finished"] == 6
        assert overview["job"]["state"] == "running"
    finally:
        server.stop()


def test_each_lower_bound_is_the_release_that_is_tested():
    pins = re.findall(r"^(\S+)==(\S+)$", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
    tested = {canonicalize_name(name): version for name, version in pins}
    for text in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
        assert f">={tested[Requirement(text).name]}" in text
