import numpy as np
import pytest
import sklearn
from scipy.linalg import eigh
from sklearn.covariance import OAS, ledoit_wolf_shrinkage
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from subspace_oracles import assert_close, assert_same_columns, centred, related_tables

from crosspose.subspace import LDA

same_convention = pytest.mark.skipif(
    [int(part) for part in sklearn.__version__.split(".")[:2]] < [1, 9],
    reason="before 1.9, scikit-learn divides the scatter by samples less classes",
)


def labelled(samples, features, classes):
    random = np.random.default_rng(3)
    labels = np.concatenate(
        [np.arange(2 * classes) % classes, random.integers(classes, size=samples)]
    )
    (x,) = related_tables(samples, [features], noise=1)
    return x + random.standard_normal((classes, features))[labels[:samples]], labels[:samples]


@pytest.fixture(
    params=[(300, 12, 4), (90, 7, 2), (200, 5, 20), (40, 150, 5), "nutrimouse", "mfeat"], ids=str
)
def data(request):
    if request.param == "nutrimouse":
        genes, _, diets = request.getfixturevalue("nutrimouse")
        return genes, diets
    if request.param == "mfeat":
        views, digits = request.getfixturevalue("mfeat")
        return views["kar"], digits
    return labelled(*request.param)


@same_convention
def test_agrees_with_scikit_learn(data):
    x, y = data
    ours, theirs = LDA().fit(x, y), LinearDiscriminantAnalysis(tol=1e-9).fit(x, y)
    assert_same_columns(ours.transform(x), theirs.transform(x))
    for name in "coef_", "intercept_", "means_", "xbar_", "priors_", "explained_variance_ratio_":
        assert_close(getattr(ours, name), getattr(theirs, name))
    for rows in x, x[:1]:
        assert_close(ours.decision_function(rows), theirs.decision_function(rows))
    assert_close(ours.predict_proba(x), theirs.predict_proba(x))
    assert (ours.predict(x) == theirs.predict(x)).all()


@pytest.mark.parametrize("shrinkage", [0.01, 0.6, 1.0])
def test_shrinkage_agrees_with_scikit_learn(data, shrinkage):
    x, y = data
    theirs = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=shrinkage).fit(x, y)
    ours = LDA(shrinkage=shrinkage).fit(x, y)
    assert_close(ours.predict_proba(x), theirs.predict_proba(x))


def test_automatic_shrinkage_is_ledoit_and_wolfs_on_the_pooled_residuals(data):
    x, y = data
    model = LDA(shrinkage="auto").fit(x, y)
    residuals = x - model.means_[np.unique(y, return_inverse=True)[1]]
    share = ledoit_wolf_shrinkage(residuals / residuals.std(axis=0))
    assert model.shrinkage_ == pytest.approx(share, rel=1e-8)
    within = np.cov(residuals.T, ddof=0)
    between = np.cov(x.T - residuals.T, ddof=0)
    vectors = eigh(between, (1 - share) * within + share * np.diag(np.diag(within)))[1]
    assert_same_columns(model.scalings_, vectors[:, ::-1][:, : model.n_components_])


@same_convention
def test_priors_move_the_decision_as_in_scikit_learn():
    x, y = labelled(200, 6, 3)
    priors = [0.7, 0.2, 0.1]
    theirs = LinearDiscriminantAnalysis(priors=priors).fit(x, y)
    assert_close(LDA(priors=priors).fit(x, y).predict_proba(x), theirs.predict_proba(x))


@pytest.mark.parametrize("shape", [(300, 12, 4), (40, 60, 3)], ids=str)
@pytest.mark.parametrize(
    "options",
    [{"shrinkage": "auto"}, {"shrinkage": 0.3}, {"covariance_estimator": OAS()}],
    ids=str,
)
@pytest.mark.parametrize("even", [False, True])
def test_covariances_by_class_agree_with_scikit_learn(shape, options, even, tmp_path):
    x, y = labelled(*shape)
    options = options | {"solver": "lsqr", "priors": [1 / shape[2]] * shape[2] if even else None}
    LDA(**options).fit(x, y).save(tmp_path / "model.npz")
    ours, theirs = LDA.load(tmp_path / "model.npz"), LinearDiscriminantAnalysis(**options).fit(x, y)
    assert_close(ours.covariance_, theirs.covariance_)
    assert_close(ours.predict_proba(x), theirs.predict_proba(x))


@pytest.mark.parametrize("shrinkage", [None, 0.3, "auto"])
def test_the_stored_covariance_is_the_one_that_is_whitened(shrinkage):
    model = LDA(shrinkage=shrinkage, store_covariance=True).fit(*labelled(100, 8, 4))
    assert_close(model.scalings_.T @ model.covariance_ @ model.scalings_, np.eye(3))


@same_convention
def test_tol_drops_weak_directions_as_in_scikit_learn():
    x, y = labelled(200, 6, 3)
    x = np.column_stack([x, x[:, 0] + 1e-5 * np.random.default_rng(0).normal(y)])
    expected = LinearDiscriminantAnalysis(tol=1e-3).fit(x, y).predict_proba(x)
    assert_close(LDA(tol=1e-3).fit(x, y).predict_proba(x), expected)
    assert np.abs(LDA().fit(x, y).predict_proba(x) - expected).max() > 0.05


@pytest.mark.parametrize("shrinkage", [None, 0.3, "auto"])
@pytest.mark.parametrize("solver", ["svd", "lsqr"])
def test_classes_without_any_scatter_are_separated(shrinkage, solver):
    y = np.arange(12) % 3
    x = np.array([[0.0, 1], [1, 1], [3, 0]])[y]
    model = LDA(shrinkage=shrinkage, solver=solver).fit(x, y)
    assert (model.predict(x + 0.01) == y).all()
    assert np.isfinite(model.transform(x)).all()


@pytest.mark.parametrize("features", [3, 100])
def test_a_feature_that_is_constant_within_classes_decides(features):
    random, y = np.random.default_rng(0), np.arange(40) % 2
    train, test = (np.column_stack([y, random.standard_normal((40, features))]) for _ in range(2))
    assert (LDA().fit(train, y).predict(test) == y).all()


def test_a_tiny_column_counts_as_much_as_a_large_one():
    x, y = labelled(100, 4, 3)
    flags = np.random.default_rng(0).integers(2, size=(100, 1))
    tiny, large = np.hstack([x, 1e-7 * flags]), np.hstack([x, flags])
    assert_close(LDA().fit(tiny, y).predict_proba(tiny), LDA().fit(large, y).predict_proba(large))


def test_nearly_collinear_features_lose_no_digits():
    x, y = labelled(400, 6, 4)
    mixed = centred(x) @ (np.ones((6, 6)) + 1e-5 * np.eye(6))
    assert_same_columns(LDA().fit_transform(mixed, y), LDA().fit_transform(x, y))


@pytest.mark.parametrize(
    "labels, message",
    [(range(6), "one sample per class"), ([1] * 6, "two classes"), ([0, 1], "same number")],
)
def test_labels_that_define_no_problem_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        LDA().fit(related_tables(6, [3])[0], list(labels))
