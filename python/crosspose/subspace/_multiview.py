"""What the estimators of several views share: how views are given, checked and projected."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, numeric
from crosspose.subspace import _inputs
from crosspose.subspace._estimator import Estimator
from crosspose.subspace._outputs import Framer
from crosspose.subspace._projection import Projection
from crosspose.subspace._saving import Layout

if TYPE_CHECKING:
    from typing_extensions import Self

# A list of tables; or, for an estimator with ``widths``, one table of the views side by side.
Views = Any


class MultiViewEstimator(Estimator):
    _added_layout: ClassVar[Layout] = {"incomplete_": ""}
    incomplete_ = False  # whether the fit was told which rows are present
    widths: ArrayLike | None
    means_: list[Array]
    column_names_: list[Array]

    def projection(self, view: int) -> Projection:
        """The plain arrays that give one view's scores."""
        raise NotImplementedError

    def transform(
        self, X: Views, view: int | None = None, *, present: ArrayLike | None = None
    ) -> Any:
        """The scores of the rows ``X`` of one view.

        Without ``view``, ``X`` holds all the views. A list gives a list of scores, and one table
        (see ``widths``) gives the views' scores side by side. A row that is not ``present`` gets
        the mean of that sample's scores in its other views.
        """
        self._require_fitted()
        if view is not None:
            refuse_present(present)
            scores = self.projection(view).apply(self._checked(X, view, "X"))
            return self._framed(scores, X, view)
        parts = self._filled_scores(X, present)
        if self._is_joined(X):
            return self._framed(np.hstack(parts), X, None)
        return [self._framed(part, X[i], i) for i, part in enumerate(parts)]

    def fit_transform(self, views: Views, y: None = None, **fit_params: Any) -> Any:
        """`fit`, which takes the keywords, and then `transform`."""
        return self.fit(views, y, **fit_params).transform(views, present=fit_params.get("present"))

    def pair_correlations(self, views: Views, *, present: ArrayLike | None = None) -> Array:
        """Views by views by components: the scores' correlation, over the rows that both have."""
        pairs = self._paired_scores(views, present, least=2)
        count = len(self.means_)
        if len(pairs) < count * (count - 1) // 2:
            raise ValueError("each pair of views must have at least 2 rows to be correlated")
        result = np.ones((count, count, self._score_count()))
        for (i, j), scores in pairs.items():
            result[i, j] = result[j, i] = _correlations(*scores)
        return result

    def correlations(self, views: Views, *, present: ArrayLike | None = None) -> Array:
        """For each component, the correlation of the scores, averaged over the pairs of views."""
        if not (pairs := self._paired_scores(views, present, least=2)):
            raise ValueError("views must have at least 2 rows to be correlated")
        return np.mean([_correlations(*scores) for scores in pairs.values()], axis=0)

    def score(self, views: Views, y: None = None, *, present: ArrayLike | None = None) -> float:
        """The mean of `correlations`, which a grid search maximises.

        One row has no correlation, so for leave-one-out its scores a and b in two views count
        ``2 a.b / (a.a + b.b)``. A row that is in no two views scores 0.
        """
        agreements = [
            _correlations(a, b).mean()
            if len(a) > 1
            else _concordance(a[0] / self._score_deviations(i), b[0] / self._score_deviations(j))
            for (i, j), (a, b) in self._paired_scores(views, present, least=1).items()
        ]
        return float(np.mean(agreements or 0))

    def set_output(self, *, transform: str | None = None) -> Self:
        """As in scikit-learn: ``"pandas"`` or ``"polars"`` makes each table of scores a frame."""
        if transform is not None:
            self._sklearn_output_config = {"transform": transform}  # the name that `clone` copies
        return self

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None, view: int | None = None
    ) -> Array:
        """The names of one view's scores, or of all the views' side by side."""
        self._require_fitted()
        prefix = type(self).__name__.lower()
        views = range(len(self.means_)) if view is None else [self._view(view)]
        components = range(self._score_count())
        return np.array([f"{prefix}{k}_view{i}" for i in views for k in components], object)

    def _score_count(self) -> int:
        return len(self.projection(0).offset)

    def _score_deviations(self, view: int) -> Array | float:
        """In training, if the views' scores are not on one scale."""
        return 1

    def _framed(self, scores: Array, X: Any, view: int | None, *, piped: bool = False) -> Any:
        """Only a table for a pipeline follows scikit-learn's global setting too."""
        container = vars(self).get("_sklearn_output_config", {}).get("transform")
        if container is None and view is not None and not piped:
            return scores
        framer = Framer(self.get_feature_names_out(view=view)).set_output(transform=container)
        return framer.transform(X, scores)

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

    def _presence(self, arrays: list[Array], present: ArrayLike | None) -> Array:
        """A search gives ``present`` to `fit` alone, so after such a fit a row of NaN is absent."""
        if present is not None:
            return _inputs.presence(arrays, present)
        if self.incomplete_:
            return np.column_stack([~np.isnan(rows).all(axis=1) for rows in arrays])
        return np.ones((len(arrays[0]), len(arrays)), bool)

    def _scores(self, views: Views, present: ArrayLike | None) -> tuple[list[Array], Array]:
        """Each view's scores, which are 0 where it is absent, and where it is present."""
        arrays = self._test_views(views)
        mask = self._presence(arrays, present)
        return [
            on_present(partial(self.projection(i).apply, name=f"views[{i}]"), rows, mask[:, i])
            for i, rows in enumerate(arrays)
        ], mask

    def _filled_scores(self, views: Views, present: ArrayLike | None) -> list[Array]:
        parts, mask = self._scores(views, present)
        if not mask.all():
            consensus = sum(parts) / np.maximum(mask.sum(axis=1, keepdims=True), 1)
            for part, known in zip(parts, mask.T, strict=True):
                part[~known] = consensus[~known]
        return parts

    def _paired_scores(
        self, views: Views, present: ArrayLike | None, least: int
    ) -> dict[tuple[int, int], tuple[Array, Array]]:
        """For the pairs of views that share ``least`` rows or more, the scores of those."""
        scores, mask = self._scores(views, present)
        if not len(mask):
            raise ValueError("views must not be empty")
        return {
            (i, j): (scores[i][both], scores[j][both])
            for i, j in combinations(range(len(scores)), 2)
            if (both := mask[:, i] & mask[:, j]).sum() >= least
        }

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
                    "views must be a list of tables, such as [X, Y]; for one table, set widths= "
                    "to split its columns, or tell transform which view it is with view="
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


def refuse_present(present: object) -> None:
    if present is not None:
        raise ValueError("present goes with all the views, not with one")


def on_present(function: Callable[[Array], Array], rows: Array, present: Array) -> Array:
    """The function of the rows that are present, and zeros for the others, which are not read."""
    if present.all():
        return function(rows)
    known = function(rows[present])
    result = np.zeros((len(rows), known.shape[1]), known.dtype)
    result[present] = known
    return result


def _correlations(first: Array, second: Array) -> Array:
    a, b = (part - part.mean(axis=0, dtype=float) for part in (first, second))
    for part in a, b:
        lengths = np.hypot.reduce(part, axis=0)  # whose squares could overflow
        part /= np.where(lengths > 0, lengths, 1)
    return (a * b).sum(axis=0)


def _concordance(a: Array, b: Array) -> float:
    length = np.hypot.reduce(np.concatenate([a, b]), dtype=float)
    return float(2 * (a / length) @ (b / length)) if length else 0.0


def _column_names(X: Any) -> Array:
    names = list(getattr(X, "columns", ()))
    return np.array(names if all(isinstance(name, str) for name in names) else [], dtype=str)
