"""What must hold for every estimator: awkward data, awkward arrays, and scikit-learn's ways."""

import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from subspace_oracles import assert_close, related_tables

from crosspose.subspace import (
    CCA,
    LDA,
    PLSDA,
    PLSSVD,
    BilinearModel,
    CoupledSpace,
    PLSCanonical,
    PLSRegression,
    PLSRegressionCV,
    Projection,
    RankWarning,
)

ESTIMATORS = [
    PLSRegression(4),
    PLSRegression(4, algorithm="simpls", scale=False),
    PLSCanonical(4),
    PLSSVD(4),
    LDA(4),
    LDA(4, shrinkage=0.2),
    CCA(4),
    CCA(4, objective="maxvar", scale=True),
    BilinearModel(4),
    CoupledSpace(4, method="cca"),
    CoupledSpace(4, method="dcls"),
    CoupledSpace(4, method="pls"),
]


@pytest.fixture(params=ESTIMATORS, ids=repr)
def model(request):
    return clone(request.param)


@pytest.fixture(params=[(120, 9, 7), (24, 70, 50)], ids=["tall", "wide"])
def data(request):
    return related_tables(request.param[0], request.param[1:])


def takes_views(model):
    return hasattr(model, "widths")


def fit(model, x, y):
    """LDA's classes are six quantiles of the responses' sum."""
    if isinstance(model, LDA):
        totals = np.asarray(y, float).sum(axis=1)
        return clone(model).fit(x, np.digitize(totals, np.quantile(totals, np.arange(1, 6) / 6)))
    return clone(model).fit([x, y]) if takes_views(model) else clone(model).fit(x, y)


def scores(model, x):
    return model.transform(x, view=0) if takes_views(model) else model.transform(x)


def fitted_scores(model, x, y):
    return scores(fit(model, x, y), x)


@parametrize_with_checks(
    [
        PLSRegression(1),
        PLSRegression(1, algorithm="simpls"),
        PLSCanonical(1),
        PLSSVD(1),
        LDA(),
        LDA(solver="eigen", shrinkage="auto"),
        PLSDA(),
        PLSRegressionCV(2, cv=3),
    ]
)
def test_scikit_learns_own_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("level", [0, 0.1, 1e9])
def test_constant_columns_change_nothing(model, data, level):
    padded = [np.insert(table, 2, level, axis=1) for table in data]
    assert_close(fitted_scores(model, *padded), fitted_scores(model, *data))


def test_a_large_offset_changes_nothing(model, data):
    x, y = (np.round(table * 1024) for table in data)
    assert_close(fitted_scores(model, x + 2.0**32, y), fitted_scores(model, x, y))


def test_order_of_rows_and_columns_changes_nothing(model, data):
    random = np.random.default_rng(0)
    rows = random.permutation(len(data[0]))
    shuffled = [random.permutation(table[rows], axis=1) for table in data]
    assert_close(fitted_scores(model, *shuffled), fitted_scores(model, *data)[rows])


def test_paired_scores_correlate_positively(model, data):
    if not isinstance(model, LDA):
        fitted = fit(model, *data)
        first, second = fitted.transform(data) if takes_views(model) else fitted.transform(*data)
        assert ((first * second).sum(axis=0) > 0).all()


@pytest.mark.parametrize("copies", [(1, 1), (1, 2), (1, 20), (2, 1), (30, 1), (1, 4)], ids=str)
def test_stops_at_the_rank(model, copies):
    """Three independent columns, with the rows or the columns repeated; (1, 4) is square."""
    x, y = (np.tile(table, copies) for table in related_tables(12, [3, 3]))
    with pytest.warns(RankWarning, match="kept") as caught:
        fitted = fit(model.set_params(n_components=10), x, y)
    rank = 3
    if isinstance(model, BilinearModel) or getattr(model, "objective", "") == "maxvar":
        rank = 6  # these span both views together
    elif getattr(model, "method", "pls") != "pls":
        rank = 6
    assert fitted.n_components_ == rank
    assert f"kept {rank} " in str(caught[0].message)
    assert np.isfinite(scores(fitted, x)).all()
    assert scores(fitted, x).shape == (len(x), rank)


def test_fewer_components_need_no_refit(model, data):
    fitted = fit(model, *data)
    if getattr(model, "method", "cca") != "cca":
        with pytest.raises(ValueError, match="fitted again"):
            fitted.truncate(2)
        return
    expected = fitted_scores(clone(model).set_params(n_components=2), *data)
    assert_close(scores(fitted.truncate(2), data[0]), expected)
    assert scores(fitted, data[0]).shape[1] == 4


@pytest.mark.parametrize("kind", [PLSRegression, PLSCanonical, PLSSVD, LDA, BilinearModel, CCA])
def test_energy_chooses_the_dimension(kind, data):
    full = fit(kind(None), *data)
    if kind is CCA:
        shares = (full.eigenvalues_ - 1) / (full.eigenvalues_ - 1).sum()
    else:
        shares = full.explained_variance_ratio_
    assert fit(kind(0.8), *data).n_components_ == np.argmax(shares.cumsum() >= 0.8) + 1


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


LAYOUTS = {
    "reversed": lambda a: a[::-1, ::-1].copy()[::-1, ::-1],
    "sliced": lambda a: a.repeat(2, axis=1)[:, ::2],
    "fortran": np.asfortranarray,
    "read-only": read_only,
    "big-endian": lambda a: a.astype(">f8"),
    "integer": lambda a: a.astype(np.int16),
    "float32": lambda a: a.astype(np.float32),
    "list": np.ndarray.tolist,
    "frame": lambda a: pd.DataFrame(a).add_prefix("column"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_layout_is_as_good_as_a_contiguous_copy(model, layout):
    plain = [np.round(10 * table) for table in related_tables(30, [9, 40])]
    given = [LAYOUTS[layout](table.copy()) for table in plain]
    fitted, expected = fit(model, *given), fitted_scores(model, *plain)
    actual = scores(fitted, given[0])
    assert actual.dtype == (np.float32 if layout == "float32" else np.float64)
    tolerance = 1e-5 if layout == "float32" else 1e-12
    assert_close(actual, expected, tolerance)
    assert_close(scores(fitted, given[0][:1]), expected[:1], tolerance)
    for before, after in zip(plain, given, strict=True):
        assert np.array_equal(before, after)


def spoiled(table, value):
    table = table.copy()
    table[-1, -1] = value
    return table


def test_bad_arrays_are_refused_by_name(model, data):
    x, y = data
    fitted = fit(model, x, y)
    for bad in spoiled(x, np.nan), spoiled(x, -np.inf), x[:, 0], x[..., None], x.astype(str):
        with pytest.raises(ValueError, match=r"X|views\[0\]"):
            fit(model, bad, y)
        with pytest.raises(ValueError, match="X"):
            scores(fitted, bad)
    with pytest.raises(ValueError, match="X"):
        scores(fitted, x[:, 1:])
    with pytest.raises(ValueError, match=r"X|views"):
        fit(model, x[1:], y)
    with pytest.raises(ValueError, match="rescale"):
        fit(model, x * 1e200, y)
    if not isinstance(model, LDA):
        with pytest.raises(ValueError, match=r"^y |views\[1\]"):
            fit(model, x, spoiled(y, np.nan))


@pytest.mark.parametrize("count", [0, -1, 2.0, True, "all"])
def test_bad_dimensions_are_refused(model, data, count):
    with pytest.raises(ValueError, match="n_components"):
        fit(model.set_params(n_components=count), *data)


def test_an_unfitted_model_says_so(model, data):
    with pytest.raises(NotFittedError):
        scores(model, data[0])


def test_saved_and_pickled_models_give_the_same_scores(model, data, tmp_path):
    x, y = map(LAYOUTS["frame"], data)
    fitted = fit(model, x, y)
    fitted.save(tmp_path / "model.npz")
    for copy in type(model).load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(fitted)):
        assert copy.get_params() == model.get_params()
        assert np.array_equal(scores(copy, x), scores(fitted, x))
        with pytest.raises(ValueError, match="order"):
            scores(copy, x[x.columns[::-1]])


@pytest.mark.parametrize("kind, name", [(PLSRegression, "pls"), (CCA, "cca"), (LDA, "lda")])
def test_files_of_format_1_still_open(kind, name, tmp_path):
    x, y = related_tables(20, [4, 3])
    kind.load(Path(__file__).parents[1] / "formats" / f"{name}-1.npz").save(tmp_path / "again.npz")
    old = kind.load(tmp_path / "again.npz")
    new = kind().fit(x, np.arange(20) % 3 if kind is LDA else y)
    assert_close(scores(old.truncate(1), x), scores(new, x)[:, :1])
    if kind is not LDA:
        with pytest.raises(NotFittedError, match="fit it again"):
            old.predict(x) if kind is CCA else old.hotelling_t2(x)


@pytest.mark.parametrize(
    "change, message",
    [
        ({"format_version": 99}, "newer"),
        ({"format": "LDA model"}, "holds a LDA"),
        ({"x_mean_": np.zeros(3)}, "does not fit"),
        ({"n_components_": 1}, "does not fit"),
        ({"x_scale_": np.full(9, np.nan)}, "damaged"),
        ({"x_mean_": np.array([None] * 9)}, "allow_pickle"),
    ],
)
def test_damaged_files_are_refused(tmp_path, change, message):
    path = tmp_path / "model.npz"
    PLSRegression(2).fit(*related_tables(20, [9, 2])).save(path)
    with np.load(path) as archive:
        arrays = dict(archive) | change
    np.savez(path, **arrays)
    with pytest.raises(ValueError, match=message):
        PLSRegression.load(path)


@pytest.mark.parametrize("kind", [PLSRegression, PLSCanonical, PLSSVD])
def test_pls_feeds_a_pipeline_and_a_grid_search(kind):
    x, y = related_tables(90, [30, 8])
    pipeline = make_pipeline(StandardScaler(), kind(), LinearRegression())
    search = GridSearchCV(pipeline, {f"{kind.__name__.lower()}__n_components": [1, 6]}).fit(x, y)
    assert search.best_estimator_[1].n_components_ == 6
    assert search.best_score_ > 0.9


def test_views_side_by_side_feed_a_grid_search():
    views = related_tables(90, [30, 20, 25])
    joined, widths = np.hstack(views), [30, 20, 25]
    assert_close(
        CCA(3, widths=widths).fit_transform(joined), np.hstack(CCA(3).fit_transform(views))
    )
    pipeline = make_pipeline(StandardScaler(), CoupledSpace(widths=widths))
    search = GridSearchCV(pipeline, {"coupledspace__n_components": [1, 6]}).fit(joined)
    assert search.best_estimator_[1].n_components_ == 6
    assert search.best_score_ > 0.9


@pytest.mark.parametrize("shape", [(1, 1, 1), (49, 513, 5), (200, 31, 33), (3, 1100, 0), (0, 4, 2)])
def test_projection_is_the_matrix_product(shape):
    rows, features, count = shape
    random = np.random.default_rng(0)
    x, weights = random.random((rows, features)), random.random((features, count))
    mean, offset = random.random(features), random.random(count)
    actual = Projection(mean, weights, offset).apply(x)
    np.testing.assert_allclose(actual, (x - mean) @ weights + offset, atol=1e-11)


def test_threads_give_the_serial_result(model, data):
    fitted = fit(model, *data)
    with ThreadPoolExecutor(8) as pool:
        shared = [pool.submit(scores, fitted, data[0]) for _ in range(8)]
        separate = [pool.submit(fitted_scores, model, *data) for _ in range(8)]
    for future in shared + separate:
        assert_close(future.result(), scores(fitted, data[0]), 1e-10)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_fits_again():
    data = related_tables(200, [300, 300])
    expected = fitted_scores(CCA(4), *data)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert_close(pool.submit(fitted_scores, CCA(4), *data).result(60), expected)
