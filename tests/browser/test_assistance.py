import shapely
from playwright.sync_api import expect

from driving import SLOW
from polarnext.geometry.outlines import to_shape
from polarnext_datasets.store.coverage import regions_of
from polarnext_datasets.store.models import current_model
from polarnext_datasets.store.statistics import actions_per_object
from support import annotations_on, image_named


def iou(first, second):
    return (first & second).area / (first | second).area


def test_clicks_then_a_model_that_trains_by_itself(editor, project, scenes):
    page = editor.page
    disc, box = (to_shape([found["segmentation"]]) for found in scenes["annotations"][:2])
    page.click("#show-models")
    page.check("#automatic-training")
    editor.press("Escape")
    editor.add_class("thing")
    editor.press("n")
    editor.wait_until("!state.preparing")

    before = editor.pixels()
    with page.expect_response("**/sam/outline", timeout=SLOW):
        editor.hover(*disc.centroid.coords[0])
    page.wait_for_timeout(100)
    assert editor.pixels() != before
    assert annotations_on(project, "1.png") == {}
    editor.click(*disc.centroid.coords[0])
    editor.drag(box.bounds[:2], box.bounds[2:])
    editor.saved()
    shapes = [to_shape(found.outline) for found in annotations_on(project, "1.png").values()]
    assert [iou(*pair) > 0.9 for pair in zip(shapes, (disc, box), strict=True)] == [True, True]

    editor.press("f")
    editor.wait_for_image("2.png")
    expect(page.locator("#show-proposals")).to_be_visible(timeout=SLOW)
    editor.press("g")
    editor.wait_until("state.proposals?.model_id")
    shown = [to_shape(outline) for outline in editor.read("view.objects.map((one) => one.outline)")]
    for found in scenes["annotations"][2:4]:
        assert max(iou(shape, to_shape([found["segmentation"]])) for shape in shown) > 0.8
    assert current_model(project).card.trained_images == 1
    assert actions_per_object(project) == {None: (2 + 1) / 2}


def test_correcting_by_clicks_more_like_these_and_finished_rectangles(editor, project, scenes):
    disc, box = (to_shape([found["segmentation"]]) for found in scenes["annotations"][:2])
    x, y = disc.centroid.coords[0]
    half = disc & shapely.box(0, 0, 192, y + 5)
    editor.add_class("thing")
    editor.draw(shapely.get_coordinates(half)[:-1].ravel().tolist())
    editor.press("n")
    editor.click(x, y - 12)
    editor.click(x, y + 18, holding="Control")
    editor.saved()
    (annotation,) = annotations_on(project, "1.png").values()
    assert iou(to_shape(annotation.outline), disc) > 0.9

    editor.page.click("#more-like-these")
    editor.wait_until("!state.proposing && state.proposals?.threshold")
    editor.page.locator("#threshold").fill("0.05")
    best = editor.read("view.objects.find(({ proposal }) => proposal)")
    assert iou(to_shape(best["outline"]), box) > 0.8

    editor.press("Shift+F")
    left, top, right, bottom = box.centroid.buffer(12).bounds
    editor.drag((left, top), (right, bottom))
    editor.saved()
    image = image_named(project, "1.png")
    assert best["id"] in annotations_on(project, "1.png")
    assert (len(regions_of(project, image.id)), image.status) == (1, "started")
    editor.click(*box.centroid.coords[0])
    editor.saved()
    assert regions_of(project, image.id) == {}


def test_matching_classes_to_the_everyday_model(editor, project):
    page = editor.page
    for name in ("Cats", "ball", "dent"):
        editor.add_class(name)
    page.click("#offer-everyday")
    expect(page.locator("#everyday-matches select").first).to_have_value("cat", timeout=SLOW)
    page.locator("#everyday-matches select").nth(1).select_option("sports ball")
    page.click("#use-everyday")
    editor.wait_until("state.proposals?.model_id === 1")
    assert [found.name for found in current_model(project).card.classes] == ["cat", "sports ball"]
    expect(page.locator("#model-text")).to_contain_text("everyday objects")
