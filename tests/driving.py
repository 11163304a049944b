"""Running the real server, and using its page with real pointer and key events."""

import contextlib
import re
import shutil
import subprocess
import sys

from playwright.sync_api import expect

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
# Generous, for waits that include loading torch or FiftyOne on a slow machine.
SLOW = 180_000
expect.set_options(timeout=20_000)


class Server:
    def __init__(self, *arguments, port=0):
        command = [sys.executable, "-m", "polarnext_app", "annotate", *arguments, "--no-browser"]
        self.process = subprocess.Popen(
            [*command, "--port", str(port)], stdout=subprocess.PIPE, text=True
        )
        found = next(
            filter(None, (re.search(r"http://\S+:(\d+)/", line) for line in self.process.stdout))
        )
        self.address, self.port = found[0], int(found[1])

    def stop(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


class Editor:
    """Positions are image pixels."""

    def __init__(self, page, address):
        self.page, self.problems = page, []
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("request", self._note_foreign)
        page.on("dialog", self._answer)
        page.add_init_script("localStorage.setItem('polarnext-order', 'name')")
        page.goto(address)
        self.wait_until("state.overview")

    def _answer(self, dialog):
        if dialog.type != "beforeunload":
            self.problems.append(f"a script opened a dialog: {dialog.message}")
        dialog.accept()

    def _note_foreign(self, request):
        if not request.url.startswith(("http://127.0.0.1:", "data:", "blob:")):
            self.problems.append(f"request to {request.url}")

    def read(self, expression):
        """The page's own state, to know where things are."""
        return self.page.evaluate(
            f"""async () => {{
              const {{ state, view }} = await import('/editor/state/store.js');
              const {{ camera, toCanvas, toImage }} = await import('/editor/canvas/camera.js');
              const {{ previews }} = await import('/editor/tools/previews.js');
              const {{ shownCandidates }} = await import('/editor/tools/starting-points.js');
              return {expression};
            }}"""
        )

    def wait_until(self, expression):
        for _ in range(SLOW // 25):
            if self.read(f"Boolean({expression})"):
                return
            self.page.wait_for_timeout(25)
        raise TimeoutError(expression)

    def wait_for_image(self, name):
        self.wait_until(f"view.image?.image.path === {name!r} && !state.proposing && camera.width")

    def saved(self):
        self.wait_until("!state.asking")
        expect(self.page.locator("#save-state")).to_have_text("Saved")

    def on_screen(self, x, y):
        left, top = self.read(f"toCanvas([{x}, {y}])")
        canvas = self.page.locator("#active-layer").bounding_box()
        return canvas["x"] + left, canvas["y"] + top

    def hover(self, x, y):
        self.page.mouse.move(*self.on_screen(x, y))

    @contextlib.contextmanager
    def _held(self, key):
        if key:
            self.page.keyboard.down(key)
        yield
        if key:
            self.page.keyboard.up(key)

    def click(self, x, y, holding=None):
        with self._held(holding):
            self.page.mouse.click(*self.on_screen(x, y))

    def drag(self, start, *points, release=True, holding=None):
        self.hover(*start)
        path = [self.on_screen(*point) for point in points]
        with self._held(holding):
            self.page.mouse.down()
            for point in path:
                self.page.mouse.move(*point, steps=5)
            if release:
                self.page.mouse.up()

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def draw(self, ring):
        self.trace("p", ring)

    def trace(self, tool, ring):
        self.press(tool)
        for x, y in zip(ring[::2], ring[1::2], strict=True):
            self.click(x, y)
        self.press("Enter", "v")

    def add_class(self, name):
        self.page.fill("#class-name", name)
        self.press("Enter")

    def upload(self, button, path):
        with self.page.expect_file_chooser() as chooser:
            self.page.click(button)
        chooser.value.set_files(path)

    def notice(self, text):
        """Waits for it, and closes it."""
        notice = self.page.locator(".notice", has_text=text)
        expect(notice).to_be_visible(timeout=SLOW)
        notice.get_by_label("Close").click()

    def pixels(self):
        self.page.evaluate(
            "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
        )
        return self.page.evaluate(
            "[...document.querySelectorAll('canvas')].map((c) => c.toDataURL())"
        )
