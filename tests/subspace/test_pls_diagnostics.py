"""Sample weights, training scores, stopping rules, diagnostics, and PLS-DA."""

import pickle
import weakref

import numpy as np
import pytest
from sklearn import cross_decomposition
from sklearn.datasets import load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score
from subspace_oracles import assert_close, centred, related_tables, standard

from crosspose.subspace import CCA, PLSDA, PLSSVD, PLSCanonical, PLSRegression

CONVERGED = {"tol": 1e-27, "max_iter": 20000}


@pytest.fixture(params=[(150, 9, 5), (30, 80, 60), (40, 30, 4)], ids=str)
def pair(request):
    return related_tables(request.param[0], request.param[1:])


@pytest.mark.parametrize(
    "model",
    [PLSRegression(4), PLSRegression(4, algorithm="simpls"), PLSCanonical(4), PLSSVD(4), CCA(4)],
    ids=repr,
)
def test_weights_count_as_repeated_rows(pair, model):
    x, y = pair
    weights = np.random.default_rng(0).integers(4, size=len(x))
    x[weights == 0, 0], x[weights > 0, 0] = 1e9, 0.1  # constant, in the rows that count

    def results(fitted):
        scores = fitted.transform(x[weights > 0], y[weights > 0])
        return *scores, *(
            getattr(fitted, name, 0) for name in ("vip_", "score_variances_", "score_covariance_")
        )

    expected = results(model.fit(x.repeat(weights, 0), y.repeat(weights, 0)))
    for actual, wanted in zip(
        results(model.fit(x, y, sample_weight=weights)), expected, strict=True
    ):
        assert_close(actual, wanted)


def test_weights_that_sum_to_one_are_no_fewer_samples(pair):
    weighted = PLSRegression(3).fit(*pair, np.full(len(pair[0]), 1 / len(pair[0])))
    assert_close(weighted.x_scores_, PLSRegression(3).fit(*pair).x_scores_)


@pytest.mark.parametrize("weights", [[1, 1, -1, 1], [0, 0, 3, 0], [1, 1, 1], [1, 1, 1, np.nan]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        PLSRegression(1).fit(*related_tables(4, [3, 2]), weights)


@pytest.mark.parametrize("kind", [PLSRegression, PLSCanonical])
def test_training_scores_are_scikit_learns(pair, kind):
    theirs = getattr(cross_decomposition, kind.__name__)(4, **CONVERGED).fit(*pair)
    ours = kind(4).fit(*pair)
    assert_close(ours.truncate(2).y_scores_, theirs._y_scores[:, :2])
    assert_close(ours.x_scores_, theirs._x_scores)
    assert_close(ours.y_scores_, theirs._y_scores)


def test_the_training_table_is_let_go_and_never_pickled(tmp_path):
    x, y = related_tables(400, [100, 1])
    model, alive = PLSRegression(1).fit(x, y), weakref.ref(x)
    expected, size = model.transform(x), x.nbytes
    del x
    pickled = pickle.dumps(model)
    assert len(pickled) < size / 10 and alive() is None
    assert_close(pickle.loads(pickled).x_scores_, expected)
    model.save(tmp_path / "model.npz")
    with pytest.raises(AttributeError, match="lacks x_scores_"):
        _ = PLSRegression.load(tmp_path / "model.npz").x_scores_


@pytest.mark.parametrize("change", ["one value", "the order"])
def test_training_scores_are_not_made_from_changed_data(change):
    x, y = related_tables(100, [5, 2])
    model = PLSRegression().fit(x, y)
    if change == "one value":
        x[1, 1] += 1e-3
    else:
        x[:] = x[::-1]
    for each in model, pickle.loads(pickle.dumps(model)):
        with pytest.raises(AttributeError, match="changed after the fit"):
            _ = each.x_scores_


@pytest.mark.parametrize("kind", [PLSRegression, PLSCanonical])
@pytest.mark.parametrize("widths", [(50, 40), (40, 50)])
def test_tol_and_max_iter_stop_the_iteration(kind, widths):
    x, y = related_tables(200, widths, noise=20)
    exact, loose = kind(3).fit(x, y), kind(3, tol=1e-6).fit(x, y)
    assert (loose.n_iter_ < exact.n_iter_).all()
    assert_close(loose.x_weights_, exact.x_weights_, 0.1)
    with pytest.warns(ConvergenceWarning):
        short = kind(3, max_iter=2).fit(x, y)
    assert short.n_iter_.tolist() == [2, 2, 2]
    # Whatever the weights, the loadings are least squares on the scores.
    scores = short.x_scores_ if kind is PLSRegression else short.y_scores_
    assert_close(short.y_loadings_.T, np.linalg.lstsq(scores, standard(y), rcond=None)[0])
    assert_close(PLSCanonical(3, algorithm="svd", max_iter=1).fit(x, y).n_iter_ > 1, [1, 1, 1])


def test_diagnostics_follow_their_definitions(pair):
    x, y = pair
    train, new = x[5:], x[:5]
    model = PLSRegression(3).fit(train, y[5:])
    theirs = cross_decomposition.PLSRegression(3, **CONVERGED).fit(train, y[5:])
    scores = theirs.transform(new)
    precision = np.linalg.inv(np.cov(theirs.x_scores_.T))
    assert_close(model.hotelling_t2(new), ((scores @ precision) * scores).sum(axis=1))
    residuals = (new - theirs.inverse_transform(scores)) / train.std(axis=0, ddof=1)
    assert_close(model.q_residuals(new), (residuals**2).sum(axis=1))
    fits = [r2_score(y[5:], stage) for stage in model.staged_predict(train)]
    assert_close(model.y_explained_variance_ratio_.cumsum(), fits)
    gains = np.diff(fits, prepend=0)
    assert_close(model.vip_**2, x.shape[1] * theirs.x_weights_**2 @ gains / fits[-1])


def test_canonical_pls_explains_y_by_its_own_scores(pair):
    x, y = pair
    model = PLSCanonical(3, scale=False).fit(x, y)
    lost = y - model.inverse_transform(*model.transform(x, y))[1]
    explained = 1 - (lost**2).sum() / (centred(y) ** 2).sum()
    assert model.y_explained_variance_ratio_.sum() == pytest.approx(explained)


def test_the_limit_of_t2_holds_its_share_of_new_rows():
    shares = []
    for seed in range(200):
        x, y = related_tables(215, [3, 3], seed)
        model = PLSRegression(3).fit(x[:15], y[:15])
        shares.append(np.mean(model.hotelling_t2(x[15:]) < model.hotelling_t2_limit(0.9)))
    assert np.mean(shares) == pytest.approx(0.9, abs=0.015)


@pytest.mark.parametrize("classes", [2, 3])
def test_pls_da_is_regression_on_indicators(classes, tmp_path):
    x, y = load_wine(return_X_y=True)
    x, y = x[y < classes], y[y < classes]
    names = np.array(["barolo", "grignolino", "zbarbera"])[y]
    PLSDA(3).fit(x, names).save(tmp_path / "model.npz")
    model = PLSDA.load(tmp_path / "model.npz")
    theirs = cross_decomposition.PLSRegression(3, **CONVERGED).fit(x, np.eye(classes)[y])
    expected = theirs.predict(x)
    assert (model.predict(x) == model.classes_[expected.argmax(axis=1)]).all()
    assert_close(model.decision_function(x), expected if classes > 2 else expected @ [-1, 1])
    assert_close(model.transform(x), theirs.transform(x))
    assert cross_val_score(PLSDA(3), x, names).mean() > 0.95
