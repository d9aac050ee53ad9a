"""Canonical correlation analysis of two or more views (Eq. 3)."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array, flag, numeric
from crosspose.subspace import _inputs
from crosspose.subspace._block import DEFAULT_RIDGE, objective_named
from crosspose.subspace._multiview import MultiViewEstimator, Views, refuse_present
from crosspose.subspace._outputs import PairedScores, for_next_step
from crosspose.subspace._projection import Projection, reconstruction, standardized
from crosspose.subspace._saving import Layout
from crosspose.subspace._training import Deferred, Results

if TYPE_CHECKING:
    from typing_extensions import Self

_DESCRIPTION: Layout = {"loadings_": "*vk", "deviations_": "*v", "score_covariance_": "mkmk"}


class CCA(MultiViewEstimator):
    """Projections on which the views of a sample correlate most. See `block_eigh` for the problem.

    ``n_components`` is a count, a share of the eigenvalues' sum, or ``None`` for all. ``ridge``,
    given once or for each view, is relative to the view's mean non-zero eigenvalue; 0 is classical
    CCA. ``objective`` is ``"sumcor"`` or ``"maxvar"``. ``scale`` divides each column by its
    standard deviation. ``widths`` lets the views be one table, for pipelines and grid searches.

    ``loadings_[v]`` holds the correlations of view v's columns with its own scores.
    """

    _kind = "CCA"
    _layout: ClassVar[Layout] = {
        "column_names_": "*?",
        "means_": "*v",
        "scales_": "*v",
        "weights_": "*vk",
        "offsets_": "*k",
        "eigenvalues_": "k",
    }
    _added_layout: ClassVar[Layout] = {
        **MultiViewEstimator._added_layout,
        "y_ndim_": "",
        **_DESCRIPTION,
    }
    _deferred_names = _DESCRIPTION
    y_ndim_ = 0  # above 0 if the fit was given X and y, so that one table alone is X

    def __init__(
        self,
        n_components: int | float | None = 2,
        *,
        ridge: ArrayLike = DEFAULT_RIDGE,
        objective: str = "sumcor",
        scale: bool = False,
        widths: ArrayLike | None = None,
    ) -> None:
        self.n_components = n_components
        self.ridge = ridge
        self.objective = objective
        self.scale = scale
        self.widths = widths

    def fit(
        self,
        views: Views,
        y: ArrayLike | None = None,
        *,
        present: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from tables in which row i is the same sample: a list of them, or ``X`` and ``y``.

        With ``"maxvar"``, ``present[i, v]`` may be false: row i of view v is then never read.
        A row of ``sample_weight`` 2 counts as two rows.
        """
        arrays = self._training_views(self._listed(views, y))
        self.y_ndim_ = np.ndim(y) if y is not None and self._is_pair(views, y) else 0
        self.incomplete_ = present is not None
        if (weights := _inputs.sample_weights(sample_weight, len(arrays[0]))) is not None:
            if present is not None:
                raise ValueError("sample_weight and present cannot both be given")
            if not (used := weights > 0).all():
                arrays, weights = [rows[used] for rows in arrays], weights[used]
        arrays, people = _inputs.without_absent(arrays, present)
        _inputs.require_linked(people, range(len(arrays)))
        units, self.eigenvalues_, projectors = _core.fit_cca(
            arrays,
            people=people,
            weights=weights,
            ridges=_inputs.ridges(self.ridge, len(arrays)),
            objective=objective_named(self.objective),
            size=_inputs.dimension(self.n_components),
            correlated_only=True,
            scale=flag(self.scale, "scale"),
        )
        self.means_, self.scales_ = map(list, zip(*units, strict=True))
        self.weights_, self.offsets_ = map(list, zip(*projectors, strict=True))
        # Eq. 3 gives all the views together a variance of 1. Give it to the average view.
        for array in self.weights_ + self.offsets_:
            array *= len(arrays) ** 0.5
        self.n_components_ = len(self.eigenvalues_)
        describe = partial(_described, people=people, weights=weights)
        self._deferred_ = Deferred(describe, self, arrays, self.means_, weights)
        if self.y_ndim_:  # a regressor, which must predict whatever becomes of the tables
            self._deferred_.get()
        _inputs.warn_if_fewer(self.n_components_, self.n_components)
        return self

    def transform(
        self,
        X: Views,
        view: int | ArrayLike | None = None,
        *,
        y: ArrayLike | None = None,
        present: ArrayLike | None = None,
    ) -> Any:
        """The scores of the rows ``X`` of one ``view``; or without it, of all the views in ``X``.

        A list gives a list of scores, and one table (see ``widths``) gives them side by side. A row
        that is not ``present`` gets the mean of that sample's scores in its other views.
        After ``fit(X, y)``, ``transform(X)`` and ``transform(X, y)`` are as in scikit-learn.
        """
        self._require_fitted()
        if view is not None and np.ndim(view) > 0 and y is None:
            view, y = None, view
        if view is not None or not (self._is_pair(X, y) or (self.y_ndim_ and _is_table(X))):
            return super().transform(X, view, present=present)  # type: ignore[arg-type]
        if y is None:
            refuse_present(present)
            scores = self.projection(0).apply(self._checked(X, 0, "X"))
            return self._framed(scores, X, 0, piped=True)
        x_scores, y_scores = self._filled_scores(self._listed(X, y), present)
        return PairedScores(self._framed(x_scores, X, 0, piped=True), y_scores)

    def fit_transform(self, views: Views, y: ArrayLike | None = None, **fit_params: Any) -> Any:
        """`fit`, which takes the keywords, and then `transform`."""
        self.fit(views, y, **fit_params)
        scores = self.transform(views, y=y, present=fit_params.get("present"))
        return for_next_step(scores) if self.y_ndim_ else scores

    def predict(self, X: ArrayLike, view: int = 0, target: int = 1) -> Array:
        """The rows of the view ``target`` that go with the rows ``X`` of ``view``.

        By least squares: the target's scores from those of ``X``, and its columns from its scores.
        """
        i, j = self._view(view), self._view(target, "target")
        covariance = self._added("score_covariance_")
        if self.n_components_ and not covariance[i, :, j].any():
            raise ValueError(f"views {i} and {j} had no samples in common to learn from")
        source = self.projection(i)
        scores = source._replace(offset=0 * source.offset).apply(self._checked(X, i, "X"))
        # Through correlations, since the components' variances can be far apart.
        own, other = self._score_deviations(i), self._score_deviations(j)
        across = covariance[i, :, j] / np.outer(own, other)
        steps = self._precision(i) @ across @ self._precision(j) / own[:, None]
        loadings = self.loadings_[j] @ steps.T
        predicted = reconstruction(self.means_[j], self.deviations_[j], loadings).apply(scores)
        return predicted[:, 0] if j == 1 and self.y_ndim_ == 1 else predicted

    def score(
        self, views: Views, y: ArrayLike | None = None, *, present: ArrayLike | None = None
    ) -> float:
        return super().score(self._listed(views, y), present=present)

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None, view: int | None = None
    ) -> Array:
        return super().get_feature_names_out(view=0 if view is None and self.y_ndim_ else view)

    def projection(self, view: int) -> Projection:
        i = self._view(view)
        centred = standardized(self.means_[i], self.scales_[i], self.weights_[i])
        return centred._replace(offset=self.offsets_[i])

    def _score_deviations(self, view: int) -> Array:
        variances = self._added("score_covariance_")[view, :, view].diagonal()
        return np.sqrt(np.where(variances > 0, variances, 1))

    def _precision(self, view: int) -> Array:
        """The pseudo-inverse of the correlations between one view's scores."""
        deviations = self._score_deviations(view)
        correlations = self.score_covariance_[view, :, view] / np.outer(deviations, deviations)
        return np.linalg.pinv(correlations, 1e-10, hermitian=True)

    def _is_pair(self, X: Views, y: object) -> bool:
        """With ``widths``, or a list of views, a ``y`` is some later step's."""
        return y is not None and self.widths is None and _is_table(X)

    def _listed(self, X: Views, y: Any) -> Views:
        if not self._is_pair(X, y):
            return X
        return [X, numeric(y, "y", (1,))[:, None] if np.ndim(y) == 1 else y]


def _described(
    model: CCA, views: list[Array], people: list[list[int]], weights: Array | None
) -> Results:
    """Loadings, the columns' deviations, and the scores' covariances over the rows in common."""
    owners: list[Any] = people or len(views) * [np.arange(len(views[0]))]
    count = 1 + max(own[-1] for own in owners)
    roots = np.ones(count) if weights is None else np.sqrt(weights)
    scores = np.zeros((count, len(views), model.n_components_))
    counted = np.zeros((count, len(views)))
    loadings, deviations = [], []
    for i, (rows, own) in enumerate(zip(views, owners, strict=True)):
        counted[own, i] = roots[own]
        centred = (rows - model.means_[i]) * roots[own, None]
        scores[own, i] = part = centred @ model.projection(i).weights
        lengths = np.linalg.norm(centred, axis=0)
        products = np.outer(lengths, np.linalg.norm(part, axis=0))
        loadings.append(centred.T @ part / np.where(products > 0, products, np.inf))
        deviations.append(lengths / np.linalg.norm(roots[own]))
    common = np.maximum(counted.T @ counted, 1)[:, None, :, None]
    covariance = np.tensordot(scores, scores, (0, 0)) / common
    return dict(zip(_DESCRIPTION, (loadings, deviations, covariance), strict=True))


def _is_table(X: Any) -> bool:
    if isinstance(X, list | tuple):
        return len(X) > 0 and np.ndim(X[0]) == 1
    return len(getattr(X, "shape", ())) == 2
