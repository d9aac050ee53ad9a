"""The asymmetric bilinear model of Tenenbaum and Freeman (Eqs. 1 and 2)."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array, flag
from crosspose.subspace import _inputs
from crosspose.subspace._multiview import MultiViewEstimator, Views
from crosspose.subspace._projection import Projection, reconstruction, standardized
from crosspose.subspace._saving import Layout

if TYPE_CHECKING:
    from typing_extensions import Self


class BilinearModel(MultiViewEstimator):
    """Each view is its own basis times a content vector that all the views share.

    ``n_components`` is a count, a share of the variance, or ``None`` for all. A sample's scores
    are its content, found through the pseudo-inverse of its view's basis. ``scale`` and
    ``widths`` are as in `CCA`.
    """

    _kind = "BilinearModel"
    _layout: ClassVar[Layout] = {
        "column_names_": "*?",
        "means_": "*v",
        "scales_": "*v",
        "bases_": "*vk",
        "singular_values_": "k",
        "explained_variance_ratio_": "k",
    }

    def __init__(
        self,
        n_components: int | float | None = 2,
        *,
        scale: bool = False,
        widths: ArrayLike | None = None,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.widths = widths

    def fit(self, views: Views, y: None = None) -> Self:
        """Learn from tables in which row i is the same sample."""
        units, self.singular_values_, self.explained_variance_ratio_, self.bases_ = (
            _core.fit_bilinear(
                self._training_views(views),
                _inputs.dimension(self.n_components),
                flag(self.scale, "scale"),
            )
        )
        self.means_, self.scales_ = map(list, zip(*units, strict=True))
        self._derive()
        self.n_components_ = len(self.singular_values_)
        _inputs.warn_if_fewer(self.n_components_, self.n_components)
        return self

    def projection(self, view: int) -> Projection:
        i = self._view(view)
        return standardized(self.means_[i], self.scales_[i], self.weights_[i])

    def inverse_transform(self, X: ArrayLike, view: int) -> Array:
        """How samples with the scores ``X`` look in a view, which need not be their own."""
        i = self._view(view)
        return reconstruction(self.means_[i], self.scales_[i], self.bases_[i]).apply(X)

    def _derive(self) -> None:
        self.weights_ = [_core.dual_basis(basis) for basis in self.bases_]
