import math

import numpy as np
import pytest
from scipy import ndimage

from crosspose.filters import gaussian_blur, separable_filter
from crosspose.imaging.warping import Photo, sample


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("border", ["nearest", "reflect"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-12)])
def test_filter_matches_scipy(seed, border, dtype, tolerance):
    random = np.random.default_rng(seed)
    images = random.normal(size=(2, *random.integers(1, [30, 140]))).astype(dtype)
    down, across = (random.normal(size=size) for size in random.integers(1, 12, 2))
    expected = ndimage.correlate1d(images.astype(float), down, 1, mode=border)
    expected = ndimage.correlate1d(expected, across, 2, mode=border)
    found = separable_filter(images, down, across, border=border)
    assert found.dtype == dtype
    np.testing.assert_allclose(found, expected, atol=tolerance)


@pytest.mark.parametrize("sigma", [0.7, 2, 25])
def test_blur_matches_scipy(sigma):
    image = np.random.default_rng(0).integers(0, 256, (33, 47), np.uint8)
    expected = ndimage.gaussian_filter(
        image.astype(float), sigma, mode="nearest", radius=math.ceil(3 * sigma)
    )
    np.testing.assert_allclose(gaussian_blur(image, sigma), expected, atol=1e-10)


def test_samples_are_bilinear_and_repeat_the_edge():
    random = np.random.default_rng(0)
    image, points = random.random((20, 30)), random.uniform(-5, 35, (501, 2))
    expected = ndimage.map_coordinates(image, points.T[::-1], order=1, mode="nearest")
    np.testing.assert_allclose(sample(image, points), expected, atol=1e-5)


@pytest.mark.parametrize("step", [0.5, 1, 1.7, 3, 6.5])
def test_a_crop_keeps_positions_at_any_scale(step):
    ramps = np.dstack([*np.indices((256, 256))[::-1], np.full((256, 256), 77)]).astype(np.uint8)
    matrix = np.array([[0.8 * step, -0.6 * step, 100], [0.6 * step, 0.8 * step, 30]])
    places = np.dstack([*np.indices((17, 19))[::-1], np.ones((17, 19))]) @ matrix.T
    crop = Photo(ramps).crop(matrix, (17, 19))
    np.testing.assert_allclose(crop[..., :2], places, atol=1.5)
    assert (crop[..., 2] == 77).all()


@pytest.mark.parametrize("steps", [(0.3, 0.7), (1.5, 1.9), (3.3, -2.5)])
def test_an_upright_crop_equals_a_barely_turned_one(steps):
    photo = Photo(np.random.default_rng(0).integers(0, 256, (40, 57, 3), np.uint8))
    crops = [photo.crop([[steps[0], t, -4.2], [0, steps[1], 21.6]], (31, 45)) for t in (0, 1e-12)]
    np.testing.assert_allclose(*crops, atol=1)


@pytest.mark.parametrize("step", [2, 3.3, 9])
def test_shrinking_does_not_alias(step):
    stripes = np.tile(np.array([0, 255], np.uint8), (400, 200))
    assert np.ptp(Photo(stripes).crop([[step, 0, 20], [0, step, 20]], (30, 30))) <= 2


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: gaussian_blur(np.full((3, 3), np.nan), 1), "images"),
        (lambda: gaussian_blur(np.ones((3, 3)), 0), "sigma"),
        (lambda: gaussian_blur(np.ones((3, 3)), 1, border="wrap"), "border"),
        (lambda: separable_filter(np.ones((3, 3)), [], [1]), "kernel"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
