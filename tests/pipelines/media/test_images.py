import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from pipelines._errors import UnreadableItem
from pipelines.encoders.images.classic import describe_image
from pipelines.io.images import read_image
from tests.photos import draw

PICTURE = draw("red", "bars", 0)


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.tiff", "a.webp"])
def test_lossless_formats_give_the_same_pixels(name, tmp_path):
    PICTURE.save(tmp_path / name, lossless=True)
    assert_array_equal(read_image(tmp_path / name), PICTURE)


@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.webp", "a.jpg"])
def test_exif_rotation_is_applied(name, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    options = {"quality": 100, "subsampling": 0} if name == "a.jpg" else {"lossless": True}
    PICTURE.transpose(Image.Transpose.ROTATE_90).save(tmp_path / name, exif=exif, **options)
    assert_allclose(np.asarray(read_image(tmp_path / name), int), PICTURE, atol=5)


def test_grey_deep_and_cmyk_images_keep_their_tones(tmp_path):
    grey = PICTURE.convert("L")
    grey.save(tmp_path / "grey.png")
    Image.fromarray(np.asarray(grey).astype(np.uint16) * 257).save(tmp_path / "deep.png")
    grey.convert("RGB").convert("CMYK").save(tmp_path / "cmyk.tif")
    for name in ("grey.png", "deep.png", "cmyk.tif"):
        assert_array_equal(read_image(tmp_path / name), grey.convert("RGB"))


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_transparency_becomes_white(mode, tmp_path):
    Image.new(mode, (9, 9)).save(tmp_path / "a.png", **({"transparency": 0} if mode == "P" else {}))
    assert np.asarray(read_image(tmp_path / "a.png")).min() == 255


def test_unreadable_files_say_why(tmp_path):
    PICTURE.save(tmp_path / "whole.jpg")
    whole = (tmp_path / "whole.jpg").read_bytes()
    cases = {"cut.jpg": (whole[:-200], "damaged"), "empty.png": (b"", "empty"), "a.heic": (b"????", "damaged")}
    for name, (content, reason) in cases.items():
        (tmp_path / name).write_bytes(content)
        with pytest.raises(UnreadableItem, match=reason):
            read_image(tmp_path / name)


@pytest.mark.parametrize("shape", [(1, 1), (3, 400)])
def test_blank_and_odd_pictures_get_finite_features(shape):
    assert all(np.isfinite(block).all() for block in describe_image(np.zeros((*shape, 3), np.uint8)).values())
