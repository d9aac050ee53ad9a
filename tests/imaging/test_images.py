from functools import partial

import numpy as np
import pytest
from PIL import Image

from crosspose import ImageError
from crosspose.descriptors import lpq_histograms
from crosspose.illumination import normalize
from crosspose.images import grey_levels, load_image

UPRIGHT_TO_STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


@pytest.fixture(scope="module")
def pixels(photo_of):
    return photo_of(0, 20)[10:, 40:]


def assert_alike(found, expected):
    assert found.dtype == np.uint8
    assert found.shape == expected.shape
    assert np.abs(found.astype(int) - expected).mean() < 3


@pytest.mark.parametrize("orientation", UPRIGHT_TO_STORED)
@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_exif_orientation_is_applied(tmp_path, pixels, orientation, suffix):
    exif, path = Image.Exif(), tmp_path / f"photo.{suffix}"
    exif[0x0112] = orientation
    Image.fromarray(UPRIGHT_TO_STORED[orientation](pixels)).save(path, exif=exif)
    assert_alike(load_image(path), pixels)
    with Image.open(path) as image:
        assert_alike(load_image(image), pixels)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((f"é 사진.{suffix}", "RGB") for suffix in ("JPG", "bmp", "gif", "avif", "ppm")),
        ("a.png", "P"),
        ("a.png", "RGBA"),
        ("a.jpg", "CMYK"),
        ("a.tif", "CMYK"),
    ],
)
def test_formats_and_modes(tmp_path, pixels, name, mode):
    image = Image.fromarray(pixels)
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / name)
    assert_alike(load_image(str(tmp_path / name)), pixels)


@pytest.mark.parametrize("bits", [8, 12, 16])
@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_deep_grey(tmp_path, pixels, bits, suffix):
    grey, path = grey_levels(pixels), tmp_path / f"grey.{suffix}"
    Image.fromarray((grey / 255 * (2**bits - 1)).astype(np.uint16)).save(path)
    assert_alike(load_image(path), np.dstack([grey] * 3))


def test_arrays_in_any_form_are_the_same_picture(pixels):
    forms = pixels / 255, pixels.astype("f4"), pixels.astype(">i8"), np.asfortranarray(pixels)
    for form in *forms, pixels.tolist(), Image.fromarray(pixels):
        np.testing.assert_array_equal(load_image(form), pixels)


def test_transparent_parts_become_white():
    black = np.zeros((4, 4, 4), np.uint8)
    black[0, :, 3] = 255
    for form in black, Image.fromarray(black):
        assert load_image(form)[:, 0].tolist() == [[0] * 3] + [[255] * 3] * 3


@pytest.mark.parametrize("kept", [0, 20, 3000])
def test_a_truncated_file_is_refused(tmp_path, pixels, kept):
    Image.fromarray(pixels).save(path := tmp_path / "a.jpg")
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(ImageError):
        load_image(path)


@pytest.mark.parametrize(
    "array",
    [np.full((9, 9), np.nan), np.zeros((3, 9, 9)), np.zeros((0, 9)), np.zeros(9), -np.ones((9, 9))],
)
def test_an_array_that_is_no_picture_is_refused(array):
    with pytest.raises(ValueError, match="image"):
        load_image(array)


@pytest.mark.parametrize(
    "wrong", [np.zeros((5, 20, 30), np.uint8), np.full((9, 3), np.nan), "a.jpg"]
)
def test_grey_levels_refuses_what_is_not_colour(wrong):
    with pytest.raises(ValueError, match="rgb"):
        grey_levels(wrong)


@pytest.mark.parametrize("mode", ["RGB", "P", "LA"])
def test_grey_functions_refuse_other_pictures(mode):
    for function in lpq_histograms, partial(normalize, method="dog"):
        with pytest.raises(ValueError, match="must be grey"):
            function(Image.new(mode, (40, 40)))


@pytest.mark.parametrize(
    ("wrong", "message"), [(b"\xff\xd8", "not a picture"), (["a.jpg", "b.jpg"], "list of paths")]
)
def test_a_wrong_kind_of_source_says_what_is_wrong(wrong, message):
    with pytest.raises(ValueError, match=message):
        load_image(wrong)
