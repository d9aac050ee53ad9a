"""Checks on the tables and parameters that all the methods share. Needs no scikit-learn."""

import warnings
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, finite, float_type, numeric, packed, real_number, whole_number

ALL = 2**31 - 1


class RankWarning(UserWarning):
    """The data hold fewer components than were asked for."""


def table(values: ArrayLike, name: str) -> Array:
    """Rows of float32 or float64. The core checks that they are finite as it reads them."""
    array = numeric(values, name, (2,))
    with np.errstate(over="ignore"):
        return packed(array, float_type(array))


def tables(views: Any) -> list[Array]:
    """The views of a list, or of an array with the views on its first axis."""
    if isinstance(views, str | Mapping) or not isinstance(views, Sequence | np.ndarray):
        raise ValueError(f"views must be a list of tables, not a {type(views).__name__}")
    if isinstance(views, np.ndarray) and views.ndim != 3:
        raise ValueError(f"views must be a list of tables, not one array of shape {views.shape}")
    if len(views) < 2:
        raise ValueError(f"views must hold at least two tables, not {len(views)}")
    arrays = [table(view, f"views[{i}]") for i, view in enumerate(views)]
    for i, array in enumerate(arrays):
        if len(array) != len(arrays[0]):
            raise ValueError(f"views[{i}] has {len(array)} rows, but views[0] has {len(arrays[0])}")
    return arrays


def sample_weights(sample_weight: ArrayLike | None, count: int) -> Array | None:
    """How many samples each row counts as. Weights that average under 1 are scaled up to that."""
    if sample_weight is None:
        return None
    weights = finite(sample_weight, "sample_weight", (count,))
    if (weights < 0).any():
        raise ValueError("sample_weight must not be negative")
    if (used := np.count_nonzero(weights)) < 2:
        raise ValueError("sample_weight must be above zero for more than 1 sample")
    return weights / min(1, weights.sum() / used)


def presence(views: list[Array], present: ArrayLike) -> Array:
    mask = numeric(present, "present", (2,))
    shape = (len(views[0]), len(views))
    if mask.shape != shape or not np.isin(mask, (0, 1)).all():
        raise ValueError(f"present must be a boolean array of shape {shape}: people by views")
    return mask.astype(bool)


def without_absent(
    views: list[Array], present: ArrayLike | None
) -> tuple[list[Array], list[list[int]]]:
    """Each view's rows that are present and whose they are, or no lists if all rows are."""
    if present is None:
        return views, []
    mask = presence(views, present)
    mask = mask[anywhere := mask.any(axis=1)]
    rows = [np.flatnonzero(anywhere)[column] for column in mask.T]
    people = [] if mask.all() else [np.flatnonzero(column).tolist() for column in mask.T]
    return [view[kept] for view, kept in zip(views, rows, strict=True)], people


def require_linked(people: list[list[int]], views: Sequence[int]) -> None:
    """Views can be coupled only through people whom they share, directly or by way of others."""
    if not people:
        return
    reached, waiting = set(people[views[0]]), list(views[1:])
    while joined := [i for i in waiting if len(reached.intersection(people[i])) >= 2]:
        reached.update(*(people[i] for i in joined))
        waiting = [i for i in waiting if i not in joined]
    if waiting:
        raise ValueError(
            f"present leaves views[{waiting[0]}] with fewer than two people in common with "
            f"views[{views[0]}] and the views linked to it"
        )


def dimension(n_components: object, name: str = "n_components") -> tuple[int, float]:
    """The most components to keep, and the share of the energy at which to stop."""
    if n_components is None:
        return ALL, 1.0
    if isinstance(n_components, Integral):
        if not isinstance(n_components, bool) and int(n_components) >= 1:
            return min(int(n_components), ALL), 1.0
    elif isinstance(n_components, Real) and 0 < float(n_components) < 1:
        return ALL, float(n_components)
    raise ValueError(
        f"{name} must be a positive whole number, a share of the energy between 0 and 1, "
        f"or None for all, not {n_components!r}"
    )


def warn_if_fewer(kept: int, n_components: object, stacklevel: int = 3) -> None:
    if kept == 0 or (isinstance(n_components, Integral) and kept < int(n_components)):
        message = f"kept {kept} components, not {n_components}: the data's rank allows no more"
        warnings.warn(message, RankWarning, stacklevel=stacklevel)


def ridges(ridge: ArrayLike, count: int) -> list[float]:
    values = numeric(ridge, "ridge", (0, 1)).astype(float)
    if values.shape not in ((), (count,)) or not ((values >= 0) & (values <= 1e12)).all():
        raise ValueError(f"ridge must be from 0 to 1e12, once or for each view, not {ridge!r}")
    return np.broadcast_to(values, count).tolist()


def shrinkage_share(shrinkage: object) -> float | None:
    """As the core takes it: ``None`` asks for the Ledoit-Wolf share."""
    if shrinkage is None:
        return 0.0
    if isinstance(shrinkage, str) and shrinkage == "auto":
        return None
    if isinstance(shrinkage, Real) and 0 <= float(shrinkage) <= 1:
        return float(shrinkage)
    raise ValueError(f"shrinkage must be from 0 to 1, 'auto' or None, not {shrinkage!r}")


def tolerance(tol: object) -> float:
    if (value := real_number(tol, "tol")) < 0:
        raise ValueError(f"tol must not be negative, but is {tol!r}")
    return value


def view_number(view: object, count: int, name: str = "view") -> int:
    return whole_number(view, name, 0, count - 1)
