import itertools
import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from crosspose import matching

pytestmark = pytest.mark.usefixtures("several_threads")


def chi2(a, b):
    total = a[:, None] + b
    return ((a[:, None] - b) ** 2 / np.where(total > 0, total, 1)).sum(axis=2)


METRICS = {
    "chi2": (matching.chi2_distances, chi2),
    "cosine": (matching.cosine_distances, lambda a, b: cdist(a, b, "cosine")),
    "euclidean": (matching.euclidean_distances, cdist),
}


def histograms(random, rows, width, dtype=np.float64):
    values = random.random((rows, width)) * (random.random((rows, width)) < 0.6)
    values[:, 0] += 0.1
    return values.astype(dtype)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("width", [1, 7, 32, 59, 1000, 12_545])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 2e-5), (np.float64, 1e-12)])
def test_distances_match_their_definitions(metric, width, dtype, tolerance):
    random = np.random.default_rng(width)
    a, b = (histograms(random, rows, width, dtype) for rows in random.integers(1, 14, 2))
    function, oracle = METRICS[metric]
    found = function(a, b)
    assert found.dtype == dtype
    expected = oracle(a.astype(float), b.astype(float))
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1e-30, 1e-12, 1, 1e12, 1e30])
def test_chi2_is_symmetric_zero_on_equal_rows_and_free_of_units(dtype, scale):
    rows = (histograms(np.random.default_rng(0), 9, 601) * scale).astype(dtype)
    found = matching.chi2_distances(rows, rows)
    np.testing.assert_array_equal(found, found.T)
    assert not found.diagonal().any()
    np.testing.assert_allclose(found, chi2(rows.astype(float), rows.astype(float)), rtol=1e-5)


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize(
    "shape", [(5, 700, 301), (263, 301, 139), (259, 35, 523), (7, 1, 1), (6, 9, 0)]
)
def test_distances_are_whole_across_blocks(metric, shape):
    random = np.random.default_rng(0)
    a, b = (random.random((rows, shape[2]), np.float32) for rows in shape[:2])
    function, oracle = METRICS[metric]
    expected = oracle(a.astype(float), b.astype(float)) if a.size else float(metric == "cosine")
    np.testing.assert_allclose(function(a, b), expected, rtol=2e-6, atol=1e-6)


@pytest.mark.parametrize("metric", ["chi2", "euclidean"])
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-14)])
def test_similar_and_faint_rows_keep_their_digits(metric, dtype, tolerance):
    random = np.random.default_rng(0)
    base, other = histograms(random, 2, 5000)
    rows = [base + share * other for share in (0, 1e-5, 1e-3, 0.03, 0.1, 0.3, 1)]
    rows += [np.r_[other[:1500], base[1500:]], np.r_[base[:1500], other[1500:]]]
    rows = np.array([*rows, 1e-9 * base, 1e-9 * other], dtype)
    function, oracle = METRICS[metric]
    expected = oracle(rows.astype(float), rows.astype(float))
    np.testing.assert_allclose(function(rows, rows), expected, rtol=tolerance)


@pytest.mark.parametrize("scale", [1e-300, 1e-150, 1e150, 1e307])
def test_cosines_are_free_of_units(scale):
    rows = np.random.default_rng(0).normal(size=(7, 400))
    found = matching.cosine_distances(scale * rows, rows)
    np.testing.assert_allclose(found, cdist(rows, rows, "cosine"), atol=1e-13)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-6), (np.float64, 1e-14)])
@pytest.mark.parametrize("gain", [0, 1e-20, 1e-4, 1e-3, 1, 1e20])
def test_one_probe_of_any_size_against_a_gallery(dtype, tolerance, gain):
    rows = histograms(np.random.default_rng(0), 8, 2101, dtype)
    probe, gallery = rows[:1] * dtype(gain), rows[1:]
    expected = chi2(probe.astype(float), gallery.astype(float))
    np.testing.assert_allclose(matching.chi2_distances(probe, gallery), expected, rtol=tolerance)


@pytest.mark.parametrize("value", [-1e-30, np.nan, np.inf])
@pytest.mark.parametrize("place", [(0, 0), (2, 1500), (6, 2100)])
def test_one_probe_refuses_any_unsound_bin_of_the_gallery(value, place):
    gallery = np.ones((7, 2101), np.float32)
    gallery[place] = value
    with pytest.raises(ValueError, match="gallery must not"):
        matching.chi2_distances(gallery[1], gallery)


def test_an_empty_row_is_at_cosine_distance_one():
    assert matching.cosine_distances([0, 0], [[1, 2], [0, 0]]).tolist() == [[1, 1]]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("k", [1, 7, 128, 129, 3000, 5000, 20_000])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_nearest_equals_a_full_sort_across_blocks(metric, k, dtype):
    random = np.random.default_rng(0)
    probes, gallery = histograms(random, 5, 6, dtype), histograms(random, 6200, 6, dtype)
    gallery = np.vstack([gallery, gallery])  # every distance is a tie
    full = METRICS[metric][0](probes, gallery)
    indices, distances = matching.nearest(probes, gallery, k, metric)
    np.testing.assert_array_equal(indices, full.argsort(axis=1, kind="stable")[:, :k])
    np.testing.assert_array_equal(distances, np.sort(full, axis=1)[:, :k])


def patch_score(probe, face, weights, stride, step, reach):
    padded = np.pad(face.astype(float), [(stride, stride), (stride, stride), (0, 0)])
    shifts = range(-(reach[0] // step) * step, reach[0] + 1, step), range(-reach[1], reach[1] + 1)
    best = np.full(weights.shape, -1.0)
    for (row, col), dx, dy in itertools.product(np.ndindex(weights.shape), *shifts):
        y, x = row * stride, col * stride
        a = probe[y : y + 2 * stride : step, x : x + 2 * stride : step]
        b = padded[y + stride + dy :, x + stride + dx :][: 2 * stride : step, : 2 * stride : step]
        best[row, col] = max(best[row, col], (a * b).sum() / np.linalg.norm(a) / np.linalg.norm(b))
    return np.average(best, weights=weights)


@pytest.mark.parametrize(
    ("shape", "stride", "step", "reach"),
    [((62, 53, 2), 10, 2, (6, 2)), ((21, 30, 1), 4, 1, (1, 3)), ((19, 40, 6), 6, 3, (0, 0))],
)
def test_patch_scores_match_a_plain_search(shape, stride, step, reach):
    random = np.random.default_rng(0)
    matcher = pickle.loads(pickle.dumps(matching.PatchMatcher(shape, stride, step, reach)))
    probe, weights = random.normal(size=shape), random.random(matcher.patches)
    faces = [random.normal(size=shape), -probe, np.roll(probe, (1, -step), (0, 1))]
    found = matcher.scores(probe, np.array([matcher.pack(face) for face in faces]), weights)
    expected = [patch_score(probe, face, weights, stride, step, reach) for face in faces]
    np.testing.assert_allclose(found, expected, atol=3e-3)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: matching.chi2_distances([[1, -1]], [[1, 1]]), "probes"),
        (lambda: matching.chi2_distances([[1, 1]], [[1, np.nan]]), "gallery"),
        (lambda: matching.cosine_distances([[np.inf, 1]], [[1, 1]]), "probes"),
        (lambda: matching.euclidean_distances([[1, 1]], [[1, 1, 1]]), "gallery"),
        (lambda: matching.euclidean_distances([[1e308]], [[-1e308]]), "overflow"),
        (lambda: matching.chi2_distances(np.ones(99), np.r_[np.ones(40), -1:57]), "gallery"),
        (lambda: matching.nearest([[1]], [[1]], 0), "k"),
        (lambda: matching.nearest([[1]], [[1]], metric="manhattan"), "metric"),
        (lambda: matching.PatchMatcher((20, 20, 1)).scores(np.ones((20, 20, 1)), [[1]]), "gallery"),
        (lambda: matching.PatchMatcher((10, 10, 1)), "patch"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
