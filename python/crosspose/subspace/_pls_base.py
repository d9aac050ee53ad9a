"""What the PLS estimators share: the fit, scores, predictions and diagnostics."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import fdtri
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from crosspose import _core
from crosspose._arrays import Array, flag, real_number
from crosspose.subspace import _inputs
from crosspose.subspace._estimator import Estimator, checked_table
from crosspose.subspace._projection import Projection, reconstruction, standardized
from crosspose.subspace._saving import Layout
from crosspose.subspace._training import Deferred, Results

if TYPE_CHECKING:
    from typing_extensions import Self


class BasePLS(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    _layout: ClassVar[Layout] = {
        "n_features_in_": "",
        "y_ndim_": "",
        "x_mean_": "p",
        "x_scale_": "p",
        "y_mean_": "q",
        "y_scale_": "q",
        "x_weights_": "pk",
        "explained_variance_ratio_": "k",
    }

    def transform(self, X: ArrayLike) -> Any:
        """The scores of ``X``."""
        rows = self._samples(X)
        return self.projection().apply(rows)

    def projection(self, view: int = 0) -> Projection:
        """The plain arrays that give the scores of X (view 0) or of y (view 1) alone."""
        self._require_fitted()
        if _inputs.view_number(view, 2) == 0:
            return standardized(self.x_mean_, self.x_scale_, self.x_rotations_)
        return standardized(self.y_mean_, self.y_scale_, self.y_rotations_)

    def _training_data(
        self, X: ArrayLike, y: Any, sample_weight: ArrayLike | None
    ) -> tuple[Array, Array, Array | None]:
        self._start_fit()
        if y is None:
            raise ValueError(f"{self._kind} requires y to be passed, but the target y is None")
        rows, responses = self._samples(X, fitting=True), self._responses(y)
        return rows, responses, _inputs.sample_weights(sample_weight, len(rows))

    def _responses(self, y: Any) -> Array:
        responses = checked_table(y, "y", allow_column=True)
        self.y_ndim_ = np.asarray(y).ndim
        return responses

    def _fit(self, X: ArrayLike, y: Any, sample_weight: ArrayLike | None) -> Self:
        data = self._training_data(X, y, sample_weight)
        size, scale = _inputs.dimension(self.n_components), flag(self.scale, "scale")
        fitted = _core.fit_pls(*data, self._form(), size, scale, self._stopping_rule())
        self._store(fitted, *data)
        if not fitted["converged"]:
            message = "max_iter was reached before every component had converged"
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        _inputs.warn_if_fewer(self.n_components_, self.n_components, stacklevel=4)
        return self

    def _form(self) -> _core.PlsForm:
        raise NotImplementedError

    def _stopping_rule(self) -> tuple[float, int]:
        """The tolerance on the residual, and the most steps."""
        return 0, _inputs.ALL

    def _store(self, fitted: Mapping[str, Any], X: Array, y: Array, weights: Array | None) -> None:
        self.x_mean_, self.x_scale_ = fitted["x_units"]
        self.y_mean_, self.y_scale_ = fitted["y_units"]
        self.explained_variance_ratio_ = fitted["shares"]
        self._keep(fitted)
        self.n_components_ = len(self.explained_variance_ratio_)

    def _keep(self, fitted: Mapping[str, Any]) -> None:
        """Stores what the form defines of each view's weights, rotations and loadings."""
        raise NotImplementedError

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class DeflatingPLS(BasePLS):
    """The forms whose scores of X are uncorrelated, and which model both tables with them."""

    _layout: ClassVar[Layout] = {
        **BasePLS._layout,
        "x_rotations_": "pk",
        "x_loadings_": "pk",
        "y_loadings_": "qk",
    }
    _added_layout: ClassVar[Layout] = {
        "n_samples_": "",
        "n_iter_": "k",
        "score_variances_": "k",
        "y_explained_variance_ratio_": "k",
    }
    _deferred_names = "_x_scores_", "_y_scores_"

    @property
    def coef_(self) -> Array:
        """Responses by features. Formed on request, since it can be far larger than the model."""
        self._require_fitted()
        weights = self.projection().weights
        return _core.matrix_product(weights, self._to_responses().weights).T

    @property
    def intercept_(self) -> Array:
        """As in scikit-learn, predictions are ``(X - x_mean_) @ coef_.T + intercept_``."""
        return self.y_mean_

    @property
    def x_scores_(self) -> Array:
        """The scores of the training rows. Formed when first read, and not saved in files."""
        return self._added("_x_scores_")[:, : self.n_components_]

    @property
    def y_scores_(self) -> Array:
        """As in scikit-learn, those of the training responses as each component found them."""
        return self._added("_y_scores_")[:, : self.n_components_]

    def hotelling_t2(self, X: ArrayLike) -> Array:
        """Each row's squared distance from the centre within the model, in score deviations."""
        rows = self._samples(X)
        scores = self.projection().apply(rows.astype(float, copy=False))
        return (scores**2 / self._added("score_variances_")).sum(axis=1)

    def hotelling_t2_limit(self, confidence: float = 0.95) -> float:
        """The `hotelling_t2` that this share of new rows stay under, if the scores are normal."""
        n, k = self._added("n_samples_"), self.n_components_
        if not 0 < real_number(confidence, "confidence") < 1:
            raise ValueError(f"confidence must be between 0 and 1, not {confidence!r}")
        return float(k * (n * n - 1) / (n * (n - k)) * fdtri(k, n - k, confidence)) if k else 0.0

    def q_residuals(self, X: ArrayLike) -> Array:
        """Each row's squared distance from the model, in the units of the scaled X."""
        rows = self._samples(X).astype(float, copy=False)
        scores = self.projection().apply(rows)
        residuals = (rows - self.x_mean_) / self.x_scale_
        residuals -= _core.matrix_product(self.x_loadings_, scores.T).T
        return np.einsum("ij,ij->i", residuals, residuals)

    def inverse_transform(self, X: ArrayLike, y: ArrayLike | None = None) -> Any:
        """The samples that have the scores ``X``, or with the scores ``y`` both views' samples."""
        self._require_fitted()
        samples = reconstruction(self.x_mean_, self.x_scale_, self.x_loadings_).apply(X)
        return samples if y is None else (samples, self._to_responses().apply(y, "y"))

    def _predictions(self, X: ArrayLike) -> Array:
        rows = self._samples(X)
        if len(self.y_mean_) <= self.n_components_:
            return Projection(self.x_mean_, self.coef_.T, self.y_mean_).apply(rows)
        return self._to_responses().apply(self.projection().apply(rows))

    def _to_responses(self) -> Projection:
        return reconstruction(self.y_mean_, self.y_scale_, self.y_loadings_)

    def _store(self, fitted: Mapping[str, Any], X: Array, y: Array, weights: Array | None) -> None:
        super()._store(fitted, X, y, weights)
        self.n_samples_ = len(X) if weights is None else float(weights.sum())
        self.n_iter_, self.y_explained_variance_ratio_ = fitted["steps"], fitted["y_shares"]
        self.score_variances_ = fitted["energies"] / (self.n_samples_ - 1)
        means = self.x_mean_, self.y_mean_
        self._deferred_ = Deferred(type(self)._scores_in_training, self, (X, y), means, weights)

    def _scores_in_training(self, tables: list[Array]) -> Results:
        X, y = tables
        return {
            "_x_scores_": self.projection(0).apply(X),
            "_y_scores_": self.projection(1).apply(y),
        }


class RegressionPLS(DeflatingPLS):
    """The forms in which y too is deflated by the scores of X."""

    @property
    def y_weights_(self) -> Array:
        return self.y_loadings_

    @property
    def y_rotations_(self) -> Array:
        return _core.dual_basis(self.y_loadings_)

    @property
    def coupling_(self) -> Array:
        """D of Eq. 14. The y loadings absorb it, so it is 1 while they are independent."""
        return (self.y_loadings_ * self.y_rotations_).sum(axis=0)

    @property
    def vip_(self) -> Array:
        """Each feature's variable importance in projection. Their squares average 1."""
        explained = self._added("y_explained_variance_ratio_")
        shares = explained / explained.sum()
        return np.sqrt(len(self.x_weights_) * (self.x_weights_**2 @ shares))

    def _form(self) -> _core.PlsForm:
        return _core.PlsForm.nipals

    def _keep(self, fitted: Mapping[str, Any]) -> None:
        self.x_weights_, rotations, self.x_loadings_ = fitted["x"]
        self.x_rotations_ = self.x_weights_ if self._form() == _core.PlsForm.simpls else rotations
        self.y_loadings_ = fitted["y"][2]

    def _scores_in_training(self, tables: list[Array]) -> Results:
        X, y = tables
        x_scores, loadings = self.projection().apply(X), self.y_loadings_
        overlaps = loadings.T @ loadings
        whole = standardized(self.y_mean_, self.y_scale_, loadings).apply(y, "y")
        y_scores = (whole - x_scores @ np.triu(overlaps, 1)) / overlaps.diagonal()
        return {"_x_scores_": x_scores, "_y_scores_": y_scores}
