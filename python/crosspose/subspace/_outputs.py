"""Scores as a pipeline's next step takes them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike
from sklearn.base import TransformerMixin

from crosspose._arrays import Array


class PairedScores(NamedTuple):
    """The scores of X and of y. As an array it is those of X, which a pipeline passes on."""

    x: Array
    y: Array

    @property
    def shape(self) -> tuple[int, ...]:
        return self.x.shape

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        return np.array(self.x, dtype) if copy else np.asarray(self.x, dtype)


def for_next_step(scores: PairedScores) -> Any:
    """A pair can pass for an array, but not for a data frame: that has to go alone."""
    return scores if isinstance(scores.x, np.ndarray) else scores.x


class Framer(TransformerMixin):
    """Has scikit-learn put scores in the container of `set_output`, with the index of ``X``."""

    def __init__(self, names: Array) -> None:
        self.names = names

    def get_feature_names_out(self) -> Array:
        return self.names

    def transform(self, X: Any, scores: Array) -> Any:
        return scores
