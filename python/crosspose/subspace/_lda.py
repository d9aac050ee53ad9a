"""Linear discriminant analysis (Eqs. 9 to 11)."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin

from crosspose import _core
from crosspose._arrays import Array, finite, flag, one_of
from crosspose.subspace import _inputs
from crosspose.subspace._covariance import covariance_by_class, towards_diagonal
from crosspose.subspace._estimator import Estimator, class_numbers
from crosspose.subspace._projection import Projection
from crosspose.subspace._saving import Layout

if TYPE_CHECKING:
    from typing_extensions import Self

_BY_CLASS = {"svd": False, "lsqr": True, "eigen": True}


class LDA(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, Estimator):
    """A classifier, and a projection on which the classes have unit variance.

    ``n_components`` is a count, a share of the between-class variance, or ``None`` for all. It
    bears on `transform` alone. ``shrinkage`` moves the within-class covariance towards a multiple
    of the identity by a share from 0 to 1; ``"auto"`` moves it towards its diagonal by the share
    of Ledoit and Wolf. ``priors`` weigh the classes, which by default weigh as their sizes.

    With the ``solver`` ``"svd"`` the classes are pooled, and a ``tol`` above 0 drops directions in
    which their standardised deviation is at most that. With ``"lsqr"``, ``"eigen"`` or a
    ``covariance_estimator``, each class's covariance is estimated apart and weighed by its prior.
    Those, and ``store_covariance``, keep ``covariance_``, a features by features matrix.
    """

    _kind = "LDA"
    _layout: ClassVar[Layout] = {
        "n_features_in_": "",
        "classes_": "c",
        "priors_": "c",
        "xbar_": "p",
        "means_": "cp",
        "scalings_": "pr",
        "class_scores_": "cr",
        "explained_variance_ratio_": "k",
        "shrinkage_": "",
    }
    _added_layout: ClassVar[Layout] = {"covariance_": "pp"}

    def __init__(
        self,
        n_components: int | float | None = None,
        *,
        shrinkage: float | str | None = None,
        priors: ArrayLike | None = None,
        solver: str = "svd",
        store_covariance: bool = False,
        tol: float = 0.0,
        covariance_estimator: Any = None,
    ) -> None:
        self.n_components = n_components
        self.shrinkage = shrinkage
        self.priors = priors
        self.solver = solver
        self.store_covariance = store_covariance
        self.tol = tol
        self.covariance_estimator = covariance_estimator

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self._start_fit()
        rows = self._samples(X, fitting=True)
        count, energy = _inputs.dimension(self.n_components)
        self.classes_, labels = class_numbers(y)
        fitted = self._solve(rows, labels)
        self.priors_, self.shrinkage_ = fitted["priors"], fitted["shrinkage"]
        self.xbar_, self.means_ = fitted["mean"], fitted["class_means"].T
        self.scalings_, self.class_scores_ = fitted["directions"], fitted["class_scores"].T
        shares = fitted["values"] / fitted["values"].sum()
        if energy < 1:
            count = int(np.searchsorted(shares.cumsum(), energy)) + 1
        self.explained_variance_ratio_ = shares[:count]
        self.n_components_ = len(self.explained_variance_ratio_)
        _inputs.warn_if_fewer(self.n_components_, self.n_components)
        return self

    def transform(self, X: ArrayLike) -> Array:
        return self.projection().apply(self._samples(X))

    def projection(self) -> Projection:
        """The plain arrays that `transform` applies."""
        self._require_fitted()
        count = self.n_components_
        return Projection(self.xbar_, self.scalings_[:, :count], np.zeros(count))

    @property
    def coef_(self) -> Array:
        """Classes by features; with two classes, one row for the second against the first."""
        return _core.matrix_product(self.scalings_, self._decisions()[0].T).T

    @property
    def intercept_(self) -> Array:
        return self._decisions()[1] - self.coef_ @ self.xbar_

    def decision_function(self, X: ArrayLike) -> Array:
        """Log posteriors up to a constant; with two classes, the log odds of the second."""
        rows = self._samples(X)
        slopes, levels = self._decisions()
        rank = self.scalings_.shape[1]
        if len(rows) > rank:
            scores = Projection(self.xbar_, self.coef_.T, levels).apply(rows)
        else:  # forming coef_ would cost more than it saves
            latent = Projection(self.xbar_, self.scalings_, np.zeros(rank)).apply(rows)
            scores = Projection(np.zeros(rank), slopes.T, levels).apply(latent)
        return scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> Array:
        best = self._class_scores(X).argmax(axis=1)
        return self.classes_[best]

    def predict_log_proba(self, X: ArrayLike) -> Array:
        return log_softmax(self._class_scores(X), axis=1)

    def predict_proba(self, X: ArrayLike) -> Array:
        return np.exp(self.predict_log_proba(X))

    def _solve(self, rows: Array, labels: Array) -> dict[str, Any]:
        """The core's model. Sets ``covariance_`` if it is wanted."""
        share, priors = _inputs.shrinkage_share(self.shrinkage), self._priors()
        tol, estimator = _inputs.tolerance(self.tol), self.covariance_estimator
        by_class = one_of(self.solver, "solver", _BY_CLASS) or estimator is not None
        stores = flag(self.store_covariance, "store_covariance")
        if estimator is not None and share != 0:
            raise ValueError(
                "covariance_estimator and shrinkage parameters are not None. "
                "Only one of the two can be set."
            )
        if by_class and (estimator is not None or share is None or priors.size):
            self.covariance_, used = covariance_by_class(rows, labels, priors, share, estimator)
            return _core.fit_lda(rows, labels, 0, priors, 0, self.covariance_) | {"shrinkage": used}
        # For the other settings, pooling gives the same matrix and keeps more digits.
        fitted = _core.fit_lda(
            rows, labels, share, priors, 0 if by_class else tol, np.empty((0, 0))
        )
        if by_class or stores:
            self.covariance_, _ = covariance_by_class(rows, labels, priors, share or 0, None)
            if share is None:
                self.covariance_ = towards_diagonal(self.covariance_, fitted["shrinkage"])
        return fitted

    def _class_scores(self, X: ArrayLike) -> Array:
        scores = self.decision_function(X)
        return scores if scores.ndim == 2 else np.column_stack([np.zeros_like(scores), scores])

    def _decisions(self) -> tuple[Array, Array]:
        """Slopes and levels of the decision function in the latent space."""
        slopes = self.class_scores_
        levels = np.log(self.priors_) - (slopes**2).sum(axis=1) / 2
        if len(self.classes_) == 2:
            return np.diff(slopes, axis=0), np.diff(levels)
        return slopes, levels

    def _priors(self) -> Array:
        if self.priors is None:
            return np.empty(0)
        priors = finite(self.priors, "priors", (len(self.classes_),))
        if not (priors > 0).all():
            raise ValueError("priors must be non-negative, and none may be 0")
        if abs(priors.sum() - 1) > 1e-5:
            warnings.warn("priors do not sum to 1, and are scaled to do so", stacklevel=4)
        return priors / priors.sum()
