import pytest
import shapely
from playwright.sync_api import expect

from driving import SLOW
from polarnext.geometry.outlines import to_shape
from polarnext.recipes import RECIPES
from polarnext_app.workflows.adopting import adopt_checkpoint
from polarnext_datasets.store.statistics import untouched_shares
from support import annotations_on, image_named
from untrained import eager_checkpoint


@pytest.fixture
def proposals(editor, trained):
    """The rows of the first image's two proposals."""
    editor.upload("#load-checkpoint", trained / "model.safetensors")
    rows = editor.page.locator(".row.proposal")
    expect(rows).to_have_count(2, timeout=SLOW)
    return rows


def test_accepting_rejecting_and_finishing(editor, proposals, project, trained):
    accepted, rejected = editor.read("view.objects")
    editor.click(*accepted["start"])
    editor.press("Enter")
    proposals.get_by_label("Reject").click()
    expect(proposals).to_have_count(0)
    editor.press("Control+z")
    expect(proposals).to_have_count(1)
    editor.press("Control+y")
    editor.saved()
    before = annotations_on(project, "1.png")
    assert [(key, found.origin) for key, found in before.items()] == [(accepted["id"], "accepted")]

    adopt_checkpoint(project.location, trained / "model.safetensors", "tester")
    editor.page.click("#show-proposals")
    editor.wait_until("state.proposals.model_id === 2")
    assert rejected["id"] not in editor.read("state.proposals.proposals")
    expect(proposals).to_have_count(0)
    assert annotations_on(project, "1.png") == before

    editor.press("f")
    editor.wait_for_image("2.png")
    expect(proposals).to_have_count(2)
    editor.page.locator("#threshold").fill("0.95")
    editor.wait_until("state.threshold === 0.95")
    on_screen = editor.read("view.objects.map(({ id }) => id)")
    assert len(on_screen) < 2
    editor.press("f")
    editor.wait_for_image("3.png")
    editor.page.locator("#threshold").fill("0.3")
    editor.press("f")
    editor.wait_for_image("4.png")
    editor.saved()
    assert list(annotations_on(project, "2.png")) == on_screen
    assert len(annotations_on(project, "3.png")) == 2
    assert image_named(project, "3.png").status == "finished"


def test_tab_steps_through_proposals_and_finishing_reveals_hidden_ones(editor, proposals, project):
    surer, doubted = editor.read("view.objects")
    editor.page.focus("#active-layer")
    editor.press("Tab")
    assert editor.read("view.selected.id") == doubted["id"]
    editor.press("m", "m")
    expect(editor.page.locator("#legend-name")).to_have_text("Predicted quality")
    editor.press("Enter", "Tab")
    assert editor.read("view.selected.id") == surer["id"]

    editor.page.locator(f"#class-{surer['classId']}").get_by_label("Hide").click()
    editor.press("f")
    editor.notice("were hidden")
    editor.saved()
    assert list(annotations_on(project, "1.png")) == [doubted["id"]]
    editor.press("f")
    editor.wait_for_image("2.png")
    editor.saved()
    assert untouched_shares(project) == {1: 1}


def test_starting_points_and_rays(editor, proposals, project, scenes):
    proposal = editor.read("view.objects[0]")
    editor.click(*proposal["start"])
    looks = []
    for mode in ("All", "None", "Selected"):
        editor.page.get_by_role("button", name=mode, exact=True).click()
        looks.append(editor.pixels())
    assert len({tuple(look) for look in looks}) == 3

    requests = []
    editor.page.on(
        "request", lambda request: "outline-from" in request.url and requests.append(request)
    )
    candidate = editor.read("shownCandidates(view.selected)[0]")
    editor.hover(candidate["x"], candidate["y"])
    assert editor.pixels() != looks[-1]
    assert (requests, annotations_on(project, "1.png")) == ([], {})

    # The outline follows the starting point onto the other object.
    other = editor.read("view.objects[1]")
    editor.drag(proposal["start"], other["start"], release=False)
    for _ in range(500):
        following = to_shape(editor.read("previews.get(view.selected.id)"))
        if (following & to_shape(other["outline"])).area > 0.8 * following.area:
            break
        editor.page.wait_for_timeout(20)
    else:
        pytest.fail("the outline did not follow")
    editor.page.mouse.up()
    editor.saved()
    (stored,) = annotations_on(project, "1.png").values()
    assert stored.start == pytest.approx(other["start"], abs=0.3)
    assert (to_shape(stored.outline) & to_shape(other["outline"])).area > 0.8 * following.area

    # That leaves the first object unoutlined, for a click to find.
    editor.click(*proposal["start"])
    editor.saved()
    clicked = list(annotations_on(project, "1.png").values())[1]
    found, truth = to_shape(clicked.outline), to_shape(proposal["outline"])
    assert (found & truth).area / (found | truth).area > 0.85
    assert clicked.class_id == proposal["classId"]


def test_poly_yolo_shows_its_box_centre_and_sectors(editor, tmp_path):
    recipe = RECIPES["poly-yolo-lite"].varied(channels=32, long_side=96, most_proposals=3)
    editor.upload("#load-checkpoint", eager_checkpoint(tmp_path / "yolo.safetensors", recipe))
    editor.wait_until("view.objects.length")
    assert editor.read("state.rayCount") == 24
    expect(editor.page.locator("#model-text")).to_contain_text("elsewhere with poly-yolo-lite")
    for proposal in editor.read("Object.values(state.proposals.proposals)"):
        start, outline = proposal["start"], to_shape(proposal["outline"])
        assert len(start["rays"]) == 24
        assert outline.envelope.contains(shapely.Point(start["x"], start["y"]))
