import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from scipy.signal import convolve2d

from crosspose.descriptors import lbp_codes, lbp_histograms, lbp_variance, lpq_codes, lpq_histograms

pytestmark = pytest.mark.usefixtures("several_threads")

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
@pytest.mark.parametrize(
    ("codes", "option"), [(lbp_codes, False), (lpq_codes, False), (lpq_codes, True)]
)
def test_bytes_give_the_codes_of_doubles_on_smooth_flat_and_harsh_images(codes, option, radius):
    y, x = np.indices((97, 131))
    smooth = 128 + 127 * np.sin(x / 40) * np.cos(y / 31)
    images = [smooth, np.where(x > y, smooth, 255), 255 * (noise(97, 131) > 99), x + y]
    images += [np.where(x, 255 - noise(97, 131, seed=seed) % 2, 0) for seed in range(20)]
    stack = np.array(images).astype(np.uint8)
    settings = (radius if codes is lbp_codes else 2 * radius + 1), option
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


CIRCLES = [(8, 1), (8, 3), (8, 1.5), (1, 1), (2, 2), (4, 0.5), (7, 2.3), (16, 2), (17, 4), (24, 3)]
METHODS = {"none": "default", "rotation": "ror", "rotation_uniform": "uniform"}


def textured():
    """Noise, a flat part, a ramp, and every turn of an edge."""
    y, x = np.indices((41, 67))
    rings = 120 + 100 * np.sin(np.hypot(x - 30, y - 20) / 3)
    return np.vstack([noise(20, 67), np.where(x < 30, 9, x + y)[:15], rings]).astype(np.uint8)


def neighbours(image, points, radius):
    """Each point's values, and the centres."""
    reach = int(np.ceil(radius))
    y, x = np.indices(image.shape)[:, reach:-reach, reach:-reach]
    offsets = radius * np.exp(-2j * np.pi * np.arange(points) / points)
    places = [[y + each.imag, x + each.real] for each in offsets]
    values = [map_coordinates(image, each, float, order=1, mode="nearest") for each in places]
    return np.array(values), image[y, x]


def plain_codes(bits, mapping):
    points = len(bits)
    powers = 2 ** np.arange(points)
    turns = [np.tensordot(powers, np.roll(bits, k, axis=0), 1) for k in range(points)]
    uniform = (bits != np.roll(bits, 1, axis=0)).sum(axis=0) <= 2
    runs = np.unique(
        [np.roll(powers < 2**n, k) @ powers for n, k in np.ndindex(points + 1, points)]
    )
    return {
        "none": turns[0],
        "uniform": np.where(uniform, np.searchsorted(runs, turns[0]), len(runs)),
        "rotation": np.min(turns, axis=0),
        "rotation_uniform": np.where(uniform, bits.sum(axis=0), points + 1),
    }[mapping]


@pytest.mark.parametrize(("points", "radius"), CIRCLES)
@pytest.mark.parametrize("dtype", [np.uint8, np.float32, np.float64])
def test_lbp_on_any_circle_matches_its_definition(points, radius, dtype):
    image = textured().astype(dtype)
    values, centres = neighbours(image, points, radius)
    for mapping in *METHODS, "uniform":
        found = lbp_codes(image, radius, points=points, mapping=mapping)
        np.testing.assert_array_equal(
            found, plain_codes(values > centres - np.float64(1e-10), mapping)
        )
    variances = lbp_variance(image, radius, points=points)
    np.testing.assert_allclose(variances, values.var(axis=0), 1e-10, 1e-20)
    assert not variances[24:26, :15].any()


@pytest.mark.parametrize(("points", "radius"), CIRCLES[:3] + CIRCLES[5:])
def test_lbp_of_a_padded_image_is_scikit_image_s_but_for_ties(points, radius):
    theirs = pytest.importorskip("skimage.feature").local_binary_pattern
    image = np.vstack([textured(), noise(60, 67, seed=1)])
    padded = np.pad(image, int(np.ceil(radius)))
    values, centres = neighbours(padded, points, radius)
    clear = np.abs(values - centres).min(axis=0) > 3e-3  # it rounds the places to five digits
    assert clear.mean() > 0.7
    for mapping, method in METHODS.items():
        found = lbp_codes(padded, radius, points=points, mapping=mapping)
        np.testing.assert_array_equal(found[clear], theirs(image, points, radius, method)[clear])
    pairs = lbp_codes(padded, radius, points=points), theirs(image, points, radius, "nri_uniform")
    pairs = np.unique(np.array(pairs)[:, clear], axis=1)
    assert len(set(pairs[0])) == len(set(pairs[1])) == pairs.shape[1]  # only numbered otherwise
    expected = np.nan_to_num(theirs(image, points, radius, "var"))
    np.testing.assert_allclose(lbp_variance(padded, radius, points=points), expected, 2e-4, 1e-2)


@pytest.mark.parametrize(("points", "radius"), [(5, 1), (8, 2), (8, 1.5), (16, 2), (24, 3)])
@pytest.mark.parametrize("mapping", [*METHODS, "uniform"])
def test_lbp_histograms_have_a_bin_for_each_possible_code(points, radius, mapping):
    settings = {"radius": radius, "points": points, "mapping": mapping}
    codes = lbp_codes(textured(), **settings)
    if points <= 16:
        every = np.arange(2**points) >> np.arange(points)[:, None] & 1
        possible = np.unique(plain_codes(every, mapping))
    elif "uniform" in mapping:
        possible = np.arange(555 if mapping == "uniform" else 26)
    else:
        assert codes.dtype == np.uint32
        with pytest.raises(ValueError, match="at most 16 points"):
            lbp_histograms(textured(), **settings)
        return
    assert codes.dtype == np.min_scalar_type(possible[-1])
    expected = [
        np.bincount(half.ravel(), minlength=possible[-1] + 1)[possible] / half.size
        for half in np.split(codes, 2)
    ]
    found = lbp_histograms(textured(), grid=(2, 1), **settings)
    np.testing.assert_allclose(found, np.concatenate(expected), atol=1e-7)


@pytest.mark.parametrize("images", [noise(30, 41), noise(2, 30, 41)])
def test_several_scales_are_the_single_ones_on_the_same_pixels(images):
    circles = [{"radius": 1, "points": 8}, {"radius": 2.5, "points": 24}]
    both = {"radius": (1, 2.5), "points": np.array([8, 24])}
    windows = [{"window": 3}, {"window": 7}]
    for codes, histograms, singles, several in [
        (lbp_codes, lbp_histograms, circles, both),
        (lbp_variance, None, circles, both),
        (lbp_codes, lbp_histograms, [{"radius": 1}, {"radius": 3}], {"radius": [1, 3]}),
        (lpq_codes, lpq_histograms, windows, {"window": range(3, 8, 4)}),
    ]:
        small, large = (codes(images, **each) for each in singles)
        expected = np.stack([small[..., 2:-2, 2:-2], large], axis=-3)
        np.testing.assert_array_equal(codes(images, **several), expected, strict=True)
        if histograms:
            expected = np.hstack([histograms(images, weights=images, **each) for each in singles])
            np.testing.assert_array_equal(histograms(images, weights=images, **several), expected)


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
        (lambda: lbp_codes(noise(20, 20), 8, 1), r"\(image, radius=1, points=8, mapping='none'\)"),
        (lambda: lbp_histograms(noise(20, 20), 24, 3.0, "ror"), "radius=3.0, points=24"),
        (lambda: lbp_codes(noise(20, 20), uniform="ror"), "write mapping='rotation'"),
        (lambda: lbp_codes(noise(20, 20), mapping="nri_uniform"), "write mapping='uniform'"),
        (lambda: lbp_codes(noise(20, 20), mapping="var"), "lbp_variance"),
        (lambda: lbp_codes(noise(20, 20), 1, False, mapping="rotation"), "uniform=False"),
        (lambda: lbp_codes(noise(20, 20), points=25), "points"),
        (lambda: lbp_codes(noise(20, 20), [1, 2], points=[8, 8, 8]), "2 scales"),
        (lambda: lbp_variance(noise(20, 20), 1e300), "radius"),
        (lambda: lbp_variance(noise(20, 20) * 1e200), "too wide"),
        (lambda: lpq_codes(noise(20, 20), []), "window"),
        (lambda: lpq_codes(noise(20, 20), 3, "no"), "decorrelate"),
        (lambda: lpq_codes([np.ma.masked_less(noise(20, 20), 9)] * 2), "images .* masked"),
        (lambda: lbp_histograms(noise(20, 20), grid=(19, 2)), "grid"),
        (lambda: lbp_histograms(noise(20, 20), weights=-np.ones((20, 20))), "weights"),
        (lambda: lbp_histograms(noise(20, 20), weights=np.ones((16, 16))), "weights"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
