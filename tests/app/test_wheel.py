import shutil
import subprocess
import sys
import zipfile

from support import ROOT

PACKAGES = (
    "polarnext",
    "app/polarnext_app",
    "datasets/polarnext_datasets",
    "train/polarnext_train",
)


def test_the_wheel_holds_every_file_of_the_packages(tmp_path):
    source, expected = tmp_path / "source", set()
    for package in PACKAGES:
        ignored = shutil.ignore_patterns("__pycache__", ".*")
        copy = shutil.copytree(ROOT / package, source / package, ignore=ignored)
        files = (file for file in copy.rglob("*") if file.is_file())
        expected |= {file.relative_to(copy.parent).as_posix() for file in files}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    options = ("--quiet", "--no-deps", "--no-build-isolation", "--wheel-dir", tmp_path)
    subprocess.run([sys.executable, "-m", "pip", "wheel", *options, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
