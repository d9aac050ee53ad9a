"""What the estimators of several views share: how views are given, checked and projected."""

from __future__ import annotations

from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, numeric
from crosspose.subspace import _inputs
from crosspose.subspace._estimator import Estimator
from crosspose.subspace._projection import Projection

# A list of tables; or, for an estimator with ``widths``, one table of the views side by side.
Views = Any


class MultiViewEstimator(Estimator):
    widths: ArrayLike | None
    means_: list[Array]
    column_names_: list[Array]

    def projection(self, view: int) -> Projection:
        """The plain arrays that give one view's scores."""
        raise NotImplementedError

    def transform(self, X: Views, view: int | None = None) -> Any:
        """The scores of the rows ``X`` of one view.

        Without ``view``, ``X`` holds all the views. A list gives a list of scores, and one table
        (see ``widths``) gives the views' scores side by side.
        """
        self._require_fitted()
        if view is not None:
            return self.projection(view).apply(self._checked(X, view, "X"))
        scores = self._scores(X)
        return np.hstack(scores) if self._is_joined(X) else scores

    def fit_transform(self, views: Views, y: None = None) -> Any:
        return self.fit(views).transform(views)

    def correlations(self, views: Views) -> Array:
        """For each component, the correlation of the scores, averaged over the pairs of views."""
        scores = [part - part.mean(axis=0, dtype=float) for part in self._scores(views)]
        if len(scores[0]) < 2:
            raise ValueError("views must have at least 2 rows to be correlated")
        for part in scores:
            lengths = np.hypot.reduce(part, axis=0)  # whose squares could overflow
            part /= np.where(lengths > 0, lengths, 1)
        return np.mean([(a * b).sum(axis=0) for a, b in combinations(scores, 2)], axis=0)

    def score(self, views: Views, y: None = None) -> float:
        """The mean of `correlations`, which a grid search maximises."""
        return float(self.correlations(views).mean())

    def _training_views(self, views: Views) -> list[Array]:
        self._start_fit()
        parts = self._split(views)
        arrays = _inputs.tables(parts)
        self.column_names_ = [_column_names(part) for part in parts]
        return arrays

    def _test_views(self, views: Views) -> list[Array]:
        self._require_fitted()
        parts = self._split(views)
        arrays = _inputs.tables(parts)
        if len(arrays) != len(self.means_):
            raise ValueError(
                f"views must hold {len(self.means_)} tables, not {len(arrays)}; "
                "to transform one alone, say which with view="
            )
        for i, part in enumerate(parts):
            self._checked(part, i, f"views[{i}]")
        return arrays

    def _scores(self, views: Views) -> list[Array]:
        arrays = self._test_views(views)
        return [self.projection(i).apply(rows, f"views[{i}]") for i, rows in enumerate(arrays)]

    def _view(self, view: object, name: str = "view") -> int:
        self._require_fitted()
        return _inputs.view_number(view, len(self.means_), name)

    def _checked(self, X: Any, view: int, name: str) -> Any:
        known, given = self.column_names_[self._view(view)], _column_names(X)
        if known.size and given.size and not np.array_equal(known, given):
            raise ValueError(f"{name} must have the columns that view {view} had, in their order")
        return X

    def _is_joined(self, views: Views) -> bool:
        return self.widths is not None and len(getattr(views, "shape", ())) == 2

    def _split(self, views: Views) -> Any:
        if not self._is_joined(views):
            if len(getattr(views, "shape", ())) == 2:
                raise ValueError(
                    "views must be a list of tables; for one table, set widths= to split its "
                    "columns, or say which view it is with view="
                )
            return views
        widths = numeric(self.widths, "widths", (1,))  # type: ignore[arg-type]
        if widths.dtype.kind not in "iu" or (widths < 1).any() or widths.sum() != views.shape[1]:
            raise ValueError(
                f"widths must be positive whole numbers that add up to {views.shape[1]}, "
                f"the number of columns, not {self.widths!r}"
            )
        columns: Any = getattr(views, "iloc", views)
        ends = widths.cumsum().tolist()
        return [columns[:, start:end] for start, end in zip([0, *ends], ends, strict=False)]


def _column_names(X: Any) -> Array:
    names = list(getattr(X, "columns", ()))
    return np.array(names if all(isinstance(name, str) for name in names) else [], dtype=str)
