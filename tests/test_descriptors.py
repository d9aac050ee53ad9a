import numpy as np
import pytest
from scipy.signal import convolve2d

from crosspose.descriptors import lbp_codes, lbp_histograms, lpq_codes, lpq_histograms

IMAGES = ["face", "sidelit", "odd"]
KINDS = {"lbp": (lbp_codes, lbp_histograms, 59), "lpq": (lpq_codes, lpq_histograms, 256)}


@pytest.fixture(scope="module")
def reference(shared):
    arrays = {}
    for path in (shared / "reference").glob("*.npz"):
        with np.load(path) as archive:
            arrays |= {k: archive[k] for k in archive if k.startswith(("input/", "lbp", "lpq"))}
    return arrays


def noise(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 200, shape, np.uint8)


@pytest.mark.parametrize("image", IMAGES)
@pytest.mark.parametrize("radius", [1, 2])
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_lbp_matches_the_reference(reference, image, radius, dtype):
    pixels, ties = (
        reference[f"input/{image}"].astype(dtype),
        reference[f"lbp8_{radius}_ties/{image}"],
    )
    expected = reference[f"lbp8_{radius}/{image}"] | ties  # a tie is 1 by definition
    np.testing.assert_array_equal(lbp_codes(pixels, radius, uniform=False), expected)
    np.testing.assert_array_equal(lbp_codes(pixels, radius), reference["lbp_u2_table"][expected])


@pytest.mark.parametrize("image", IMAGES)
@pytest.mark.parametrize("window", [3, 5, 7])
@pytest.mark.parametrize("kind", ["plain", "decorr"])
@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
def test_lpq_matches_the_reference(reference, image, window, kind, dtype):
    expected = reference[f"lpq{window}_{kind}/{image}"]
    if kind == "decorr":  # our sign rule: a column's first entry above 0.5 in size is positive
        for bit, column in enumerate(reference[f"lpq_basis/{window}"].T):
            if column[np.abs(column) > 0.5][0] < 0:
                expected = expected ^ np.uint8(1 << bit)
    expected = expected & ~reference[f"lpq{window}_{kind}_ties/{image}"]
    codes = lpq_codes(reference[f"input/{image}"].astype(dtype), window, kind == "decorr")
    np.testing.assert_array_equal(codes, expected)


@pytest.mark.parametrize("window", [3, 9, 13])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_plain_lpq_matches_convolutions(window, dtype):
    image = np.random.default_rng(window).normal(size=(37, 83)).astype(dtype)
    v, u = np.indices((window, window)) - window // 2
    responses = []
    for fx, fy in (1, 0), (0, 1), (1, 1), (-1, 1):
        z = convolve2d(image, np.exp(-2j * np.pi * (fx * u + fy * v) / window), "valid")
        responses += [z.real, z.imag]
    bits = np.unpackbits(lpq_codes(image, window, False)[None], axis=0, bitorder="little")
    clear = np.abs(responses) > 1e-3
    np.testing.assert_array_equal(bits[clear], np.array(responses)[clear] > 0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_brightness_does_not_change_codes(kind, dtype):
    codes = KINDS[kind][0]
    flats = np.arange(256, dtype=dtype)[:, None, None] * np.ones((20, 70), dtype)
    assert len(np.unique(codes(flats))) == 1
    image = noise(30, 90).astype(dtype)
    np.testing.assert_array_equal(codes(image), codes(image + 55))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("weighted", [False, True])
def test_histograms_count_every_coded_pixel(kind, seed, weighted):
    codes_of, histograms_of, bins = KINDS[kind]
    random = np.random.default_rng(seed)
    shape, grid = random.integers(16, 150, 2), random.integers(1, 9, 2)
    image, weights = noise(*shape, seed=seed), random.random(shape) if weighted else None
    codes = codes_of(image)
    margin = (shape[0] - len(codes)) // 2
    counts = weights[margin:-margin, margin:-margin] if weighted else np.ones(codes.shape)
    ys, xs = (np.arange(n + 1) * size // n for n, size in zip(grid, codes.shape, strict=True))
    expected = []
    for row, col in np.ndindex(*grid):
        block = np.s_[ys[row] : ys[row + 1], xs[col] : xs[col + 1]]
        histogram = np.bincount(codes[block].ravel(), counts[block].ravel(), bins)
        expected.append(histogram / histogram.sum())
    found = histograms_of(image, grid=grid, weights=weights)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, np.concatenate(expected), atol=2e-6)


@pytest.mark.parametrize("function", [lbp_codes, lpq_codes, lbp_histograms, lpq_histograms])
def test_any_layout_of_a_stack_gives_the_single_results(function):
    stack = noise(3, 40, 50)
    expected = np.array([function(image) for image in stack])
    reversed_view = stack[:, ::-1].copy()[:, ::-1]
    for layout in (
        stack,
        reversed_view,
        np.asfortranarray(stack),
        stack.astype(">i4"),
        stack.tolist(),
    ):
        np.testing.assert_array_equal(function(layout), expected)
    assert function(stack[:0]).shape == (0, *expected.shape[1:])


@pytest.mark.parametrize("radius", range(1, 8))
@pytest.mark.parametrize("codes", [lbp_codes, lpq_codes])
def test_bytes_give_the_codes_of_doubles_on_smooth_flat_and_harsh_images(codes, radius):
    y, x = np.indices((97, 131))
    smooth = 128 + 127 * np.sin(x / 40) * np.cos(y / 31)
    images = [smooth, np.where(x > y, smooth, 255), 255 * (noise(97, 131) > 99), x + y]
    images += [np.where(x, 255 - noise(97, 131, seed=seed) % 2, 0) for seed in range(20)]
    stack = np.array(images).astype(np.uint8)
    settings = (radius, False) if codes is lbp_codes else (2 * radius + 1,)
    np.testing.assert_array_equal(codes(stack, *settings), codes(stack.astype(float), *settings))


@pytest.mark.parametrize("radius", [1, 2])
def test_lbp_decides_the_closest_calls_of_bytes_as_doubles_do(radius):
    far = radius / np.sqrt(2) % 1
    level, sides = np.mgrid[:256, :511].reshape(2, -1)
    # The north-east neighbour's other two pixels bring it as near the centre as they can.
    wanted = (level - far * (1 - far) * sides) / far**2
    near = level if radius == 1 else np.round(wanted / 3).clip(0, 255)
    corner = np.round(wanted - ((1 - far) / far) ** 2 * near).clip(0, 255)
    windows = np.zeros((2 * radius + 1, len(level), 2 * radius + 1), np.uint8)
    windows[radius, :, radius], windows[1, :, -2], windows[0, :, -1] = level, near, corner
    windows[0, :, -2], windows[1, :, -1] = sides // 2, sides - sides // 2
    image = windows.reshape(len(windows), -1)
    found = lbp_codes(image, radius, False)
    assert 0.2 < np.mean(found[0, :: len(windows)] >> 1 & 1) < 0.8
    np.testing.assert_array_equal(found, lbp_codes(image.astype(float), radius, False))


def test_a_block_without_weight_is_empty():
    assert not lpq_histograms(noise(30, 30), weights=np.zeros((30, 30))).any()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: lpq_codes(np.full((9, 9), np.nan)), "images"),
        (lambda: lbp_codes(np.full((9, 9), np.inf)), "images"),
        (lambda: lbp_codes(np.zeros(9)), "images"),
        (lambda: lpq_codes(noise(5, 50)), "images"),
        (lambda: lpq_codes(noise(20, 20), 4), "window"),
        (lambda: lbp_codes(noise(20, 20), 0), "radius"),
        (lambda: lbp_histograms(noise(20, 20), grid=(19, 2)), "grid"),
        (lambda: lbp_histograms(noise(20, 20), weights=-np.ones((20, 20))), "weights"),
        (lambda: lbp_histograms(noise(20, 20), weights=np.ones((16, 16))), "weights"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
