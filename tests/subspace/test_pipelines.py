"""CCA and PLS in scikit-learn's pipelines and searches, and CCA's results for two tables."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from sklearn import cross_decomposition
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, LeaveOneOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from subspace_oracles import assert_close, assert_same_columns, centred, related_tables

from crosspose.subspace import (
    CCA,
    PLSSVD,
    BilinearModel,
    CoupledSpace,
    PLSCanonical,
    PLSRegression,
    PLSRegressionCV,
)

WIDTHS = [12, 9, 10]


def frame(table):
    return pd.DataFrame(table, index=100 + np.arange(len(table))).add_prefix("x")


def incomplete(samples=90, filler=np.nan):
    views = related_tables(samples, WIDTHS)
    present = np.arange(samples)[:, None] % 5 != np.arange(3)
    return [np.where(present[:, [i]], view, filler) for i, view in enumerate(views)], present


@pytest.mark.parametrize("kind", [CCA, BilinearModel, CoupledSpace])
def test_views_side_by_side_come_out_as_a_frame(kind):
    table = frame(np.hstack(related_tables(40, WIDTHS)))
    plain = make_pipeline(StandardScaler(), kind(2, widths=WIDTHS), StandardScaler())
    pipeline = clone(clone(plain).set_output(transform="pandas"))
    scores = pipeline.fit_transform(table, np.arange(40))
    names = [f"{kind.__name__.lower()}{k}_view{i}" for i in range(3) for k in range(2)]
    assert list(scores) == list(pipeline.get_feature_names_out()) == names
    assert scores.index.equals(table.index) and scores.equals(pipeline.transform(table))
    assert_close(scores.to_numpy(), plain.fit_transform(table))


def test_a_list_of_views_is_framed_only_on_request():
    views = [frame(view) for view in related_tables(40, WIDTHS)]
    with sklearn.config_context(transform_output="pandas"):
        assert type(CCA().fit_transform(views)[1]) is np.ndarray
    model = CCA().set_output(transform="pandas")
    second = model.fit_transform(views)[1]
    assert list(second) == ["cca0_view1", "cca1_view1"] and second.index.equals(views[1].index)
    assert second.equals(model.transform(views[1], 1))


@pytest.mark.parametrize("kind", [PLSRegression, PLSCanonical, PLSSVD, PLSRegressionCV, CCA])
def test_the_next_step_gets_the_names_of_the_scores(kind):
    x, y = map(frame, related_tables(40, [8, 3]))
    first = kind(2).fit(x, y).get_feature_names_out()[0]
    steps = kind(2), make_column_transformer((StandardScaler(), [first])), LinearRegression()
    pipeline = make_pipeline(*steps).set_output(transform="pandas").fit(x, y)
    assert list(pipeline[-1].feature_names_in_) == [f"standardscaler__{first}"]
    scores = kind(2).fit(x, y).transform(x)[:, :1]
    assert_close(pipeline.predict(x), LinearRegression().fit(scores, y).predict(scores))


@pytest.mark.parametrize("model", [CCA(3, objective="maxvar"), CoupledSpace(3)], ids=repr)
def test_an_absent_row_gets_the_scores_of_its_other_views(model):
    views, present = incomplete(filler=1e6)
    scores = model.fit_transform(views, present=present)
    for i, view in enumerate(views):
        assert_close(scores[i][present[:, i]], model.transform(view[present[:, i]], view=i))
    assert_close(scores[0][0], (scores[1][0] + scores[2][0]) / 2)


@pytest.mark.parametrize("model", [CCA(objective="maxvar"), CoupledSpace(method="cca")], ids=repr)
@pytest.mark.parametrize("routed", [False, True])
def test_a_grid_search_with_absent_rows(model, routed):
    views, present = incomplete(filler=1e6 if routed else np.nan)
    model = clone(model).set_params(n_components=4, widths=WIDTHS)
    with sklearn.config_context(enable_metadata_routing=routed):
        if routed:
            model.set_fit_request(present=True).set_score_request(present=True)
        search = GridSearchCV(model, {"ridge": [1e4, 0.1]}, cv=3, error_score="raise")
        search.fit(np.hstack(views), present=present)
    first = clone(model).set_params(ridge=0.1).fit([v[30:] for v in views], present=present[30:])
    expected = first.score([view[:30] for view in views], present=present[:30])
    assert search.cv_results_["split0_test_score"][1] == pytest.approx(expected)
    assert search.best_params_ == {"ridge": 0.1} and search.best_score_ > 0.7


def test_nan_is_still_refused_where_it_is_not_an_absent_row():
    views, present = incomplete()
    with pytest.raises(ValueError, match="NaN"):
        CCA().fit(related_tables(90, WIDTHS)).score(views)
    model = CCA(objective="maxvar").fit(views, present=present)
    views[0][1, 0] = np.nan
    with pytest.raises(ValueError, match="NaN"):
        model.score(views)


def test_leave_one_out_prefers_the_ridge_that_new_rows_prefer():
    table = np.hstack(related_tables(1030, [14, 14], noise=2))
    train, new, ridges = table[:30], table[30:], [1e-6, 1]
    search = GridSearchCV(CCA(widths=[14, 14]), {"ridge": ridges}, cv=LeaveOneOut()).fit(train)
    truth = [CCA(ridge=ridge, widths=[14, 14]).fit(train).score(new) for ridge in ridges]
    assert truth[1] > truth[0] + 0.3 and search.best_params_ == {"ridge": 1}
    assert np.diff(search.cv_results_["mean_test_score"]) > 0.2


def test_leave_one_out_with_absent_rows():
    views, present = incomplete(20)
    present[0, 1] = False  # so one row has a single view
    views[1][0] = np.nan
    model = CCA(objective="maxvar", widths=WIDTHS)
    search = GridSearchCV(model, {"ridge": [1e-6, 1]}, cv=LeaveOneOut(), error_score="raise")
    search.fit(np.hstack(views), present=present)
    assert search.cv_results_["split0_test_score"].tolist() == [0, 0]
    rest = np.arange(20) != 1  # that row lacks view 1
    model.set_params(ridge=1).fit([view[rest] for view in views], present=present[rest])
    a, b = [
        model.transform(views[i][[1]], i)[0]
        / model.transform(views[i][rest & present[:, i]], i).std(0)
        for i in (0, 2)
    ]
    assert search.cv_results_["split1_test_score"][1] == pytest.approx(2 * a @ b / (a @ a + b @ b))


def test_two_tables_are_fitted_as_in_scikit_learn(tmp_path):
    x, y = related_tables(200, [7, 4])
    CCA(3, ridge=0).fit(x.tolist(), y).save(tmp_path / "model.npz")
    model = CCA.load(tmp_path / "model.npz")
    theirs = cross_decomposition.CCA(3, tol=1e-27, max_iter=20000).fit(x, y)
    for actual, expected in zip(model.transform(x, y), theirs.transform(x, y), strict=True):
        assert_same_columns(actual, expected / expected.std(axis=0), 1e-6)
    assert_close(model.transform(x), CCA(3, ridge=0).fit_transform(x, y)[0])
    assert model.score(x, y) == pytest.approx(CCA(3, ridge=0).fit([x, y]).score([x, y]))
    assert GridSearchCV(CCA(), {"ridge": [1e3, 0]}).fit(x, y).best_params_ == {"ridge": 0}


def test_classical_cca_predicts_by_reduced_rank_regression():
    x, y = related_tables(200, [7, 4])
    model = CCA(2, ridge=0, scale=True).fit(x, y)
    for source, target, view in (x, y, 0), (y, x, 1):
        scores = model.transform(source, view)
        expected = LinearRegression().fit(scores, target).predict(scores)
        assert_close(model.predict(source, view, 1 - view), expected)
    one = CCA(1, ridge=0).fit(x, y[:, 0])
    assert_close(one.predict(x), LinearRegression().fit(x, y[:, 0]).predict(x))


@pytest.mark.parametrize("objective", ["sumcor", "maxvar"])
@pytest.mark.parametrize("samples", [300, 11])
def test_loadings_pairs_and_predictions_of_three_views(objective, samples):
    views = related_tables(samples, WIDTHS)
    views[2][:, 0] = 5
    model = CCA(4, objective=objective, scale=True).fit(views).truncate(3)
    scores = model.transform(views)
    expected = np.corrcoef(np.hstack(scores).T).reshape(3, 3, 3, 3)
    assert_close(model.pair_correlations(views), np.einsum("ikjk->ijk", expected))
    assert_close(model.loadings_[2][1:], np.corrcoef(views[2][:, 1:].T, scores[2].T)[:-3, -3:])
    assert not model.loadings_[2][0].any()
    across = LinearRegression().fit(scores[1], scores[2]).predict(scores[1])
    through = LinearRegression().fit(scores[2], views[2]).predict(across)
    assert_close(model.predict(views[1], view=1, target=2), through)


def test_an_absent_view_is_predicted_from_another():
    views, present = incomplete(600)
    model = CCA(6, objective="maxvar").fit(views, present=present)
    truth, absent = related_tables(600, WIDTHS)[1], ~present[:, 1]
    errors = model.predict(views[0][absent]) - truth[absent]
    assert (errors**2).mean() < 0.1 * (centred(truth) ** 2).mean()
    present[:300, 0] = present[300:, 1] = False
    with pytest.raises(ValueError, match="in common"):
        model.fit(views, present=present).predict(views[0][301:302])


def test_changing_the_tables_after_a_fit_never_changes_a_prediction(tmp_path):
    x, y = related_tables(50, [7, 4])
    listed, read, paired = CCA().fit([x, y]), CCA().fit([x, y]), CCA().fit(x, y)
    expected = read.predict(x)
    y *= 2
    assert_close(read.predict(x), expected)
    assert_close(paired.predict(x), expected)
    with pytest.raises(ValueError, match="changed after the fit"):
        listed.predict(x)
    listed.save(tmp_path / "model.npz")
    assert_close(CCA.load(tmp_path / "model.npz").transform(x, 0), paired.transform(x))


def test_weighted_loadings_and_predictions_are_those_of_repeated_rows():
    views, weights = related_tables(50, WIDTHS), np.arange(50) % 3
    weighted = CCA(3).fit(views, sample_weight=weights)
    repeated = CCA(3).fit([view.repeat(weights, 0) for view in views])
    assert_close(weighted.loadings_[2], repeated.loadings_[2])
    assert_close(weighted.predict(views[0]), repeated.predict(views[0]))
