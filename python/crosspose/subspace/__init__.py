"""Coupled latent subspaces: PLS, CCA, the bilinear model, LDA, and recognition across pose.

The estimators import scikit-learn, which is slow, so every name loads on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from crosspose.subspace._alignment import crop_face as crop_face
    from crosspose.subspace._alignment import estimate_yaw as estimate_yaw
    from crosspose.subspace._alignment import fiducial_points as fiducial_points
    from crosspose.subspace._bilinear import BilinearModel as BilinearModel
    from crosspose.subspace._block import block_eigh as block_eigh
    from crosspose.subspace._cca import CCA as CCA
    from crosspose.subspace._coupled import CoupledSpace as CoupledSpace
    from crosspose.subspace._inputs import RankWarning as RankWarning
    from crosspose.subspace._lda import LDA as LDA
    from crosspose.subspace._pls import PLSSVD as PLSSVD
    from crosspose.subspace._pls import PLSCanonical as PLSCanonical
    from crosspose.subspace._pls import PLSRegression as PLSRegression
    from crosspose.subspace._pls_cv import PLSRegressionCV as PLSRegressionCV
    from crosspose.subspace._pls_da import PLSDA as PLSDA
    from crosspose.subspace._projection import Projection as Projection
    from crosspose.subspace._projectors import CoupledProjectors as CoupledProjectors

_HOMES = {
    "CCA": "_cca",
    "LDA": "_lda",
    "PLSDA": "_pls_da",
    "PLSSVD": "_pls",
    "BilinearModel": "_bilinear",
    "CoupledProjectors": "_projectors",
    "CoupledSpace": "_coupled",
    "PLSCanonical": "_pls",
    "PLSRegression": "_pls",
    "PLSRegressionCV": "_pls_cv",
    "Projection": "_projection",
    "RankWarning": "_inputs",
    "block_eigh": "_block",
    "crop_face": "_alignment",
    "estimate_yaw": "_alignment",
    "fiducial_points": "_alignment",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
