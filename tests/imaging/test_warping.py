"""Crops along the axes, black borders, and photos that are decoded at a reduced scale."""

import io
import math

import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import gaussian_filter, map_coordinates

from crosspose import _core
from crosspose.imaging.reading import encode_image
from crosspose.imaging.reduced import ReducedPhoto
from crosspose.imaging.warping import Photo, Window, transform_points

PIXELS = np.random.default_rng(0).integers(1, 256, (37, 53, 3), np.uint8)


def places(matrix, shape):
    return transform_points(matrix, np.indices(shape)[::-1].transpose(1, 2, 0))


@pytest.mark.parametrize("turns", [0, 1, 2, 3, 0.3])
@pytest.mark.parametrize("mirrored", [1, -1])
@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (30, 71)])
def test_a_turned_or_mirrored_crop_is_bilinear(turns, mirrored, shape):
    matrix = Window(25.3, 17.9, 27, turns * math.pi / 2).photo_from_crop(30) * [mirrored, 1, 1]
    x, y = places(matrix, shape).transpose(2, 0, 1)
    planes = PIXELS.transpose(2, 0, 1).astype(float)
    truth = np.dstack([map_coordinates(each, [y, x], order=1, mode="nearest") for each in planes])
    assert np.abs(Photo(PIXELS).crop(matrix, shape) - truth).max() < 0.51


@pytest.mark.parametrize("seed", range(8))
def test_only_what_lies_outside_is_black(seed):
    x, y, side, roll = np.random.default_rng(seed).uniform([-9, -9, 20, 0], [60, 45, 150, 7])
    matrix, photo = Window(x, y, side, roll).photo_from_crop(40), Photo(PIXELS)
    inside = (np.abs(places(matrix, (40, 31)) - [26, 18]) <= [26.5, 18.5]).all(axis=-1)
    expected = photo.crop(matrix, (40, 31)) * inside[..., None]
    assert np.array_equal(photo.crop_on_black(matrix, (40, 31)), expected)


def test_a_mirror_swaps_left_and_right():
    assert np.array_equal(_core.mirror(PIXELS), PIXELS[:, ::-1])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(("allowed", "reduction"), [(0.3, 1), (1.9, 1), (2, 2), (7, 4), (99, 8)])
def test_a_reduced_photo_shows_the_same_places(orientation, allowed, reduction):
    smooth = gaussian_filter(np.random.default_rng(0).normal(size=(399, 599, 3)), (25, 25, 0))
    exif = Image.Exif()
    exif[274] = orientation
    pixels = (128 + 30 * smooth / smooth.std()).clip(0, 255).astype(np.uint8)
    content = encode_image(pixels, "JPEG", quality=95, exif=exif)
    full, reduced = Photo(content), ReducedPhoto(io.BytesIO(content), lambda *size: allowed, 50)
    assert (reduced.reduction, reduced.width, reduced.height) == (
        reduction,
        full.width,
        full.height,
    )
    assert len(reduced.pixels) == math.ceil(full.height / reduction)
    assert reduced.showing(50 * reduction) is reduced
    assert np.array_equal(reduced.showing(49 * reduction).pixels, full.pixels)
    for side in 60, 300:
        matrix = Window(200, 210, side, 0.2).photo_from_crop(30)
        gaps = reduced.crop(matrix, (30, 30)) - full.crop(matrix, (30, 30)).astype(float)
        assert np.abs(gaps).mean() < 1 + reduction / 4


def test_it_is_reduced_only_as_far_as_its_sides_divide():
    content = encode_image(PIXELS[:34, :48], "JPEG")
    assert ReducedPhoto(io.BytesIO(content), lambda *size: 8, 50).reduction == 2


@pytest.mark.parametrize(("file_format", "rows"), [("PNG", 37), ("JPEG", 3)])
def test_other_formats_and_slivers_stay_whole(file_format, rows):
    content = encode_image(PIXELS[:rows], file_format)
    photo = ReducedPhoto(io.BytesIO(content), lambda *size: 8, 50)
    assert photo.showing(1) is photo and np.array_equal(photo.pixels, Photo(content).pixels)
