import numpy as np
import pytest
from sklearn import cross_decomposition
from subspace_oracles import (
    assert_close,
    assert_same_columns,
    centred,
    nipals_predictions,
    related_tables,
    simpls,
    smooth_spectra,
    standard,
)

from crosspose import runtime, subspace
from crosspose.subspace import PLSSVD, PLSCanonical, PLSRegression

# Samples, features and responses that reach the covariance, sample-space and direct routes.
SHAPES = [(500, 12, 7), (3000, 40, 45), (30, 200, 150), (30, 200, 6), (41, 9, 130), (67, 53, 31)]


@pytest.fixture(params=[*SHAPES, "nutrimouse", "mfeat"], ids=str)
def pair(request):
    if request.param == "nutrimouse":
        return request.getfixturevalue("nutrimouse")[:2]
    if request.param == "mfeat":
        views, _ = request.getfixturevalue("mfeat")
        return views["fou"], views["kar"]
    return related_tables(request.param[0], request.param[1:])


def converged(name, count, scale):
    options = {} if name == "PLSSVD" else {"tol": 1e-27, "max_iter": 20000}
    return getattr(cross_decomposition, name)(count, scale=scale, **options)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("name", ["PLSRegression", "PLSCanonical", "PLSSVD"])
def test_agrees_with_converged_scikit_learn(pair, name, scale):
    ours = getattr(subspace, name)(5, scale=scale).fit(*pair)
    theirs = converged(name, 5, scale).fit(*pair)
    for actual, expected in zip(ours.transform(*pair), theirs.transform(*pair), strict=True):
        assert_close(actual, expected)
    attributes = ["x_weights_", "y_weights_"]
    if name != "PLSSVD":
        attributes += ["x_loadings_", "y_loadings_", "x_rotations_", "y_rotations_"]
        attributes += ["coef_", "intercept_"]
        assert_close(ours.predict(pair[0]), theirs.predict(pair[0]))
        scores = theirs.transform(pair[0])
        assert_close(ours.inverse_transform(scores), theirs.inverse_transform(scores))
    for attribute in attributes:
        assert_close(getattr(ours, attribute), getattr(theirs, attribute))


def test_simpls_agrees_with_de_jongs_algorithm(pair):
    x, y = pair
    model = PLSRegression(6, algorithm="simpls").fit(x, y)
    weights, coefficients = simpls(standard(x), standard(y), 6)
    assert_same_columns(model.x_weights_, weights)
    assert_close((model.predict(x) - y.mean(0)) / y.std(0, ddof=1), standard(x) @ coefficients)


@pytest.mark.parametrize("algorithm", ["nipals", "simpls"])
def test_one_response(pair, algorithm):
    x, y = pair[0], pair[1][:, 0]
    model = PLSRegression(5, algorithm=algorithm).fit(x, y)
    assert_close(model.predict(x), converged("PLSRegression", 5, True).fit(x, y).predict(x))


def test_many_responses_and_components():
    """Large enough for the cross-covariance to be kept in tridiagonal form."""
    x, y = map(centred, related_tables(330, [300, 290], factors=20))
    model = PLSRegression(12, algorithm="simpls", scale=False).fit(x, y)
    assert_same_columns(model.x_weights_, simpls(x, y, 12)[0])
    assert_close(PLSRegression(12, scale=False).fit(x, y).predict(x), nipals_predictions(x, y, 12))


@pytest.mark.parametrize("samples, features", [(60, 400), (2000, 30)])
@pytest.mark.parametrize("responses", [1, 3, 100])
def test_smooth_spectra_lose_no_digits(samples, features, responses):
    """Singular values over six decades, which a Gram matrix alone could not resolve."""
    random = np.random.default_rng(1)
    left, x = smooth_spectra(random, samples, features, 6)
    y = left @ random.standard_normal((25, responses))
    assert_close(PLSRegression(20, scale=False).fit(x, y).predict(x), nipals_predictions(x, y, 20))


@pytest.mark.parametrize("widths", [(1, 1), (23, 2), (61, 3), (200, 312), (200, 313)], ids=str)
def test_tall_tables_are_summed_in_parts_whatever_the_threads(widths):
    x, y = map(centred, related_tables(8301, widths))
    results = []
    try:
        for count in 1, 2:
            runtime.set_thread_count(count)
            results.append(PLSRegression(None, scale=False).fit(x, y).coef_)
    finally:
        runtime.set_thread_count(None)
    assert np.array_equal(*results)
    assert_close(results[0].T, np.linalg.solve(x.T @ x, x.T @ y))


def test_all_components_give_least_squares():
    x, y = related_tables(80, [10, 3])
    expected = np.linalg.lstsq(centred(x), centred(y), rcond=None)[0].T
    for algorithm in "nipals", "simpls":
        assert_close(PLSRegression(None, algorithm=algorithm).fit(x, y).coef_, expected)


@pytest.mark.parametrize("kind", [PLSRegression, PLSCanonical, PLSSVD])
def test_coupling_regresses_one_views_scores_on_the_others(kind):
    x, y = related_tables(50, [80, 60])
    model = kind(4).fit(x, y)
    x_scores, y_scores = model.transform(x, y)
    assert_close(model.coupling_, (x_scores * y_scores).sum(0) / (x_scores**2).sum(0))


def test_staged_predictions_are_those_of_smaller_fits():
    x, y = related_tables(50, [20, 3])
    stages = list(PLSRegression(4).fit(x, y).staged_predict(x))
    assert len(stages) == 4
    for count, predicted in enumerate(stages, 1):
        assert_close(predicted, PLSRegression(count).fit(x, y).predict(x))


def test_explained_variance_is_that_of_the_reconstruction():
    x, y = related_tables(50, [20, 3])
    model = PLSRegression(4, scale=False).fit(x, y)
    lost = ((x - model.inverse_transform(model.transform(x))) ** 2).sum() / (centred(x) ** 2).sum()
    assert model.explained_variance_ratio_.sum() == pytest.approx(1 - lost)


def test_a_constant_response_is_predicted_as_it_is():
    (x,) = related_tables(20, [5])
    with pytest.warns(subspace.RankWarning, match="kept 0"):
        model = PLSRegression(2).fit(x, np.full(20, 3.0))
    assert_close(model.predict(x), np.full(20, 3.0))
