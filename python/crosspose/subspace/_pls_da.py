"""PLS discriminant analysis: PLS regression on the classes' indicators."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin

from crosspose._arrays import Array
from crosspose.subspace._estimator import class_numbers
from crosspose.subspace._pls_base import RegressionPLS
from crosspose.subspace._saving import Layout

if TYPE_CHECKING:
    from typing_extensions import Self


class PLSDA(ClassifierMixin, RegressionPLS):
    """A classifier: `PLSRegression` on a column of 0 and 1 for each class. The largest one wins.

    ``n_components`` and ``scale`` are as in `PLSRegression`.
    """

    _kind = "PLSDA"
    _layout: ClassVar[Layout] = {**RegressionPLS._layout, "classes_": "q"}

    def __init__(self, n_components: int | float | None = 2, *, scale: bool = True) -> None:
        self.n_components = n_components
        self.scale = scale

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn from rows and their labels. Weights can even out classes of unequal sizes."""
        return self._fit(X, y, sample_weight)

    def decision_function(self, X: ArrayLike) -> Array:
        """The predicted indicators, which sum to 1; of two classes, the second less the first."""
        indicators = self._predictions(X)
        return indicators[:, 1] - indicators[:, 0] if len(self.classes_) == 2 else indicators

    def predict(self, X: ArrayLike) -> Array:
        best = self._predictions(X).argmax(axis=1)
        return self.classes_[best]

    def _responses(self, y: Any) -> Array:
        self.classes_, labels = class_numbers(y)
        if len(self.classes_) < 2:
            raise ValueError("y must have at least two classes, but has 1 class")
        return super()._responses(labels[:, None] == np.arange(len(self.classes_)))
