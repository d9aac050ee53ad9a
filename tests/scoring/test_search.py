"""The scan's kernels and the scoring rule against plain NumPy."""

import math

import numpy as np
import pytest

from crosspose import _core
from crosspose.recognizer.methods import fitted
from crosspose.scoring.fusion import Fusion
from crosspose.scoring.rule import SHORTLIST, ScoringRule
from crosspose.scoring.search import best_per_person, contenders, largest_unit

pytestmark = pytest.mark.usefixtures("several_threads")


@pytest.mark.parametrize("width", [1, 7, 64, 134, 515])
def test_inner_products_of_strided_rows(width):
    values = np.random.default_rng(width).standard_normal((3001, width + 3), np.float32)
    rows, query = values[1:, :width], values[0, :width].copy()
    rows[-1] = rows[0]
    found = _core.inner_products(query, rows)
    np.testing.assert_allclose(found, rows.astype(float) @ query, atol=1e-4)
    assert found[0] == found[-1]
    with pytest.raises(ValueError, match="as long"):
        _core.inner_products(values[0], rows)


@pytest.mark.parametrize("seed", range(12))
def test_the_best_people_are_those_of_a_full_sort(seed):
    random = np.random.default_rng(seed)
    faces, people, count = random.integers(1, [5000, 900, 40 if seed % 2 else 2000])
    scores = random.integers(0, 300, faces).astype("f4")  # with ties
    scores = np.sort(scores) if seed % 3 == 0 else scores
    scores[random.random(faces) < 0.1] = -np.inf
    owners, handicaps = (
        random.integers(people, size=faces),
        random.integers(0, 3, people).astype("f4"),
    )
    expected = {}
    for face in np.argsort(handicaps[owners] - scores, kind="stable"):
        if np.isfinite(scores[face]):
            expected.setdefault(owners[face], face)
    found = best_per_person(scores, owners, handicaps, int(count))
    assert found.faces.tolist() == list(expected.values())[:count]


@pytest.mark.parametrize("width", [1, 12, 13, 134, 1024])
def test_codes_and_their_products(width):
    rows = np.random.default_rng(width).standard_normal((2001, width), np.float32)
    rows[1], rows[2], query = 0, 1, np.ones(width, "f4")  # nothing, and the largest sum
    codes = _core.quantize(rows)
    units = codes[:, -4:].view("<f4")
    np.testing.assert_allclose(units[:, 0], np.abs(rows).max(axis=1) / 127, 1e-6, 1e-30)
    assert (np.abs(codes[:, :width] * units - rows) <= 0.5001 * units).all()
    for probe in query, rows[0]:
        expected = (codes[:, :width] * units.astype(float)) @ probe
        np.testing.assert_allclose(_core.code_products(probe, codes), expected, 1e-5, 2e-2)
    for bad in np.full((1, 4), np.nan, "f4"), np.zeros((1, 1025), "f4"):
        with pytest.raises(ValueError, match="codes"):
            _core.quantize(bad)
    with pytest.raises(ValueError, match="like the query"):
        _core.code_products(np.ones(1000 if width < 999 else 5, "f4"), codes)


@pytest.mark.parametrize("seed", range(6))
def test_the_contenders_hold_the_exact_search_s_faces(seed):
    random = np.random.default_rng(seed)
    rows = (1 + 10.0**-seed * random.standard_normal((4000, 32))).astype("f4")  # ever closer scores
    owners, query = random.integers(900, size=4000), random.standard_normal(32, np.float32)
    handicaps, codes = random.exponential(10.0**-seed, 900).astype("f4"), _core.quantize(rows)
    found = contenders(query, codes, largest_unit(codes), owners, handicaps, 17)
    exact = best_per_person(_core.inner_products(query, rows), owners, handicaps, 17).faces
    assert set(exact) <= set(found)
    assert seed or len(found) < 100


def test_an_owner_without_a_handicap_is_refused():
    with pytest.raises(ValueError, match="owner"):
        best_per_person(np.zeros(2), np.array([0, 1]), np.zeros(1, "f4"), 1)


def best_of(people, probes, lift=0):
    """The falling shortlists of normal strangers, made from the top down."""
    random, steps = np.random.default_rng(people), people - np.arange(min(people, SHORTLIST))
    shares = np.exp(-np.cumsum(random.exponential(size=(probes, len(steps))) / steps, axis=1))
    return pytest.importorskip("scipy.stats").norm.ppf(shares) + lift


@pytest.mark.parametrize("method", ["sface", "edges"])
@pytest.mark.parametrize("people", [1, 10, 100, 1500, 4001, 10**6])
def test_normal_strangers_are_seldom_named_at_any_size(method, people):
    rule = ScoringRule.from_arrays(fitted(method))
    raw = rule.moments.mean + rule.moments.deviation * best_of(people, 20_000)
    assert (rule.rank(raw, 0 * raw, people).scores[:, 0] >= rule.threshold).mean() < 0.01


def test_the_cohort_cancels_most_of_what_lifts_everyone():
    rule = ScoringRule.from_arrays(fitted("edges"))
    plain, lifted = (rule.rank(s := best_of(50, 99, lift), s, 50).scores[:, 0] for lift in (0, 1))
    assert (lifted - plain).mean() < 0.35


def test_further_candidates_never_pass_the_shortlist():
    rule = ScoringRule(fusion=Fusion(1, -math.inf, SHORTLIST, -math.inf))
    scores, edges = -np.arange(30.0), np.full(30, -50.0)
    few, many = (rule.rank(scores[:k], edges[:k], 30) for k in (SHORTLIST, 30))
    assert many.order[:SHORTLIST].tolist() == few.order.tolist()
    assert many.scores[0] == few.scores[0] == -50
