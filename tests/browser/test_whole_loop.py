import json

import pytest
from playwright.sync_api import expect

from driving import SLOW
from polarnext_datasets.store.classes import classes_of
from polarnext_datasets.store.models import current_model
from support import annotations_on, image_named


def train(editor, version):
    editor.page.click("#minutes input")
    editor.page.get_by_role("option", name="30 s").click()
    editor.page.click("#train")
    expect(editor.page.locator("#training-progress")).to_be_visible()
    expect(editor.page.locator("#model-name")).to_contain_text(f"version {version}", timeout=SLOW)
    expect(editor.page.locator("#train")).to_be_visible(timeout=SLOW)


def test_draw_train_correct_export_review_and_train_again(fiftyone, editor, project, scenes):
    page = editor.page
    editor.add_class("disc")
    editor.add_class("box")
    for number in (1, 2, 3):
        for annotation in scenes["annotations"][2 * number - 2 : 2 * number]:
            editor.press("1" if annotation["category_id"] == 3 else "2")
            editor.draw(annotation["segmentation"][0])
        editor.press("f")
        editor.wait_for_image(f"{number + 1}.png")
    train(editor, version=1)

    # The open image's proposals wait to be asked for.
    expect(page.locator(".row.proposal")).to_have_count(0)
    page.click("#show-proposals")
    expect(page.locator(".row.proposal").first).to_be_visible(timeout=SLOW)
    proposal = editor.read("view.objects[0]")
    editor.click(*proposal["start"])
    candidate = editor.read("shownCandidates(view.selected)[0]")
    editor.click(candidate["x"], candidate["y"])
    editor.saved()
    restarted = annotations_on(project, "4.png")[proposal["id"]]
    assert restarted.start == (candidate["x"], candidate["y"])
    assert restarted.outline != proposal["outline"]

    x, y = restarted.outline[0][0][:2]
    moved = [x + (restarted.start[0] - x) / 4, y + (restarted.start[1] - y) / 4]
    editor.drag((x, y), moved)
    editor.saved()
    page.reload()
    editor.wait_for_image("4.png")
    kept = editor.read("view.image.annotations")[proposal["id"]]["outline"][0][0]
    assert kept[:2] == pytest.approx(moved, abs=0.3)
    assert kept[2:] == restarted.outline[0][0][2:]

    shown = editor.read("view.objects.length")
    editor.press("f")
    page.click("#export")
    with page.expect_download() as download:
        page.click("#start-export")
    exported = json.loads(download.value.path().read_text())
    assert (len(exported["images"]), len(exported["annotations"])) == (4, 6 + shown)
    assert [kept] in [annotation["segmentation"] for annotation in exported["annotations"]]

    page.click("#sync")
    editor.notice("sent 4 images")
    dataset = fiftyone.load_dataset(project.setting("fiftyone")["name"])
    sample = dataset.one({"image_id": image_named(project, "4.png").id})
    next(p for p in sample.annotations.polylines if p.id == proposal["id"]).label = "odd one"
    sample.save()
    page.click("#sync")
    editor.notice("Took 1 change")
    expect(page.locator(f"#object-{proposal['id']}")).to_contain_text("odd one")

    train(editor, version=2)
    model = current_model(project)
    assert model.card.trained_images == 4
    assert [classes_of(project)[key].name for key in model.class_ids] == ["disc", "box", "odd one"]

    with page.context.expect_page(timeout=SLOW) as opened:
        page.click("#review")
    expect(opened.value.locator("[data-cy=entry-counts]")).to_contain_text(
        "4 samples", timeout=60_000
    )
    assert opened.value.url.startswith("http://127.0.0.1:")
    dataset.delete()
