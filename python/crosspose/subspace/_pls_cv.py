"""PLS regression that chooses its number of components by cross-validation."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import LeaveOneOut, check_cv

from crosspose import _core
from crosspose._arrays import Array, flag, numeric, one_of, whole_number
from crosspose.subspace import _inputs
from crosspose.subspace._pls import PredictingPLS
from crosspose.subspace._pls_base import RegressionPLS
from crosspose.subspace._saving import Layout

if TYPE_CHECKING:
    from typing_extensions import Self

_STANDARD_ERRORS = {"min": 0, "one_se": 1}


class PLSRegressionCV(PredictingPLS, RegressionPLS):
    """`PLSRegression` with the number of components, up to ``max_components``, that predicts best.

    ``cv`` is a number of consecutive folds, a scikit-learn splitter such as ``LeaveOneOut()``, or
    pairs of training and test rows. Each fold is centred and scaled by its own training rows.
    ``selection`` is ``"min"`` for the least error, or ``"one_se"`` for the fewest components
    within one standard error of it.

    ``mse_`` is the error curve: ``mse_[k - 1]`` is the mean squared error of k components over all
    the tested rows and responses. ``mse_path_`` has it by fold, and ``response_mse_`` by response.
    """

    _kind = "PLSRegressionCV"
    _layout: ClassVar[Layout] = {
        **RegressionPLS._layout,
        "mse_": "a",
        "mse_path_": "af",
        "response_mse_": "aq",
    }

    def __init__(
        self, max_components: int = 10, *, cv: Any = 5, scale: bool = True, selection: str = "min"
    ) -> None:
        self.max_components = max_components
        self.cv = cv
        self.scale = scale
        self.selection = selection

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Cross-validate, then learn from all the rows. ``groups`` go to the splitter.

        ``sample_weight`` weighs a row both when it is learned from and when it is tested.
        """
        rows, responses, weights = data = self._training_data(X, y, sample_weight)
        most = whole_number(self.max_components, "max_components", 1)
        allowance = one_of(self.selection, "selection", _STANDARD_ERRORS)
        counts = np.ones(len(rows)) if weights is None else weights
        folds = [fold for fold in _folds(self.cv, rows, y, groups) if counts[fold[0]].any()]
        fitted = _core.cross_validate_pls(*data, folds, most, flag(self.scale, "scale"))

        sizes = np.array([counts[test].sum() for test, _ in folds])
        self.response_mse_ = fitted["response_errors"] / sizes.sum()
        self.mse_ = self.response_mse_.mean(axis=1)
        self.mse_path_ = fitted["fold_errors"] / (sizes * responses.shape[1])
        best = self.mse_.argmin()
        spread = np.average((self.mse_path_[best] - self.mse_[best]) ** 2, weights=sizes)
        standard_error = np.sqrt(spread / max(len(folds) - 1, 1))
        # Once PLS has converged, further components change the error by rounding alone.
        bound = self.mse_[best] * (1 + 1e-10) + allowance * standard_error

        self._store(fitted, *data)
        self._keep_first(min(int(np.argmax(self.mse_ <= bound)) + 1, self.n_components_))
        _inputs.warn_if_fewer(self.n_components_, "1 or more")
        return self


def _folds(cv: Any, X: Array, y: Any, groups: Any) -> Iterator[tuple[Array, Array | None]]:
    """Each fold's test rows, and its training rows unless they are all the others."""
    count = len(X)
    if type(cv) is LeaveOneOut:  # its own lists take quadratic time
        yield from ((test, None) for test in np.arange(count)[:, None])
        return
    listed = isinstance(cv, Iterable) and not isinstance(cv, str)
    for split in cv if listed else check_cv(cv).split(X, y, groups):
        if not isinstance(split, tuple | list) or len(split) != 2:
            raise ValueError("cv must give pairs of training and test rows")
        train, test = (_row_numbers(part, count) for part in split)
        uses = np.bincount(np.concatenate([train, test]), minlength=count)
        yield test, None if (uses == 1).all() else train


def _row_numbers(part: ArrayLike, count: int) -> Array:
    rows = numeric(part, "each fold of cv", (1,))
    if rows.dtype == bool and len(rows) == count:
        return np.flatnonzero(rows)
    if rows.size and not (rows.dtype.kind in "iu" and 0 <= rows.min() <= rows.max() < count):
        raise ValueError(f"cv must give row numbers from 0 to {count - 1}")
    return rows.astype(np.intp)
