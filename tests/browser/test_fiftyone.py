import json

import pytest
from playwright.sync_api import expect

from driving import SLOW
from polarnext_app.workflows.labels import import_file
from reviewing import Review, points
from support import HEIGHT, WIDTH, annotations_on, edit, square, write_json


@pytest.fixture
def review(fiftyone, project, scenes, tmp_path):
    """Four finished images, the first of them open again."""
    import_file(project.location, write_json(tmp_path / "labels.json", scenes))
    review = Review(project, fiftyone)
    review.sync()
    review.tag("rework", comment="<b>Check</b> the box")
    review.sync()
    yield review
    review.dataset.delete()


def drag_in_app(app, start, end):
    """Selects the polyline at `start`, and drags that vertex. Positions are image pixels."""
    app.click("[data-cy=annotate]")
    app.locator("[data-cy^=annotate-label-]", has_text="box").click()
    expect(app.get_by_text("4 vertices")).to_be_visible()
    frame = app.locator("[data-cy=lighter-sample-image]").bounding_box()

    def move(x, y):
        place = frame["x"] + x / WIDTH * frame["width"], frame["y"] + y / HEIGHT * frame["height"]
        app.mouse.move(*place, steps=3)

    with app.expect_response(lambda response: response.request.method == "PATCH") as saved:
        move(*start)
        app.mouse.down()
        move(*end)
        app.mouse.up()
    assert saved.value.ok


def test_a_vertex_dragged_in_the_app_reaches_the_editor_and_the_export(review, editor):
    page, (_, (key, box)) = editor.page, review.ours.items()
    expect(page.locator("#remark")).to_contain_text("<b>Check</b> the box")
    # The App asks other sites for fonts and news, and would open under an advertisement.
    page.context.route(lambda url: "//127.0.0.1:" not in url, lambda route: route.abort())
    page.context.add_init_script("window.IS_PLAYWRIGHT = true")
    with page.context.expect_page(timeout=SLOW) as opened:
        page.click("#show-in-fiftyone")
    app, ring, target = opened.value, box.outline[0][0], [92, 130]
    app.set_default_timeout(60_000)
    drag_in_app(app, ring[:2], target)

    app.get_by_text("Open in annotator").click()
    link = app.get_by_role("link", name="Open 1.png in the annotator").get_attribute("href")
    app.close()
    assert link == page.url

    page.click("#sync")
    editor.notice("Took 1 change")
    editor.wait_until(f"view.image.annotations['{key}'].origin === 'review'")
    shown = editor.read(f"view.image.annotations['{key}'].outline[0][0]")
    assert (shown[:2], shown[2:]) == (pytest.approx(target, abs=0.5), ring[2:])

    page.click("#finish")
    page.click("#export")
    with page.expect_download() as download:
        page.click("#start-export")
    exported = json.loads(download.value.path().read_text())["annotations"]
    assert [found["segmentation"] for found in exported if found["id"] == 2] == [[shown]]


def test_the_annotator_chooses_between_two_versions(review, editor, project):
    page, (disc, box) = editor.page, review.ours
    mine, theirs = [[square(10, 10, 30)]], [[square(20, 20, 50)]]
    review.change(disc, points=points(theirs), label="<i>oval</i>")
    edit(project, "1.png", disc, outline=mine)
    review.change(box)
    edit(project, "1.png", box, crowd=True)
    review.sync()

    def outlines_after(button):
        page.click(button)
        editor.saved()
        return {key: found.outline for key, found in annotations_on(project, "1.png").items()}

    question = page.locator("#conflict-text")
    expect(question).to_contain_text("the reviewer's “<i>oval</i>”. (1 more)")
    kept = outlines_after("#keep-ours")
    assert (kept.keys(), kept[disc]) == ({disc, box}, mine)
    assert len(outlines_after("#undo")) == 3
    kept = outlines_after("#keep-theirs")
    assert (kept.keys(), kept[disc], review.name_of(disc)) == ({disc, box}, theirs, "<i>oval</i>")

    expect(question).to_have_text("The reviewer deleted an object that was edited here.")
    page.click("#keep-ours")
    expect(question).to_be_hidden()
    review.sync()
    review.tag("approved")
    review.sync()
    assert review.sample().status == "approved"
    assert review.labels().keys() == {disc, box}
