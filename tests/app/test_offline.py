import os
import subprocess
import sys

from support import write_json


def test_without_the_models_labels_still_travel_and_the_remedy_is_named(
    fiftyone, tmp_path, folder, scenes
):
    cache = tmp_path / "empty cache"

    def run(*arguments):
        offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(cache)}
        command = [sys.executable, "-m", "polarnext_app", *map(str, arguments)]
        return subprocess.run(command, env=offline, capture_output=True, text=True)

    assert run("import", folder, write_json(tmp_path / "labels.json", scenes)).returncode == 0
    (refusal,) = run("train", folder).stderr.splitlines()
    assert "copy models--timm--resnet18.a1_in1k" in refusal
    assert str(cache) in refusal
    report = run("doctor").stdout
    assert report.count(str(cache)) == 4
    assert "FiftyOne's database is MongoDB" in report
