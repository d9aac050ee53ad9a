"""The edge field's kernels against their definitions in NumPy and SciPy."""

import numpy as np
import pytest
from scipy import ndimage

from crosspose import _core
from crosspose.features.edges import field as edges

pytestmark = pytest.mark.usefixtures("several_threads")


def blur(image, sigma):
    return ndimage.gaussian_filter(image, sigma, mode="nearest", radius=int(np.ceil(3 * sigma)))


def test_hidden_pixels_are_filled_from_their_surroundings():
    random = np.random.default_rng(0)
    grey = random.uniform(0, 255, (50, 41))
    seen = blur(random.normal(size=grey.shape), 5) > 0
    fill = grey[seen].mean()
    for sigma in 6, 1.5:
        fill = (blur(grey * seen, sigma) + 0.01 * fill) / (blur(seen * 1.0, sigma) + 0.01)
    found = _core.fill_hidden(grey, 0.3 * seen, (6, 1.5))
    np.testing.assert_allclose(found, np.where(seen, grey, fill), atol=1e-3)


@pytest.mark.parametrize("shape", [(140, 120), (19, 25)])
def test_the_edge_field_is_its_definition(shape):
    grey, expected = np.random.default_rng(0).uniform(0, 255, shape), []
    scales = (0.8, 2, 2, 0.05), (1.8, 5, 3, 0.5)
    for fine, coarse, reach, floor in scales:
        band = blur(np.log(grey + 8), fine) - blur(np.log(grey + 8), coarse)
        across, down = (ndimage.sobel(band, axis, mode="nearest") for axis in (1, 0))
        energy = across**2 + down**2
        strength = np.sqrt(blur(energy, reach) + floor * np.median(energy[::3, ::3]))
        expected += [across / strength, down / strength]
    np.testing.assert_allclose(_core.edge_field(grey, scales), np.dstack(expected), atol=1e-3)


def test_the_nuisance_projection_is_its_definition():
    random = np.random.default_rng(0)
    field = random.standard_normal(edges.FIELD_SHAPE, np.float32)
    patterns = 0.03 * random.standard_normal(edges.PATTERNS_SHAPE, np.float32)
    share, gain = random.random((2, *field.shape[:2]), np.float32)
    rest, amounts = edges.nuisance_projection(field, patterns, share, gain)
    blend = field + share[..., None] * (field[:, ::-1] * [-1, 1, -1, 1] - field)
    for region, (row, col) in enumerate(np.ndindex(7, 4)):
        part = np.s_[20 * row : 20 * row + 20, 30 * col : 30 * col + 30 : 2]
        np.testing.assert_allclose(
            amounts[region], patterns[region] @ blend[part].ravel(), atol=1e-4
        )
        expected = blend[part] - (0.9 * amounts[region] @ patterns[region]).reshape(20, 15, 4)
        np.testing.assert_allclose(rest[part], expected * gain[part][..., None], atol=1e-4)
    assert not rest[:, 1::2].any()


def test_the_patch_score_does_not_overflow_on_extreme_faces():
    matcher, weights = _core.PatchMatcher(64, 64, 8, 32, 1, 0, 0), np.ones((1, 1))
    field = np.ones((64, 64, 8), np.float32)
    gallery = np.array([matcher.pack(field), matcher.pack(-field)])
    np.testing.assert_allclose(matcher.scores(field, gallery, weights), [1, -1], atol=0.01)
    np.testing.assert_allclose(matcher.scores(field, gallery[::-1], weights), [-1, 1], atol=0.01)
