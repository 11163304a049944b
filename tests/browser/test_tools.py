"""Each tool, with real pointer and key events, checked against the stored geometry."""

import json

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

from driving import Server
from polarnext.geometry.outlines import is_simple, to_shape
from polarnext.geometry.rays import ray_directions
from polarnext_app.workflows.labels import export_file
from support import annotations_on, draw, set_status, square

SQUARE = square(40, 40, 60)


@pytest.fixture
def stored(editor, project):
    """Draws and selects SQUARE. Returns a reader of the stored outlines."""

    def outlines(name="1.png"):
        editor.saved()
        return [found.outline for found in annotations_on(project, name).values()]

    editor.draw(SQUARE)
    editor.click(50, 50)
    return outlines


def areas(outlines):
    return pytest.approx([to_shape(outline).area for outline in outlines], rel=0.02)


def bounds(outline):
    return [round(side) for side in to_shape(outline).bounds]


def test_redrawing_a_stretch_by_clicks_and_freehand(editor, stored):
    editor.press("e")
    for point in ((50, 40), (70, 20), (90, 40)):
        editor.click(*point)
    assert areas(stored()) == [3600 + 400]
    editor.drag((100, 50), (80, 70), (100, 90))
    assert areas(stored()) == [3600]
    assert not shapely.contains_xy(to_shape(stored()[0]), 95, 70)


def test_the_brush_adds_cuts_and_starts_new_objects(editor, stored):
    editor.press("b")
    radius = 14 / editor.read("camera.scale")
    editor.drag((90, 70), (140, 70))
    assert areas(stored()) == [3600 + 80 * radius + np.pi * radius**2 / 2]
    editor.drag((60, 20), (60, 120), holding="Alt")
    assert len(stored()[0]) == 2
    editor.press("Escape", ".", ".", ".")
    editor.click(160, 130)
    assert to_shape(stored()[1]).area == pytest.approx(np.pi * (radius * 1.25**3) ** 2, rel=0.06)


def test_several_vertices_move_and_go_together(editor, stored):
    editor.click(70, 40)
    editor.drag((60, 30), (110, 50), holding="Shift")
    editor.drag((100, 40), (110, 20))
    editor.press("ArrowLeft")
    assert np.round(stored()[0][0][0]).tolist() == [40, 40, 79, 20, 109, 20, 100, 100, 40, 100]
    editor.press("Delete")
    assert np.round(stored()[0][0][0]).tolist() == [40, 40, 100, 100, 40, 100]


def test_the_vertex_slider_goes_down_and_back(editor, project):
    circle = [[(ray_directions(90) * 50 + 80).round(2).ravel().tolist()]]
    key = draw(project, "1.png", circle)
    editor.wait_until("view.objects.length")
    editor.click(80, 60)
    slider = editor.page.locator("#vertex-slider")
    expect(slider).to_be_enabled()
    slider.press("Home")
    editor.saved()
    assert len(annotations_on(project, "1.png")[key].outline[0][0]) <= 16
    slider.press("End")
    editor.saved()
    assert annotations_on(project, "1.png")[key].outline == circle


def test_grow_shrink_move_copy_and_paste(editor, stored):
    editor.page.click("#grow")
    editor.page.click("#grow")
    assert bounds(stored()[0]) == [38, 38, 102, 102]
    editor.press(",")
    assert 3600 < to_shape(stored()[0]).area < 64**2
    editor.press("Control+z", "Control+z", "Control+z")
    assert bounds(stored()[0]) == [40, 40, 100, 100]
    editor.drag((50, 50), (190, 60), holding="Alt")
    assert bounds(stored()[0]) == [132, 50, 192, 110]
    editor.press("Control+c", "d")
    editor.wait_for_image("2.png")
    editor.press("Control+v", "Control+d")
    first, second = stored("2.png")
    assert first == stored()[0]
    assert bounds(second)[1] > 50


def test_split_join_hole_and_part(editor, stored):
    editor.press("x")
    editor.drag((60, 20), (60, 70))
    editor.notice("right across")
    editor.drag((60, 20), (60, 120))
    assert areas(stored()) == [2400, 1200]
    editor.press("Control+a", "j")
    assert areas(stored()) == [3600]
    editor.trace("o", square(70, 60, 20))
    editor.trace("i", square(120, 40, 30))
    (outline,) = stored()
    assert sorted(len(part) for part in outline) == [1, 2]
    assert areas([outline]) == [3600 - 400 + 900]


def test_no_overlap_and_repair_undo_with_their_edit(editor, stored):
    editor.press("Shift+O")
    editor.draw(square(80, 80, 40))
    assert areas(stored()) == [3600, 1200]
    editor.press("Control+z")
    editor.draw([130, 20, 170, 60, 170, 20, 130, 60])
    assert areas(stored()) == [3600, 800]
    assert is_simple(stored()[1])
    editor.press("Control+z")
    assert len(stored()) == 1


def test_ray_tips_and_polarness(editor, stored):
    before = stored()
    editor.press("t", "m")
    editor.page.click("#show-display")
    editor.page.locator("#ray-count").fill("12")
    editor.page.click("#show-display")
    expect(editor.page.locator("#legend-name")).to_have_text("Polarness with 12 rays")
    expect(editor.page.locator("#legend-high")).to_contain_text("%")
    assert stored() == before

    editor.drag((100, 70), (130, 72))
    shape = to_shape(stored()[0])
    assert bounds(stored()[0])[::2] == [40, 130]
    # The neighbouring rays, at 30 degrees, follow part of the way, and alike.
    reach = [(shapely.LineString([(70, 70), (157, 70 + y)]) & shape).length for y in (-50, 50)]
    assert 40 < reach[0] < 60
    assert reach[0] == pytest.approx(reach[1], abs=0.5)


def test_several_objects_hiding_locking_and_the_view(editor, stored, project):
    editor.draw(square(120, 20, 30))
    editor.draw(square(120, 100, 30))
    editor.add_class("other")
    editor.drag((110, 10), (170, 150), holding="Shift")
    editor.press("2")
    editor.saved()
    classes = [found.class_id for found in annotations_on(project, "1.png").values()]
    assert classes[0] != classes[1] == classes[2]

    editor.click(130, 30, holding="Control")
    editor.press("l")
    editor.click(50, 50)
    plain = editor.pixels()
    editor.press("h", "Control+a", "Delete")
    assert [bounds(outline)[:2] for outline in stored()] == [[40, 40], [120, 100]]
    editor.press("Control+z", "Shift+H")
    editor.saved()
    editor.click(50, 50)
    assert editor.pixels()[1] == plain[1]

    viewport, looks = editor.page.locator("#viewport"), set()
    editor.page.click("#show-display")
    for control, value in (("#fill", "0.8"), ("#brightness", "2"), ("#contrast", "2")):
        editor.page.locator(control).fill(value)
        looks.add(viewport.screenshot(mask=[editor.page.locator("#display")]))
    editor.page.click("#show-display")
    looks.add(viewport.screenshot())
    editor.page.keyboard.down("q")
    looks.add(viewport.screenshot())
    assert len(looks) == 5


def test_crowd_and_attributes_reach_the_export(editor, stored, project, tmp_path):
    page = editor.page
    page.get_by_label("Edit object").click()
    for name, kind in (("hidden", "checkbox"), ("size", "choice"), ("note", "text")):
        page.click("#add-attribute")
        page.keyboard.type(name)
        page.get_by_label("Kind of attribute").last.select_option(kind)
    page.get_by_label("Choices").nth(1).fill("small, large")
    page.click("#save-class")
    attributes = page.locator("#attributes")
    attributes.get_by_label("hidden").check()
    attributes.get_by_label("size").select_option("large")
    attributes.get_by_label("note").press_sequentially("fed up\n")
    editor.press("k")
    editor.saved()
    set_status(project, "1.png")
    export_file(project.location, tmp_path / "out.json")
    (exported,) = json.loads((tmp_path / "out.json").read_text())["annotations"]
    assert exported["attributes"] == {"hidden": True, "size": "large", "note": "fed up"}
    assert exported["iscrowd"] == 1


def test_a_tool_that_needs_the_server_waits_for_it(editor, stored, server, project):
    stored()
    server.stop()
    editor.trace("o", square(60, 60, 20))
    expect(editor.page.locator("#proposing")).to_contain_text("needs the server")
    restarted = Server(project.location.images, port=server.port)
    try:
        assert areas(stored()) == [3200]
    finally:
        restarted.stop()


def test_keys_go_by_place_on_other_layouts(editor):
    def press(key, code):
        editor.page.dispatch_event("#active-layer", "keydown", {"key": key, "code": code})

    editor.add_class("first")
    editor.add_class("second")
    press("з", "KeyP")
    press("&", "Digit1")
    assert editor.read("[state.tool, view.classes[state.activeClass].name]") == ["draw", "first"]
    editor.press("?")
    expect(editor.page.locator("#keys-dialog")).to_contain_text("Redraw a stretch")
