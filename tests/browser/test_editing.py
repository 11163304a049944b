import pytest
from playwright.sync_api import expect

from driving import Editor, Server
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.history import history
from support import annotations_on, image_named, paint_scenes, square, write_json

SQUARE = square(20, 20, 60)


def rings(editor, project, name="1.png"):
    editor.saved()
    stored = annotations_on(project, name).values()
    return [[round(value) for value in annotation.outline[0][0]] for annotation in stored]


def test_drawing_correcting_and_undoing(editor, project):
    editor.press("p")
    for vertex in ((20, 20), (80, 20), (150, 150)):
        editor.click(*vertex)
    editor.press("Control+z")
    for vertex in ((80, 80), (20, 80), (20, 20)):
        editor.click(*vertex)
    assert rings(editor, project) == [SQUARE]
    assert [found.name for found in classes_of(project).values()] == ["object"]

    editor.press("v")
    editor.click(35, 35)
    requests = []
    editor.page.on(
        "request", lambda request: "operations" in request.url and requests.append(request)
    )
    editor.drag((20, 20), (10, 12), release=False)
    assert requests == []
    editor.page.mouse.up()
    editor.drag((80, 50), (100, 50))
    editor.click(50, 80)
    steps = [rings(editor, project)]
    assert steps[0] == [[10, 12, 80, 20, 100, 50, 80, 80, 50, 80, 20, 80]]
    editor.click(80, 20, holding="Alt")
    steps.append(rings(editor, project))
    editor.click(50, 80)
    editor.press("Delete")
    steps.append(rings(editor, project))
    assert steps[-1] == [[10, 12, 100, 50, 80, 80, 20, 80]]
    editor.drag((10, 12), (5, 100), release=False)
    editor.press("Escape")
    editor.page.mouse.up()
    editor.press("Delete")
    assert rings(editor, project) == []

    for expected in reversed(steps):
        editor.press("Control+z")
        assert rings(editor, project) == expected
    editor.press("Control+Shift+z")
    assert rings(editor, project) == steps[1]
    assert [entry.kind for entry in history(project, 1)][-2:] == ["undo", "redo"]

    # Moving on keeps a polygon that was not closed, and undo finds its way back.
    editor.press("p")
    for vertex in ((120, 20), (170, 20), (170, 70)):
        editor.click(*vertex)
    editor.press("f")
    editor.wait_for_image("2.png")
    assert len(rings(editor, project)) == 2
    editor.press("Control+z")
    editor.wait_for_image("1.png")
    expect(editor.page.locator("#skip")).to_be_visible()
    editor.saved()
    assert image_named(project, "1.png").status == "started"


def test_zoom_classes_and_text_that_looks_like_markup(editor, project):
    before = editor.on_screen(150, 40)
    editor.hover(150, 40)
    editor.page.mouse.wheel(0, -200)
    editor.wait_until("!camera.fitted")
    assert editor.on_screen(150, 40) == pytest.approx(before, abs=1)
    target = editor.on_screen(130, 60)
    editor.drag((150, 40), (130, 60))
    assert editor.on_screen(150, 40) == pytest.approx(target, abs=1)
    editor.press("0")

    name = "<img src=x onerror=alert(1)> fd"
    editor.page.click("#class-name")
    editor.page.keyboard.type(f"{name}\n")
    editor.add_class("second")
    editor.draw(SQUARE)
    editor.click(35, 35)
    editor.press("1")
    expect(editor.page.locator(".row.annotation .name")).to_have_text(name)
    assert editor.page.locator("#side img").count() == 0
    editor.page.get_by_label(f"Edit {name}").click()
    editor.page.keyboard.type("first\n")
    editor.saved()
    (annotation,) = annotations_on(project, "1.png").values()
    assert classes_of(project)[annotation.class_id].name == "first"
    assert image_named(project, "1.png").status == "started"


def test_edits_outlive_a_lost_answer_a_dead_server_and_a_closed_tab(editor, server, project):
    def lose_answer(route):
        route.fetch()
        route.abort()

    editor.add_class("thing")
    editor.saved()
    editor.page.route("**/operations", lose_answer, times=1)
    editor.draw(SQUARE)
    assert rings(editor, project) == [SQUARE]
    assert len(history(project, 1)) == 1

    server.stop()
    editor.draw(square(100, 20, 40))
    expect(editor.page.locator("#save-state")).to_contain_text("1 edit kept in this browser")
    editor.page.close()
    restarted = Server(project.location.images, port=server.port)
    try:
        again = Editor(editor.page.context.new_page(), restarted.address)
        assert rings(again, project) == [SQUARE, square(100, 20, 40)]
    finally:
        restarted.stop()


def test_two_tabs_cannot_overwrite_each_other_silently(editor, server, project):
    editor.draw(SQUARE)
    editor.saved()
    other = Editor(editor.page.context.new_page(), server.address)
    other.wait_for_image("1.png")
    for tab in (editor, other):
        tab.click(35, 35)
    other.drag((80, 80), (120, 120), release=False)
    editor.drag((20, 20), (5, 5))
    theirs = rings(editor, project)
    other.page.mouse.up()
    expect(other.page.locator("#refusal")).to_contain_text("Someone else changed")
    assert rings(editor, project) == theirs
    other.page.click("#keep-mine")
    assert rings(other, project) == [[20, 20, 80, 20, 120, 120, 20, 80]]
    editor.wait_until("view.objects[0].outline[0][0][4] > 119")


def test_opening_a_folder_adding_images_and_importing(editor, tmp_path):
    page, elsewhere = editor.page, tmp_path / "elsewhere"
    document = paint_scenes(tmp_path / "outside", 2)
    elsewhere.mkdir()
    page.click("#open-folder")
    page.keyboard.type(f"{elsewhere}/typo\n")
    editor.notice("typo is not a folder")
    page.fill("#folder-path input", str(elsewhere))
    page.click("#open-path")
    expect(page.locator("#project-name")).to_have_text("elsewhere")
    expect(page.locator("#empty-state")).to_contain_text("Drop images here")
    page.click("#train")
    editor.notice("no finished image")

    editor.upload("#add-images", tmp_path / "outside" / "1.png")
    editor.wait_for_image("1.png")
    page.evaluate(
        """(bytes) => {
          const dataTransfer = new DataTransfer();
          dataTransfer.items.add(new File([new Uint8Array(bytes)], '2.png'));
          document.body.dispatchEvent(new DragEvent('drop', { dataTransfer, bubbles: true }));
        }""",
        list((tmp_path / "outside" / "2.png").read_bytes()),
    )
    expect(page.locator("#image-counts")).to_have_text("0 of 2 finished")
    page.click("#import-labels")
    editor.upload("#pick-files", write_json(tmp_path / "bad.json", []))
    page.click("#start-import")
    expect(page.locator("#import-problem")).to_contain_text("bad.json is not a COCO")
    editor.upload("#pick-files", write_json(tmp_path / "labels.json", document))
    page.click("#start-import")
    expect(page.locator("#image-counts")).to_have_text("2 of 2 finished")
    expect(page.locator(".row.annotation")).to_have_count(2)
