"""The plain arrays that take samples into a latent space."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array
from crosspose.subspace._inputs import table


class Projection(NamedTuple):
    """Scores are ``(X - mean) @ weights + offset``."""

    mean: Array
    weights: Array
    offset: Array

    def apply(self, X: ArrayLike, name: str = "X") -> Array:
        """The scores of the rows of ``X``: float32 if ``X`` is, else float64."""
        rows = table(X, name)
        if rows.shape[1] != len(self.mean):
            raise ValueError(f"{name} has {rows.shape[1]} columns, but must have {len(self.mean)}")
        label = str(name).encode(errors="replace").decode()  # the core takes UTF-8
        scores = _core.latent_scores(rows, label, *self).T
        if rows.dtype == np.float64:
            return scores
        try:
            with np.errstate(over="raise"):
                return scores.astype(np.float32)
        except FloatingPointError:
            raise ValueError(f"{name} has scores too large for float32") from None


def standardized(mean: Array, scale: Array, weights: Array) -> Projection:
    """The projection by weights that apply to ``(X - mean) / scale``."""
    return Projection(mean, weights / scale[:, None], np.zeros(weights.shape[1]))


def reconstruction(mean: Array, scale: Array, loadings: Array) -> Projection:
    """From scores back to the samples' own units."""
    return Projection(np.zeros(loadings.shape[1]), loadings.T * scale, mean)
