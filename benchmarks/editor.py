"""Frame rates on a huge, crowded image in Chromium, and ten people editing at once.

python benchmarks/editor.py
"""

import random
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import numpy as np
from page import chromium_page
from PIL import Image
from skimage import data
from timing import report, running, spread

from polarnext.geometry.rays import ray_directions
from polarnext.records import new_id
from polarnext.reporting import Notes
from polarnext_datasets.exchange.importing import import_labels
from polarnext_datasets.formats.labels import LabelledClass, LabelledImage, LabelledObject, LabelSet
from polarnext_datasets.store.people import Person, add_person
from polarnext_datasets.store.project import Location, Project

WIDTH, HEIGHT, PEOPLE, SECONDS = 8000, 6000, 10, 60

# Runs in the page: one pointer or wheel event a frame, for three seconds.
_FRAME_RATE = """async (gesture) => {
  const { view } = await import('/editor/state/store.js');
  const { toCanvas } = await import('/editor/canvas/camera.js');
  const canvas = document.getElementById('active-layer');
  const { left, top } = canvas.getBoundingClientRect();
  const vertex = toCanvas(view.selected.outline[0][0].slice(0, 2));
  const [x, y] = gesture === 'drag' ? vertex : [400, 300];
  const at = (step) => ({ clientX: left + x + 150 * Math.sin(step / 20), clientY: top + y });
  const send = (type, step) => canvas.dispatchEvent(
    new PointerEvent(type, { ...at(step), pointerId: 1, button: gesture === 'pan' ? 2 : 0 }));
  if (gesture !== 'zoom') send('pointerdown', 0);
  const started = performance.now();
  let frames = 0;
  for (; performance.now() - started < 3000; frames += 1) {
    const deltaY = frames % 60 < 30 ? -30 : 30;
    if (gesture === 'zoom') canvas.dispatchEvent(new WheelEvent('wheel', { ...at(0), deltaY }));
    else send('pointermove', frames);
    await new Promise(requestAnimationFrame);
  }
  const rate = (1000 * frames) / (performance.now() - started);
  if (gesture !== 'zoom') send('pointerup', frames);
  return rate;
}"""


def crowded_project(folder: Path) -> Location:
    generator = np.random.default_rng(0)
    Image.fromarray(np.tile(data.astronaut(), (12, 16, 1))[:HEIGHT, :WIDTH]).save(folder / "0.jpg")
    centres = np.mgrid[80:WIDTH:160, 75:HEIGHT:150].reshape(2, -1).T
    rings = (ray_directions(64) * generator.uniform(52, 60, (64, 1)) + centre for centre in centres)
    objects = [LabelledObject(1, [[ring.round(2).ravel().tolist()]]) for ring in rings]
    for number in range(1, 31):
        Image.fromarray(data.astronaut()).save(folder / f"{number}.jpg")
    labels = LabelSet([LabelledImage(1, "0.jpg", None, objects)], [LabelledClass(1, "cell")])
    import_labels(location := Location.of(folder), labels, Notes(), "benchmark", finished=False)
    return location


def frame_rates(folder: Path) -> None:
    with running(folder) as address, chromium_page() as page:
        page.add_init_script("localStorage.setItem('polarnext-order', 'name')")
        page.goto(address)
        page.locator(".row.annotation .name").nth(3).click()
        for gesture in ("drag", "pan", "zoom"):
            page.wait_for_timeout(3000)
            rate = page.evaluate(_FRAME_RATE, gesture)
            report(f"{gesture.title()}: 8000x6000, 2,000 outlines", f"{rate:.0f} frames a second")


def edit_for_a_while(address: str, number: int) -> tuple[set[str], list[float]]:
    """The annotations that were confirmed, and each save's milliseconds. Any error is raised."""
    client, choose = httpx.Client(base_url=address, trust_env=False), random.Random(number)
    time.sleep(number * 0.4)
    client.post("/login", data={"name": f"person {number}", "password": "benchmark"})
    api = f"/editor-api/{client.get('/editor-api/latest').json()}"
    (class_id,) = client.get(api).json()["classes"]
    saved, times, end = set(), [], time.monotonic() + SECONDS
    while time.monotonic() < end:
        # A few images between them, so that they keep meeting.
        image_id, ring = choose.randint(2, 6), [choose.uniform(0, 500) for _ in range(40)]
        client.post(f"{api}/images/{image_id}/open", json={}).raise_for_status()
        for _ in range(5):
            after = {"class_id": class_id, "outline": [[ring]], "origin": "drawn"}
            change = {"entity": "annotation", "id": new_id(), "image_id": image_id, "after": after}
            started = time.perf_counter()
            client.post(
                f"{api}/operations", json={"kind": "add", "changes": [change]}
            ).raise_for_status()
            times.append(1000 * (time.perf_counter() - started))
            saved.add(str(change["id"]))
            client.get(api).raise_for_status()
            time.sleep(choose.uniform(0.1, 0.5))
    return saved, times


def team(location: Location) -> None:
    with Project(location) as project:
        for number in range(PEOPLE):
            add_person(project, Person(name=f"person {number}", reviewer=False), "benchmark")
        with running(location.images, "--login") as address, ThreadPoolExecutor(PEOPLE) as pool:
            saved, times = zip(
                *pool.map(edit_for_a_while, [address] * PEOPLE, range(PEOPLE)), strict=True
            )
        confirmed = set().union(*saved)
        lost = confirmed - {row["id"] for row in project.run("SELECT id FROM annotations")}
    result = f"{len(confirmed):,} edits, no error, {len(lost)} lost; {spread(sum(times, []))}"  # noqa: RUF017
    report("Ten people editing for a minute", result)


def main() -> None:
    print("| Case | Result |\n|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        location = crowded_project(Path(scratch))
        frame_rates(location.images)
        team(location)


if __name__ == "__main__":
    main()
