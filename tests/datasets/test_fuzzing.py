"""Whatever is done to a label file or an image, the answer is an account or one sentence."""

import base64
import copy
import io
import json
import os
import random
import shutil
import zipfile

import numpy as np
import pytest
import tifffile
from PIL import Image

from polarnext.decoding import Decoding
from polarnext.errors import UserError
from polarnext.images import image_size, read_image
from polarnext_app.workflows.labels import export_file, import_file
from support import HEIGHT, WIDTH, labelme_document, labelme_shape, square, write_files

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "40"))
ODD_VALUES = [
    *(None, True, -1, 0, 0.5, 10**30, 1e308, float("nan"), float("inf")),
    *("", " ", "x", "1", "²", "\0", "\ud800", "../" * 9, "é" * 300),
    *([], [[]], [None], [1, 2], [[1, 2]], [0] * 8, {}, {"a": None}),
]


def encoded(values, kind):
    Image.fromarray(values).save(content := io.BytesIO(), kind)
    return content.getvalue()


def samples():
    mask = np.zeros((HEIGHT, WIDTH), np.uint8)
    mask[5:20, 5:20], mask[8:10, 8:10] = 1, 2
    runs = {"size": [HEIGHT, WIDTH], "counts": [5, 5, WIDTH * HEIGHT - 10]}
    shapes = ({"segmentation": [square(1, 1, 9)]}, {"segmentation": runs}, {"bbox": [1, 1, 5, 5]})
    common = {"image_id": 1, "category_id": 1, "iscrowd": 0, "attributes": {"a": "b"}}
    annotations = [common | shape | {"id": n} for n, shape in enumerate(shapes)]
    regions = [
        {"name": "polygon", "all_points_x": [0, 9, 9], "all_points_y": [0, 0, 9]},
        {"name": "ellipse", "cx": 9, "cy": 9, "rx": 4, "ry": 2, "theta": 1},
        {"name": "rect", "x": 1, "y": 1, "width": 4, "height": 2},
    ]
    blob = base64.b64encode(encoded(mask[:12, :12], "png")).decode()
    labelme = [
        labelme_shape("a", square(1, 1, 9), group_id=1, flags={"b": True}, attributes={"c": 1}),
        labelme_shape("a", [5, 5, 9, 9], shape_type="circle", group_id=1),
        labelme_shape("_background_", [2, 2, 4, 4], shape_type="rectangle"),
        labelme_shape("b", [5, 5, 9, 9], shape_type="mask", mask=blob),
    ]
    image = {"id": 1, "file_name": "1.png", "width": WIDTH, "height": HEIGHT}
    via = [{"shape_attributes": shape, "region_attributes": {"class": "a"}} for shape in regions]
    coco = {"images": [image], "categories": [{"id": 1, "name": "a"}], "annotations": annotations}
    painted = [
        {"label": name, "polygon": [[0, 0], [9, at], [0, 9]]} for at, name in enumerate("ab")
    ]
    yolo = "0 0 0 .5 0 .5 .5 .2 .1 .3 .1 .3 .2 .2 .1 .5 .5\n1 .5 .5 .1 .1\n"
    with zipfile.ZipFile(archive := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as opened:
        opened.writestr(zipfile.ZipInfo("a.json"), json.dumps(coco), zipfile.ZIP_DEFLATED)
    return {
        "coco": {"a.json": coco},
        "results": {"a.json": [found | {"score": 0.5} for found in annotations]},
        "labelme": {"a.json": labelme_document("1.png", labelme)},
        "via": {"a.json": {"1": {"filename": "1.png", "size": -1, "regions": via}}},
        "cityscapes": {"1.json": {"imgWidth": WIDTH, "imgHeight": HEIGHT, "objects": painted}},
        "yolo": {"1.txt": yolo.encode(), "data.yaml": b"names:\n  0: a\n  1: b\n"},
        "masks": {"1.png": encoded(mask, "png")},
        "zip": {"a.zip": archive.getvalue()},
    }


def places_in(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    )
    for key in keys:
        yield value, key
        yield from places_in(value[key])


def damaged(content, chance):
    if not isinstance(content, bytes):
        content = copy.deepcopy(content)
        owner, key = chance.choice(list(places_in(content)))
        if chance.random() < 0.2:
            del owner[key]
        else:
            owner[key] = chance.choice(ODD_VALUES)
        return content
    at = chance.randrange(len(content))
    patch = chance.choice([chance.randbytes(2), b"\xff\xff", b"9", b" ", b"e9", b"[", b"nan ", b""])
    return content[:at] + patch + (content[at + len(patch) :] if patch else b"")


@pytest.mark.parametrize("kind", samples())
def test_damaged_label_files(location, tmp_path, kind):
    chance, files, refusals = random.Random(0), samples()[kind], []
    for number in range(ROUNDS):
        name = chance.choice(list(files))
        folder = write_files(tmp_path / "in", files | {name: damaged(files[name], chance)})
        try:
            import_file(location, folder if len(files) > 1 else folder / name, finished=True)
            # What came in must be able to leave.
            out = chance.choice(["coco", "yolo", "labelme"])
            export_file(location, tmp_path / "out.zip", format=out)
        except UserError as error:
            refusals.append((number, str(error)))
        shutil.rmtree(location.state, ignore_errors=True)
    assert refusals
    assert [refusal for refusal in refusals if "\n" in refusal[1]] == []


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("name", ["stack.tif", "deep.png", "a.jpeg", "a.webp", "a.bmp"])
def test_damaged_images(tmp_path, name):
    values, path = np.arange(48, dtype=np.uint16).reshape(6, 8), tmp_path / name
    if name == "stack.tif":
        tifffile.imwrite(path, np.stack([values] * 2), compression="lzw")
    else:
        Image.fromarray(values if name == "deep.png" else values.astype(np.uint8)).save(path)
    chance, whole, refusals = random.Random(0), path.read_bytes(), []
    for _ in range(ROUNDS * 3):
        path.write_bytes(damaged(whole, chance))
        try:
            width, height = image_size(path)
            # Huge ones are within the limits, only slow.
            if width * height < 10**6:
                assert read_image(path, decoding=Decoding(layers=(2,))).shape == (height, width, 3)
        except UserError as error:
            refusals.append(str(error))
    assert refusals
    assert all(name in refusal and "\n" not in refusal for refusal in refusals)
