"""The waits of someone who starts the demo, and then a project, in Chromium. speed.py runs this.

With SCREENSHOTS set to a folder, it also takes the manual's pictures.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Page, sync_playwright
from timing import report, running, spread

from polarnext.geometry.outlines import to_shape
from polarnext.geometry.rays import deepest_point
from polarnext.records import Point
from polarnext_datasets.demo import make_demo

_SCREENSHOTS = os.environ.get("SCREENSHOTS")
# Runs in the page: the milliseconds from each call of `act` until the frame after `done` holds.
_TIMED = """async (repeats) => {
  const { state, update, view, watch } = await import('/editor/state/store.js');
  const edits = await import('/editor/state/edits.js');
  const { finish } = await import('/editor/state/statuses.js');
  const { undo } = await import('/editor/state/history.js');
  const { outlineFromClick } = await import('/editor/tools/starting-points.js');
  const { clickTool } = await import('/editor/tools/clicks.js');
  const { settled } = await import('/editor/state/pending.js');
  const times = [];
  for (let round = 0; round < repeats; round += 1) {
    const [before, started] = [view.image.image.id, performance.now()];
    await (ACT);
    await new Promise((resolve) => {
      const check = () => (DONE) && resolve();
      watch(() => [Math.random()], check);
      check();
    });
    await new Promise(requestAnimationFrame);
    times.push(performance.now() - started);
    await (AFTER);
    await new Promise((resolve) => setTimeout(resolve, PAUSE));
  }
  return times;
}"""
_DURATIONS = """(route) => performance.getEntriesByType('resource')
  .filter(({ name }) => name.endsWith(route)).map(({ duration }) => duration)"""
_OPEN_PATH = "async () => (await import('/editor/state/store.js')).view.image.image.path"
_CLICK_ALL = """async (points) => {
  const { clickTool } = await import('/editor/tools/clicks.js');
  for (const point of points) clickTool.click(point, {});
}"""


def timed(page: Page, repeats: int, act: str, done: str, after: str = "0", pause: int = 100) -> str:
    script = _TIMED
    for name, text in {"ACT": act, "DONE": done, "AFTER": after, "PAUSE": str(pause)}.items():
        script = script.replace(name, text)
    return spread(page.evaluate(script, repeats))


def timed_clicks(page: Page, act: str, route: str) -> str:
    page.evaluate(
        "performance.setResourceTimingBufferSize(1e4); performance.clearResourceTimings()"
    )
    on_screen = timed(page, 40, act, "true", "undo()")
    return f"answered in {spread(page.evaluate(_DURATIONS, route))}; on screen in {on_screen}"


def take_picture(page: Page, file: Path) -> None:
    page.wait_for_selector(".notice", state="detached")
    for _ in range(3):
        page.locator(".row.proposal", has_not_text="starfish").get_by_label("Accept").first.click()
    page.locator(".row.proposal .name", has_text="starfish").first.click()
    page.wait_for_timeout(500)
    page.screenshot(path=file)
    page.keyboard.press("Escape")


def use_demo(page: Page, address: str, started: float) -> None:
    page.goto(address)
    page.wait_for_selector("#finish:enabled")
    report(
        "From the command to the demo's editable image", f"{time.perf_counter() - started:.1f} s"
    )
    add = "edits.addAnnotation({ outline: [[[9, 9, 90, 9, 90, 90]]] })"
    report("An edit saved, during training", timed(page, 20, add, "!state.outbox.length", "undo()"))
    page.click("#show-proposals", timeout=120_000)
    page.wait_for_selector(".row.proposal")
    report(
        "From the command to the demo's first proposals", f"{time.perf_counter() - started:.0f} s"
    )
    page.wait_for_timeout(8000)
    if _SCREENSHOTS:
        take_picture(page, Path(_SCREENSHOTS, "demo.png"))

    click = "outlineFromClick(view.objects[round % view.objects.length].start, true)"
    report("A click to the model's polygon", timed_clicks(page, click, "outline-from"))
    page.keyboard.press("n")
    page.wait_for_selector("#proposing", state="hidden")
    page.wait_for_timeout(4000)
    click = "clickTool.click(view.objects[0].start.map((at) => at + round / 4), {}) ?? settled()"
    select = "update({ selection: [view.objects[0].id] })"
    report("A click to SAM's outline", timed_clicks(page, f"({select}, {click})", "sam/outline"))
    page.keyboard.press("v")
    shown = "view.image.image.id !== before && state.proposals"
    report("Finish to the next image's proposals", timed(page, 10, "finish()", shown, pause=4000))


def first_image(page: Page, address: str, started: float, centres: dict[str, list[Point]]) -> None:
    """A new project, with its first image outlined by clicks."""
    page.goto(address)
    page.wait_for_selector("#finish:enabled")
    report("From `annotate FOLDER` to an editable image", f"{time.perf_counter() - started:.1f} s")
    page.fill("#class-name", "object")
    page.keyboard.press("Enter")
    started = time.perf_counter()
    page.keyboard.press("n")
    page.wait_for_selector("#proposing")
    page.wait_for_selector("#proposing", state="hidden")
    report(
        "From choosing the click tool to its first use", f"{time.perf_counter() - started:.1f} s"
    )
    page.evaluate(_CLICK_ALL, centres[page.evaluate(_OPEN_PATH)])
    if _SCREENSHOTS:
        page.wait_for_timeout(2000)
        page.screenshot(path=Path(_SCREENSHOTS, "first-image.png"))
    page.keyboard.press("f")
    started = time.perf_counter()
    page.click("#show-proposals", timeout=120_000)
    page.wait_for_selector(".row.proposal")
    report("From finishing the first image to proposals", f"{time.perf_counter() - started:.0f} s")


@contextmanager
def chromium_page() -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        yield browser.new_page(viewport={"width": 1366, "height": 768})


def measure_demo(scratch: Path) -> None:
    with chromium_page() as page:
        os.environ["XDG_DATA_HOME"], started = str(scratch), time.perf_counter()
        with running() as address:
            use_demo(page, address, started)


def measure_new_project(folder: Path) -> None:
    centres = {
        image.file_name: [deepest_point(to_shape(found.outline)) for found in image.objects]
        for image in make_demo(folder, 6).images
    }
    with chromium_page() as page:
        started = time.perf_counter()
        with running(folder) as address:
            first_image(page, address, started, centres)


def measure(scratch: Path) -> None:
    measure_demo(scratch)
    measure_new_project(scratch / "beach")
