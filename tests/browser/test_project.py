"""Working through a project: classes, the list, the grid, history, progress and a team."""

import random

from playwright.sync_api import expect

from driving import Editor, Server
from polarnext_datasets.store.classes import ClassFinder, classes_of
from polarnext_datasets.store.history import history
from polarnext_datasets.store.people import Person, add_person
from support import annotations_on, apply, draw, image_named, set_status, square


def names_on(project, path):
    classes = classes_of(project)
    return [classes[found.class_id].name for found in annotations_on(project, path).values()]


def test_finding_merging_and_deleting_classes(editor, project):
    page, finder = editor.page, ClassFinder(project)
    for number in range(1000):
        finder.add(f"kind {number}")
    apply(project, *finder.changes)
    for path, name in (("1.png", "kind 0"), ("2.png", "kind 1"), ("3.png", "kind 1")):
        draw(project, path, [[square(20, 20, 60)]], name)
    editor.wait_until("view.objects.length")
    editor.click(30, 30)
    editor.press("c")
    page.keyboard.type("987\n")
    editor.saved()
    assert names_on(project, "1.png") == ["kind 987"]

    page.fill("#class-name", "kind 1")
    page.get_by_label("Edit kind 1", exact=True).click()
    page.select_option("#class-heir", label="Merge it into kind 2")
    page.get_by_role("button", name="Merge 2 objects on 2 images").click()
    editor.saved()
    assert names_on(project, "3.png") == ["kind 2"]
    page.fill("#class-name", "kind 2")
    page.get_by_label("Edit kind 2", exact=True).click()
    page.get_by_role("button", name="Delete 2 objects on 2 images").click()
    editor.saved()
    assert (names_on(project, "3.png"), len(classes_of(project))) == ([], 998)
    page.focus("#active-layer")
    editor.press("Control+z", "Control+z")
    editor.saved()
    assert (names_on(project, "3.png"), len(classes_of(project))) == (["kind 1"], 1000)


def test_the_list_the_grid_and_the_progress_page(editor, project):
    page, hostile = editor.page, "<img src=x onerror=alert(1)>"
    for path, name in (("1.png", "cat"), ("2.png", "cat"), ("3.png", "cat"), ("3.png", hostile)):
        draw(project, path, [[square(20, 20, 60)]], name)
    set_status(project, "2.png")
    rows = page.locator("#image-list .name")
    page.get_by_label("Status", exact=True).select_option("to do")
    expect(rows).to_have_text(["1.png", "3.png", "4.png"])
    page.select_option("#class-filter", label="cat")
    expect(rows).to_have_text(["1.png", "3.png"])
    page.focus("#active-layer")
    editor.press("d")
    editor.wait_for_image("3.png")
    editor.press("/")
    page.keyboard.type("1.P\n")
    editor.wait_for_image("1.png")
    expect(rows).to_have_text(["1.png"])

    editor.press("z")
    cells = page.locator("#grid-cells figure")
    expect(cells).to_have_count(3)
    page.wait_for_function("[...document.images].every((image) => image.naturalWidth)")
    cells.nth(0).locator("img").click()
    cells.nth(1).locator("img").click()
    page.click("#grid-move")
    expect(cells).to_have_count(1)
    cells.locator("img").click()
    page.click("#grid-delete")
    expect(cells).to_have_count(0)
    assert [names_on(project, f"{n}.png") for n in (1, 2, 3)] == [[hostile]] * 3
    editor.press("Escape")

    page.click("#show-progress")
    expect(page.locator("#progress-page :is(canvas, svg.marks)").first).to_be_visible()
    assert page.locator("img[src=x]").count() == 0


def test_history_names_authors_and_restores(editor, project):
    first = draw(project, "1.png", [[square(20, 20, 60)]])
    editor.wait_until("view.objects.length")
    before = annotations_on(project, "1.png")
    editor.click(30, 30)
    editor.drag((20, 20), (5, 5))
    editor.draw(square(100, 20, 40))
    editor.saved()
    latest = annotations_on(project, "1.png")
    editor.press("u")
    row = editor.page.locator("#history-rows tr", has_text="tester")
    expect(row).to_contain_text("added thing")
    row.get_by_role("button", name="Restore").click()
    editor.wait_until("view.objects.length === 1")
    editor.saved()
    assert annotations_on(project, "1.png") == before != {first: latest[first]}
    editor.press("Control+z")
    editor.saved()
    assert annotations_on(project, "1.png") == latest


def test_a_team_is_handed_different_images_and_a_reviewer_decides(browser, project):
    add_person(project, Person(name="annotator", reviewer=False), "first password")
    add_person(project, Person(name="reviewer", reviewer=True), "second password")
    server = Server(project.location.images, "--login")

    def log_in(name, password):
        page = browser.new_context().new_page()
        page.goto(server.address)
        page.get_by_label("Name").fill(name)
        page.get_by_label("Password").fill(password)
        page.get_by_role("button").click()
        page.wait_for_url(lambda address: "login" not in address)
        return Editor(page, server.address)

    try:
        annotator = log_in("annotator", "first password")
        annotator.wait_for_image("1.png")
        reviewer = log_in("reviewer", "second password")
        reviewer.wait_for_image("3.png")
        expect(annotator.page.locator("#open-folder")).to_have_count(0)
        annotator.draw(square(20, 20, 60))
        annotator.press("f")
        annotator.wait_for_image("2.png")
        annotator.press("f")
        annotator.notice("last image")
        expect(annotator.page.locator("#approve")).to_be_hidden()

        reviewer.page.get_by_title("1.png: finished").click()
        reviewer.wait_for_image("1.png")
        reviewer.press("w")
        reviewer.page.keyboard.type("<b>Too small</b>\n")
        reviewer.wait_for_image("2.png")
        expect(reviewer.page.locator("#remark")).to_contain_text("Also open with annotator")
        reviewer.press("y")
        reviewer.notice("last image")
        reviewer.saved()
        annotator.press("a")
        expect(annotator.page.locator("#remark")).to_contain_text("Sent back: <b>Too small</b>")
        assert [image_named(project, f"{n}.png").status for n in (1, 2)] == ["rework", "approved"]
        assert [entry.author for entry in history(project, 1)] == ["annotator"] * 2 + ["reviewer"]
        assert annotator.problems + reviewer.problems == []
    finally:
        for context in browser.contexts:
            context.close()
        server.stop()


def test_random_edits_undos_reloads_and_lost_requests_end_in_agreement(editor, project):
    choose, network, lost = random.Random(4), random.Random(5), []

    def unreliable(route):
        fate = network.choices(["arrives", "request lost", "answer lost"], [6, 1, 1])[0]
        if fate == "arrives":
            return route.continue_()
        lost.append(fate)
        if fate == "answer lost":
            route.fetch()
        return route.abort()

    def select():
        if objects := editor.read("view.objects"):
            editor.page.click(f"#object-{choose.choice(objects)['id']} .name")
            return editor.read("view.selected.outline[0][0].slice(0, 2)")
        return None

    def reload():
        # What is on screen before a reload must be on screen after it, saved or not.
        editor.wait_until("!state.asking")
        shown = editor.read("view.image.annotations")
        editor.page.reload()
        editor.wait_for_image("1.png")
        assert editor.read("view.image.annotations") == shown

    def spot():
        return choose.uniform(5, 140), choose.uniform(5, 110)

    editor.page.route("**/operations", unreliable)
    editor.add_class("first")
    editor.add_class("second")
    actions = {
        "draw": lambda: editor.draw(square(*spot(), choose.uniform(15, 40))),
        "drag": lambda: (vertex := select()) and editor.drag(vertex, spot()),
        "class": lambda: select() and editor.press(choose.choice("12")),
        "delete": lambda: select() and editor.press("Delete"),
        "undo": lambda: editor.press("Control+z"),
        "redo": lambda: editor.press("Control+y"),
        "reload": reload,
    }
    for action in choose.choices(list(actions.values()), [5, 5, 2, 1, 3, 2, 1], k=70):
        action()
        editor.wait_until("!state.asking")
    editor.saved()
    stored = {k: v.model_dump(mode="json") for k, v in annotations_on(project, "1.png").items()}
    assert editor.read("view.image.annotations") == stored
    assert len(stored) > 3
    assert {"request lost", "answer lost"} <= set(lost)
