import numpy as np
import pytest
from sklearn import cross_decomposition
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneOut,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from subspace_oracles import assert_close, related_tables, smooth_spectra

from crosspose import _core
from crosspose.subspace import PLSRegression, PLSRegressionCV, RankWarning

SPLITTERS = [
    KFold(4),
    KFold(7, shuffle=True, random_state=0),
    LeaveOneOut(),
    RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ShuffleSplit(3, train_size=0.5, test_size=0.2, random_state=0),
    TimeSeriesSplit(3),
]


def squared_errors(x, y, count, splits, scale=True, weights=None):
    """For each fold: components x rows x responses, by deflating its own rows outright."""
    y = y.reshape(len(y), -1)
    weights = np.ones(len(x), int) if weights is None else weights
    for train, test in splits:
        train, test = (np.repeat(rows, weights[rows]) for rows in (train, test))
        spreads = [np.where(np.ptp(t[train], 0) * scale > 0, t[train].std(0), 1) for t in (x, y)]
        a, b = ((t - t[train].mean(0)) / s for t, s in zip((x, y), spreads, strict=True))
        stages = []
        for _ in range(count):
            score = a @ np.linalg.svd(a[train].T @ b[train], full_matrices=False)[0][:, :1]
            score /= np.linalg.norm(score[train])
            a, b = (t - score @ (score[train].T @ t[train]) for t in (a, b))
            stages.append((b[test] * spreads[1]) ** 2)
        yield np.array(stages)


def assert_curves(model, x, y, splits, tolerance=1e-8, **options):
    folds = list(squared_errors(x, y, len(model.mse_), splits, model.scale, **options))
    folds = [fold for fold in folds if fold.size]
    pooled = np.concatenate(folds, axis=1)
    np.testing.assert_allclose(model.mse_, pooled.mean(axis=(1, 2)), tolerance)
    assert_close(model.response_mse_, pooled.mean(axis=1), tolerance)
    assert_close(model.mse_path_.T, [fold.mean(axis=(1, 2)) for fold in folds], tolerance)


def refits(x, y, count, splitter):
    folds = [(test, None) for _, test in splitter.split(x)]
    return _core.cross_validate_pls(x, y, None, folds, count, True)["refits"]


@pytest.mark.parametrize("splitter", SPLITTERS, ids=lambda each: type(each).__name__)
@pytest.mark.parametrize("shape", [(120, 9, 1), (90, 30, 4), (36, 80, 1), (36, 50, 60)], ids=str)
@pytest.mark.parametrize("scale", [True, False])
def test_the_curve_is_that_of_fitting_each_fold(splitter, shape, scale):
    x, y = related_tables(shape[0], shape[1:])
    model = PLSRegressionCV(6, cv=splitter, scale=scale).fit(x, y)
    assert_curves(model, x, y, splitter.split(x))
    assert model.n_components_ == model.mse_.argmin() + 1
    assert_close(
        model.predict(x), PLSRegression(model.n_components_, scale=scale).fit(x, y).predict(x)
    )


@pytest.mark.parametrize("splitter", SPLITTERS[:4], ids=lambda each: type(each).__name__)
@pytest.mark.parametrize("shape", [(700, 20, 3), (40, 90, 1)], ids=str)
def test_ordinary_folds_are_downdated_not_refitted(splitter, shape):
    assert refits(*related_tables(shape[0], shape[1:]), 12, splitter) == 0


def test_it_chooses_as_a_grid_search_over_scikit_learn_does():
    x, y = related_tables(60, [25, 1], noise=1.5)
    grid = {"n_components": range(1, 9)}
    search = GridSearchCV(
        cross_decomposition.PLSRegression(), grid, scoring="neg_mean_squared_error"
    )
    search.fit(x, y[:, 0])
    model = PLSRegressionCV(8).fit(x, y[:, 0])
    assert_close(model.mse_, -search.cv_results_["mean_test_score"])
    assert 1 < model.n_components_ == search.best_params_["n_components"] < 8
    assert_close(model.predict(x), search.predict(x))
    assert_close(model.x_scores_, search.best_estimator_.x_scores_)


def test_one_standard_error_keeps_fewer_components():
    x, y = related_tables(60, [25, 2], noise=1.5)
    least, lean = (PLSRegressionCV(8, selection=rule).fit(x, y) for rule in ("min", "one_se"))
    at_best = least.mse_path_[least.n_components_ - 1]
    bound = at_best.mean() + at_best.std(ddof=1) / np.sqrt(5)
    assert lean.n_components_ == np.argmax(least.mse_ <= bound) + 1 < least.n_components_


@pytest.mark.parametrize("splitter", [KFold(4), LeaveOneOut(), TimeSeriesSplit(3)], ids=repr)
@pytest.mark.parametrize("features", [8, 70])
def test_weights_count_as_repeated_rows(splitter, features):
    x, y = related_tables(60, [features, 2])
    weights = np.random.default_rng(0).integers(4, size=60)
    model = PLSRegressionCV(4, cv=splitter).fit(x, y, weights)
    assert_curves(model, x, y, splitter.split(x), weights=weights)


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("splitter", [KFold(5), LeaveOneOut()], ids=repr)
def test_a_fold_that_holds_all_of_a_columns_variance(splitter, scale):
    x, y = related_tables(50, [8, 2])
    x[:, 0], x[:, 1], y[:, 1] = np.arange(50) == 7, 3, np.arange(50) == 30
    x[44, 2] = 1e5
    model = PLSRegressionCV(3, cv=splitter, scale=scale).fit(x, y)
    assert_curves(model, x, y, splitter.split(x), 1e-6)


@pytest.mark.parametrize("samples, features", [(60, 300), (600, 30)])
@pytest.mark.parametrize("decades", [3, 4.5, 7])
def test_smooth_spectra_far_from_zero_lose_no_digits(samples, features, decades):
    random = np.random.default_rng(1)
    left, x = smooth_spectra(random, samples, features, decades)
    x += 10
    y = left @ random.standard_normal((25, 2))
    model = PLSRegressionCV(20, scale=False).fit(x, y)
    assert_curves(model, x, y, KFold(5).split(x), 1e-6)


def test_past_the_rank_the_curve_is_flat():
    x, y = related_tables(40, [3, 2])
    model = PLSRegressionCV(50).fit(np.tile(x, 4), y)
    assert len(model.mse_) == 12 and model.n_components_ <= 3
    assert_close(model.mse_[3:], np.full(9, model.mse_[2]))


@pytest.mark.parametrize("constant", [0, 1])
def test_a_constant_table_gives_the_mean(constant):
    tables = related_tables(20, [4, 2])
    tables[constant][:] = 2
    with pytest.warns(RankWarning):
        model = PLSRegressionCV().fit(*tables)
    assert_close(model.predict(tables[0]), np.tile(tables[1].mean(0), (20, 1)))
    assert np.isfinite(model.mse_).all()


def test_groups_stay_together_and_the_model_is_saved(tmp_path):
    x, y = related_tables(48, [10, 2])
    groups = np.arange(48) % 6
    model = PLSRegressionCV(4, cv=GroupKFold(3)).fit(x, y, groups=groups)
    model.save(tmp_path / "model.npz")
    loaded = PLSRegressionCV.load(tmp_path / "model.npz")
    assert_curves(loaded, x, y, GroupKFold(3).split(x, groups=groups))
    assert_close(loaded.truncate(1).predict(x), PLSRegression(1).fit(x, y).predict(x))


@pytest.mark.parametrize(
    "options, message",
    [
        ({"cv": 1}, "n_splits"),
        ({"cv": 30}, "n_splits"),
        ({"cv": []}, "at least one fold"),
        ({"cv": [1, 2]}, "pairs"),
        ({"cv": [([0, 1, 2], [20])]}, "row numbers"),
        ({"cv": [([0], range(1, 20))]}, "2 samples"),
        ({"max_components": 0}, "max_components"),
        ({"selection": "best"}, "selection"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        PLSRegressionCV(**options).fit(*related_tables(20, [4, 2]))
