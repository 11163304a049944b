import io

import cv2
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from polarnext import images
from polarnext.decoding import Decoding
from polarnext.errors import UserError
from polarnext.images import displayable_copy, find_images, image_size, layers_and_depth, read_image

UPRIGHT = np.kron(np.arange(6).reshape(2, 3) * 50, np.ones((16, 16)))[..., None].repeat(3, 2)
# How a camera stores the upright picture under each EXIF orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("orientation", STORED)
def test_size_model_and_page_all_see_the_upright_image(tmp_path, orientation, suffix):
    path, exif = tmp_path / f"photo.{suffix}", Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    Image.fromarray(STORED[orientation](UPRIGHT).astype(np.uint8)).save(path, exif=exif)
    assert image_size(path) == (48, 32)
    assert np.abs(read_image(path) - UPRIGHT).mean() < 3
    copy = displayable_copy(path)
    shown = Image.open(io.BytesIO(copy[0]) if copy else path)
    assert shown.format != "TIFF"
    assert shown.getexif().get(ExifTags.Base.Orientation, 1) == 1
    assert np.abs(np.asarray(shown) - UPRIGHT).mean() < 3


def test_twelve_bit_data_with_a_hot_pixel_uses_the_whole_range(tmp_path):
    deep = np.tile(np.linspace(0, 4095, 100), (100, 1)).astype(np.uint16)
    deep[0, 0] = 65535
    Image.fromarray(deep).save(tmp_path / "deep.png")
    assert read_image(tmp_path / "deep.png")[50, [0, 50, 99], 0] == pytest.approx(
        [0, 129, 255], abs=2
    )


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        *(("P", "png"), ("RGBA", "png"), ("CMYK", "jpg"), ("L", "bmp")),
        *((mode, "tif") for mode in ("P", "RGBA", "LA", "CMYK", "YCbCr")),
    ],
)
def test_every_colour_mode_reads_as_rgb(tmp_path, mode, suffix):
    Image.new("RGB", (8, 8), (102, 102, 102)).convert(mode).save(tmp_path / f"a.{suffix}")
    assert read_image(tmp_path / f"a.{suffix}")[4, 4] == pytest.approx([102] * 3, abs=2)


@pytest.mark.parametrize("compression", ["raw", "tiff_lzw", "packbits", "jpeg", "group4"])
def test_compressed_tiffs_read_as_pillow_reads_them(tmp_path, compression):
    picture = Image.fromarray((UPRIGHT * (1, 0.5, 0)).astype(np.uint8))
    picture = picture.convert({"group4": "1", "jpeg": "YCbCr"}.get(compression, "RGB"))
    picture.save(tmp_path / "a.tif", compression=compression)
    expected = np.asarray(Image.open(tmp_path / "a.tif").convert("RGB"), int)
    assert np.abs(read_image(tmp_path / "a.tif") - expected).mean() < 1


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_deep_colour_keeps_its_hue_under_the_projects_levels(tmp_path, suffix):
    path, decoding = tmp_path / f"deep.{suffix}", Decoding(levels=(0, 4095))
    cv2.imwrite(str(path), np.full((4, 4, 3), (0, 1365, 4095), np.uint16))
    assert read_image(path, decoding=decoding)[0, 0].tolist() == [255, 85, 0]
    assert Image.open(io.BytesIO(displayable_copy(path, decoding)[0])).getpixel((0, 0))[1] == 85


def test_floats_are_scaled_past_values_that_are_no_numbers(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", np.float32([[-2e-3, 0, 3e-3, np.nan, np.inf]]))
    assert read_image(tmp_path / "a.tif")[0, :, 0].tolist() == [0, 102, 255, 0, 255]


@pytest.mark.parametrize("layout", ["pages", "imagej", "contig", "separate"])
def test_a_tiffs_layers_are_chosen_and_never_assumed(tmp_path, layout):
    path, stack = (
        tmp_path / "stack.tif",
        np.arange(1, 6, dtype=np.uint8).repeat(48).reshape(5, 6, 8),
    )
    options = {"pages": {}, "imagej": {"imagej": True}}.get(layout, {"planarconfig": layout})
    stored = stack.transpose(1, 2, 0) if layout == "contig" else stack
    tifffile.imwrite(path, stored, photometric="minisblack", **options)
    assert (image_size(path), layers_and_depth(path)) == ((8, 6), (5, False))
    for layers in ((), (6,)):
        with pytest.raises(UserError, match="5 pages or channels"):
            read_image(path, decoding=Decoding(layers=layers))
    for layers, colour in (((4,), [4, 4, 4]), ((5, 2), [5, 2, 0])):
        assert read_image(path, decoding=Decoding(layers=layers))[0, 0].tolist() == colour


def test_an_undeclared_fourth_channel_does_not_garble_the_colours(tmp_path):
    Image.new("CMYK", (5, 4), (10, 20, 30, 40)).save(path := tmp_path / "a.tif")
    with tifffile.TiffFile(path, mode="r+") as file:
        file.pages.first.tags["PhotometricInterpretation"].overwrite(tifffile.PHOTOMETRIC.RGB)
    assert (read_image(path, decoding=Decoding(layers=(1, 2, 3))) == (10, 20, 30)).all()


def test_a_tiffs_thumbnail_is_no_page(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        file.write(UPRIGHT.astype(np.uint8))
        file.write(UPRIGHT[::4, ::4].astype(np.uint8), subfiletype=1)
    assert (read_image(tmp_path / "a.tif", decoding=Decoding(layers=(2,))) == UPRIGHT).all()


def test_bad_files_are_named(tmp_path, monkeypatch):
    picture = Image.effect_noise((64, 64), 50)
    picture.save(tmp_path / "whole.png")
    picture.save(tmp_path / "stack.tif", save_all=True, append_images=[picture])
    (tmp_path / "cut.png").write_bytes((tmp_path / "whole.png").read_bytes()[:500])
    (tmp_path / "text.jpg").write_text("hello")
    for name in ("stack.tif", "cut.png", "text.jpg", "absent.jpg"):
        with pytest.raises(UserError, match=name):
            read_image(tmp_path / name)
    monkeypatch.setattr(images, "MOST_PIXELS", 4000)
    with pytest.raises(UserError, match="million pixels"):
        image_size(tmp_path / "whole.png")


def test_images_are_found_in_subfolders_but_not_hidden_ones(tmp_path):
    for name in ("b/c/1.JPG", "a.png", ".polarnext/2.png", "._a.png", "notes.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert find_images(tmp_path) == ["a.png", "b/c/1.JPG"]
