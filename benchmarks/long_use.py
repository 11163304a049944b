"""A huge project, and a day's work in one tab. speed.py runs this."""

import io
import time
from pathlib import Path

import httpx
import psutil
from bare_tab import bare_tab
from page import chromium_page
from PIL import Image
from skimage import data
from timing import best_seconds, report, running

from polarnext.reporting import Notes
from polarnext_datasets.store.learning import Learning, set_learning
from polarnext_datasets.store.project import Location, Project
from polarnext_datasets.store.scanning import scan_folder

_HUGE, _DAY, _WARM_UP = 100_000, 1000, 200
# Runs in the page: outlines an object on each image, and finishes it.
_WORK = """async (count) => {
  const { view } = await import('/editor/state/store.js');
  const { addAnnotation } = await import('/editor/state/edits.js');
  const { finish } = await import('/editor/state/statuses.js');
  for (let done = 0; done < count; done += 1) {
    const before = view.image.image.id;
    addAnnotation({ outline: [[[9, 9, 90, 9, 90, 90]]] });
    await finish();
    while (view.image.image.id === before || document.getElementById('finish').disabled)
      await new Promise(requestAnimationFrame);
  }
}"""


def project_of(folder: Path, count: int, side: int) -> None:
    folder.mkdir()
    Image.fromarray(data.astronaut()).resize((side, side)).save(content := io.BytesIO(), "jpeg")
    for number in range(count):
        (folder / f"{number}.jpg").write_bytes(content.getvalue() + b"%d" % number)
    with Project(Location.of(folder), create=True) as project:
        scan_folder(project, Notes())
        set_learning(project, Learning(automatic=False))


def huge_project(folder: Path) -> None:
    project_of(folder, _HUGE, 64)
    with chromium_page() as page:
        started = time.perf_counter()
        with running(folder) as address, httpx.Client(base_url=address, trust_env=False) as client:
            page.goto(address)
            page.wait_for_selector("#finish:enabled")
            report(f"To an editable image, of {_HUGE:,}", f"{time.perf_counter() - started:.1f} s")
            images = f"/editor-api/{client.get('/editor-api/latest').json()}/images"
            requests = {
                "The list's last page": (f"list?offset={_HUGE - 100}", {}),
                "A filter by status and name": ("list", {"status": "to do", "search": "777"}),
                "The next image in the queue": ("5000/open", {}),
            }

            def ask(path: str, listing: object) -> None:
                client.post(f"{images}/{path}", json=listing).raise_for_status()

            for case, request in requests.items():
                report(f"{case} there", f"{1000 * best_seconds(3, ask, *request):.0f} ms")


def a_days_work(folder: Path) -> None:
    project_of(folder, _DAY + 1, 1024)
    readings = []
    with running(folder) as address, bare_tab(address) as tab:
        tab.wait_for("#finish:enabled")
        for count in (_WARM_UP, _DAY - _WARM_UP):
            tab.value_of(f"({_WORK})({count})")
            tab.send("HeapProfiler.collectGarbage")
            heap = tab.send("Runtime.getHeapUsage")["usedSize"]
            readings.append((heap / 1e6, _megabytes("--type=renderer"), _megabytes("annotate")))
    names = ("script heap", "browser tab", "server")
    changes = (f"{name} {a:.0f} to {b:.0f} MB" for name, a, b in zip(names, *readings, strict=True))
    report(f"Memory from image {_WARM_UP} to {_DAY:,} in one tab", ", ".join(changes))


def _megabytes(argument: str) -> float:
    """Of the largest process below this one that has the argument."""
    below = psutil.Process().children(recursive=True)
    return max(one.memory_info().rss for one in below if argument in " ".join(one.cmdline())) / 1e6


def measure(scratch: Path) -> None:
    huge_project(scratch / "huge")
    a_days_work(scratch / "day")
