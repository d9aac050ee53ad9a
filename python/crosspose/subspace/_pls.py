"""Partial least squares (Eqs. 4 and 14), with the attributes of scikit-learn's classes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, ClassVar

from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from crosspose import _core
from crosspose._arrays import Array, flag, one_of, whole_number
from crosspose.subspace import _inputs
from crosspose.subspace._estimator import checked_table
from crosspose.subspace._outputs import PairedScores, for_next_step
from crosspose.subspace._pls_base import BasePLS, DeflatingPLS, RegressionPLS
from crosspose.subspace._saving import Layout

if TYPE_CHECKING:
    from typing_extensions import Self

_ALGORITHMS = {"nipals": _core.PlsForm.nipals, "simpls": _core.PlsForm.simpls}
_ITERATES = {"nipals": True, "svd": False}


class _PairedPLS(BasePLS):
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from paired rows. ``y`` has one axis, or a column for each response.

        A row of ``sample_weight`` 2 counts as two rows.
        """
        flag(self.copy, "copy")
        return self._fit(X, y, sample_weight)

    def transform(self, X: ArrayLike, y: ArrayLike | None = None, copy: bool = True) -> Any:
        """The scores of ``X``, or with ``y`` the pair of both views' scores."""
        x_scores = super().transform(X)
        if y is None:
            return x_scores
        responses = checked_table(y, "y", allow_column=True)
        return PairedScores(x_scores, self.projection(1).apply(responses, "y"))

    def fit_transform(
        self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None
    ) -> Any:
        """Both views' scores; or, if `set_output` asks for a data frame, that of X alone."""
        return for_next_step(self.fit(X, y, sample_weight).transform(X, y))


class PredictingPLS(RegressorMixin, MultiOutputMixin, DeflatingPLS):
    def predict(self, X: ArrayLike, copy: bool = True) -> Array:
        predicted = self._predictions(X)
        return predicted[:, 0] if self.y_ndim_ == 1 else predicted

    def staged_predict(self, X: ArrayLike) -> Iterator[Array]:
        """The predictions with 1, 2, ... components, for choosing their number from one fit."""
        rows = self._samples(X)
        predicted = self.y_mean_
        steps = zip(self.projection().apply(rows).T, self._to_responses().weights, strict=True)
        for score, loading in steps:
            predicted = predicted + score[:, None] * loading
            yield (predicted[:, 0] if self.y_ndim_ == 1 else predicted).astype(rows.dtype)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True
        return tags


class _IteratingPLS(_PairedPLS, PredictingPLS):
    def __init__(
        self,
        n_components: int | float | None = 2,
        *,
        algorithm: str = "nipals",
        scale: bool = True,
        max_iter: int | None = None,
        tol: float = 0.0,
        copy: bool = True,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.scale = scale
        self.max_iter = max_iter
        self.tol = tol
        self.copy = copy

    def _stopping_rule(self) -> tuple[float, int]:
        steps = _inputs.ALL if self.max_iter is None else whole_number(self.max_iter, "max_iter", 1)
        return _inputs.tolerance(self.tol) ** 0.5, steps


class PLSRegression(_IteratingPLS, RegressionPLS):
    """PLS regression for one response or many.

    ``n_components`` is a count, a share of the variance of X to explain, or ``None`` for all.
    ``algorithm`` is ``"nipals"``, scikit-learn's model, or de Jong's ``"simpls"``; they are equal
    for one response. ``scale`` divides each column by its standard deviation.

    Each component is iterated to rounding error, unless ``tol`` bounds its squared residual or
    ``max_iter`` its steps. ``copy=False`` permits overwriting the input, which is never needed.
    """

    _kind = "PLSRegression"
    _layout: ClassVar[Layout] = DeflatingPLS._layout

    def _form(self) -> _core.PlsForm:
        return one_of(self.algorithm, "algorithm", _ALGORITHMS)


class PLSCanonical(_IteratingPLS):
    """Symmetric PLS: each view is deflated by its own scores.

    The scores of y are about ``coupling_`` times those of X (Eq. 14). ``algorithm`` is
    ``"nipals"``, or ``"svd"`` to converge whatever ``tol`` and ``max_iter`` say. The other
    parameters are those of `PLSRegression`.
    """

    _kind = "PLSCanonical"
    _layout: ClassVar[Layout] = {
        **DeflatingPLS._layout,
        "y_weights_": "qk",
        "y_rotations_": "qk",
        "coupling_": "k",
    }

    def _form(self) -> _core.PlsForm:
        return _core.PlsForm.canonical

    def _stopping_rule(self) -> tuple[float, int]:
        asked = super()._stopping_rule()
        iterates = one_of(self.algorithm, "algorithm", _ITERATES)
        return asked if iterates else BasePLS._stopping_rule(self)

    def _keep(self, fitted: Mapping[str, Any]) -> None:
        self.x_weights_, self.x_rotations_, self.x_loadings_ = fitted["x"]
        self.y_weights_, self.y_rotations_, self.y_loadings_ = fitted["y"]
        self.coupling_ = fitted["coupling"]


class PLSSVD(_PairedPLS):
    """The top singular vectors of the cross-covariance, with no deflation.

    A share given as ``n_components`` is one of the squared singular values.
    """

    _kind = "PLSSVD"
    _layout: ClassVar[Layout] = {**BasePLS._layout, "y_weights_": "qk", "coupling_": "k"}

    def __init__(
        self, n_components: int | float | None = 2, *, scale: bool = True, copy: bool = True
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.copy = copy

    @property
    def x_rotations_(self) -> Array:
        return self.x_weights_

    @property
    def y_rotations_(self) -> Array:
        return self.y_weights_

    def _form(self) -> _core.PlsForm:
        return _core.PlsForm.svd

    def _keep(self, fitted: Mapping[str, Any]) -> None:
        self.x_weights_, self.y_weights_ = fitted["x"][0], fitted["y"][0]
        self.coupling_ = fitted["coupling"]
