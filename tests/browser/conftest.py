import pytest
from playwright.sync_api import sync_playwright

from driving import CHROMIUM, QUIET, Editor, Server


@pytest.fixture(scope="module")
def browser():
    assert CHROMIUM, "Chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


@pytest.fixture
def server(browser, project):
    server = Server(project.location.images)
    yield server
    server.stop()


@pytest.fixture
def editor(browser, server):
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    editor = Editor(context.new_page(), server.address)
    editor.wait_for_image("1.png")
    yield editor
    context.close()
    assert editor.problems == []
