"""The commands that need no model, and the same from Python. speed.py runs this."""

from pathlib import Path

from exchange import make_set
from timing import best_seconds, polarnext, report, seconds_for

from polarnext_app.api import Project


def measure(scratch: Path) -> None:
    report("`polarnext --help`", f"{best_seconds(3, polarnext, '--help'):.2f} s")
    for count in (20, 2000):
        labels, images = make_set(scratch / str(count), count), scratch / str(count) / "images"
        project, out = Project(images, scratch / str(count) / "python"), scratch / "out.json"
        times = {
            "import": (
                seconds_for(polarnext, "import", images, labels),
                seconds_for(project.import_labels, labels),
            ),
            "export": (
                best_seconds(2, polarnext, "export", images, out),
                best_seconds(2, project.export, out),
            ),
        }
        for command, (whole, called) in times.items():
            case = f"`{command}`, {count:,} images with ten outlines each"
            report(case, f"{whole:.2f} s; from Python {called:.2f} s")
        report("`inspect` of the same", f"{seconds_for(polarnext, 'inspect', labels):.1f} s")
