"""The import and export dialogs, and the question about a TIFF's pages."""

import zipfile

import numpy as np
import tifffile
from playwright.sync_api import expect

from polarnext.decoding import Decoding
from polarnext.images import read_image
from polarnext_datasets.store.decoding import decoding_of
from support import HEIGHT, WIDTH, annotations_on, write_files, write_json


def test_a_question_a_folder_an_export_and_a_tiff(editor, project, scenes, tmp_path):
    page, mask = editor.page, {"size": [HEIGHT, WIDTH], "counts": [500, 50, WIDTH * HEIGHT - 550]}
    scenes["annotations"] = [scenes["annotations"][0] | {"segmentation": mask, "iscrowd": 1}]
    page.click("#import-labels")
    editor.upload("#pick-files", write_json(tmp_path / "<b>bad.json", []))
    page.click("#start-import")
    expect(page.locator("#import-problem")).to_contain_text("<b>bad.json is not a COCO")
    editor.upload("#pick-files", write_json(tmp_path / "cvat.json", scenes))
    page.click("#start-import")
    page.get_by_label("Each mask is one object").check()
    page.click("#start-import")
    editor.notice("Imported 1 annotation")
    assert [found.crowd for found in annotations_on(project, "1.png").values()] == [False]

    files = {"data.yaml": "names: [disc]", "labels/train/2.txt": "0 0 0 1 0 1 1"}
    page.click("#import-labels")
    editor.upload("#pick-folder", write_files(tmp_path / "yolo", files))
    page.click("#start-import")
    expect(page.locator("#image-counts")).to_have_text("2 of 4 finished")

    page.click("#export")
    page.get_by_label("Format").select_option("labelme")
    page.get_by_label("With the image files").check()
    with page.expect_download() as download:
        page.click("#start-export")
    assert download.value.suggested_filename == "images-labelme.zip"
    assert zipfile.ZipFile(download.value.path()).namelist() == [
        "1.json",
        "1.png",
        "2.json",
        "2.png",
    ]

    stack = np.random.default_rng(0).integers(0, 4096, (5, 40, 60), np.uint16)
    tifffile.imwrite(tmp_path / "0.tif", stack)
    editor.upload("#add-images", tmp_path / "0.tif")
    page.locator("#image-list .name", has_text="0.tif").click()
    for index in (3, 0):
        page.locator("#layer-cells button").nth(index).click()
    page.fill("#black-level", "0")
    page.fill("#white-level", "4095")
    with page.expect_navigation():
        page.click("#save-decoding")
    editor.wait_until("state.bitmap && view.image.image.path === '0.tif'")
    decoding = Decoding(layers=(4, 1), levels=(0, 4095))
    assert decoding_of(project) == decoding
    shown = editor.read(
        """((pen) => (pen.drawImage(state.bitmap, 0, 0), [...pen.getImageData(0, 0, 60, 40).data]))
        (new OffscreenCanvas(60, 40).getContext('2d'))"""
    )
    seen_by_model = read_image(tmp_path / "0.tif", decoding=decoding)
    assert (np.reshape(shown, (40, 60, 4))[..., :3] == seen_by_model).all()
    expect(page.locator("#show-decoding")).to_be_visible()
    expect(page.locator("#decoding-dialog")).to_be_hidden()
