"""The `fast` recipe beside the default model and YOLO26n-seg: mask AP, and images a second.

python benchmarks/fast.py SET_FOLDER --yolo-python PYTHON [--minutes 5] [--labelled 20]
PYTHON is that of an environment with ultralytics and openvino. `fast` trains with and without the
default model as its teacher, and YOLO from scratch for the same time. Both run in OpenVINO,
from image file to polygons.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

from accuracy import some_images
from timing import best_seconds, polarnext, report

from polarnext.inference.lanes import in_lanes
from polarnext.inference.predictor import Predictor
from polarnext.recipes import FAST, QUICK
from polarnext.records import Proposal
from polarnext.reporting import Notes
from polarnext_app.workflows.evaluate import evaluate
from polarnext_app.workflows.retrain import Run, train_from_file
from polarnext_datasets.formats.coco import load_coco
from polarnext_train.data.samples import locate_samples
from polarnext_train.evaluation.average_precision import average_precision

_TIMED_IMAGES = 100
_OURS = ("quick", "fast", "taught")


def images_a_second(checkpoint: Path, files: list[Path]) -> float:
    predictor = Predictor.load(checkpoint)

    def propose(file: Path) -> list[Proposal]:
        return predictor.analyse(file).proposals(predictor.card.score_threshold)

    return len(files) / best_seconds(2, lambda: [one.result() for one in in_lanes(propose, files)])


def yolo(python: Path, work: Path, *arguments: object) -> str:
    command = [python, Path(__file__).with_name("yolo_peer.py"), *arguments]
    done = subprocess.run(
        [*map(str, command)], cwd=work, check=True, stdout=subprocess.PIPE, text=True
    )
    return done.stdout.splitlines()[-1]


def set_out(folder: Path, work: Path, labelled: int) -> None:
    """A folder without the validation images, which a teacher must not be asked about."""
    (work / "images").mkdir()
    for image in load_coco(folder / "train.json", Notes()).images:
        shutil.copy(folder / "images" / image.file_name, work / "images")
    some_images(folder / "train.json", labelled, work / "train.json")


def train_ours(name: str, work: Path, minutes: float) -> None:
    runs = {
        "quick": Run(recipe=QUICK.varied(polish=False)),
        "fast": Run(recipe=FAST, minutes=minutes),
        "taught": Run(recipe=FAST, minutes=minutes, teacher=work / "quick.safetensors"),
    }
    out = work / f"{name}.safetensors"
    print(train_from_file(work / "train.json", work / "images", out, runs[name])[0], flush=True)


def train_yolo(work: Path, python: Path, minutes: float) -> None:
    project = ("--project", work / "project")
    polarnext("import", work / "images", work / "train.json", *project)
    options = ("--format", "yolo", "--with-images", "--split", 0.1)
    polarnext("export", work / "images", work / "set", *project, *options)
    yolo(python, work, "train", minutes)


def compare(folder: Path, work: Path, python: Path) -> None:
    val = load_coco(folder / "val.json", Notes())
    samples = locate_samples(val.images, folder / "images", Notes())
    files = [samples[at % len(samples)].path.resolve() for at in range(_TIMED_IMAGES)]
    for name in _OURS:
        model = work / f"{name}.safetensors"
        ap = evaluate(model, folder / "val.json", folder / "images")[0].ap
        report(
            name,
            f"{ap:.1f} | {images_a_second(model, files[: 10 if name == 'quick' else None]):.1f}",
        )
    found = json.loads(
        yolo(python, work, "predict", *(sample.path.resolve() for sample in samples))
    )
    ids = {one.name: str(one.id) for one in val.classes}
    proposals = [
        [Proposal(class_id=ids[name], score=score, outline=[[ring]]) for name, score, ring in own]
        for own in found
    ]
    scores = average_precision(samples, proposals)
    assert scores
    report("YOLO26n-seg", f"{scores.ap:.1f} | {float(yolo(python, work, 'time', *files)):.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--yolo-python", type=Path, required=True)
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--labelled", type=int, default=20, help="the others are for the teacher")
    parser.add_argument("--keep", type=Path, help="keep the models here, or use those that are")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        work, python = options.keep or Path(scratch), options.yolo_python.absolute()
        work.mkdir(exist_ok=True)
        if not any(work.iterdir()):
            set_out(options.set, work, options.labelled)
            for name in _OURS:
                train_ours(name, work, options.minutes)
            train_yolo(work, python, options.minutes)
        print("| Model | Mask AP | Images a second |\n|---|---|---|")
        compare(options.set, work, python)


if __name__ == "__main__":
    main()
