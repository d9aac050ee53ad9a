"""The block generalised eigenproblem of Eq. 3."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array, one_of
from crosspose.subspace import _inputs

DEFAULT_RIDGE = 0.1


def objective_named(objective: str) -> _core.CcaObjective:
    return one_of(objective, "objective", _core.CcaObjective.__members__)


def block_eigh(
    views: Sequence[ArrayLike],
    k: int | float | None,
    *,
    ridge: ArrayLike = DEFAULT_RIDGE,
    objective: str = "sumcor",
) -> tuple[Array, list[Array]]:
    """The top ``k`` solutions of ``A w = value B w`` for views with the same rows.

    With ``C[i][j]`` the covariance of views i and j (divisor n), ``B`` is block diagonal with the
    blocks ``C[i][i] + ridge * m[i] * I``, where ``m[i]`` is the mean non-zero eigenvalue of
    ``C[i][i]``. Off its diagonal ``A`` holds ``C[i][j]``. On it ``A`` holds the blocks of ``B``
    for ``"sumcor"``, and ``C[i][i]`` for ``"maxvar"``.

    Returns the values, largest first, and each view's rows of the vectors, with ``w' B w = 1``.
    Vectors along which no sample varies are left out. Neither matrix is formed for wide views.
    """
    arrays = _inputs.tables(views)
    _, values, projectors = _core.fit_cca(
        arrays,
        people=[],
        weights=None,
        ridges=_inputs.ridges(ridge, len(arrays)),
        objective=objective_named(objective),
        size=_inputs.dimension(k, "k"),
        correlated_only=False,
        scale=False,
    )
    _inputs.warn_if_fewer(len(values), k)
    return values, [weights for weights, _ in projectors]
