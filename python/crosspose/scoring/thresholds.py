"""The one place where a threshold is learned from strangers' scores."""

import math

import numpy as np
from numpy.typing import ArrayLike

RISK = 0.05  # that the true rate is above the chosen one


def threshold_for(strangers: ArrayLike, rate: float, *, confident: bool = False) -> float:
    """The lowest that at most this ``rate`` of the scores reach.

    A ``confident`` one keeps the rate among new strangers too, but for the `RISK`.
    """
    falling = np.sort(np.ravel(strangers))[::-1]
    errors = _errors_allowed(len(falling), rate) if confident else int(rate * len(falling))
    return math.nextafter(float(falling[errors]), math.inf)


def _errors_allowed(count: int, rate: float) -> int:
    """The most errors that are still unlikely few at this rate: a one-sided binomial test."""
    errors = np.arange(1, count + 1)
    steps = np.log((count - errors + 1) / errors * rate / (1 - rate))
    chances = np.exp(count * math.log1p(-rate) + np.concatenate([[0], steps.cumsum()]))
    return max(int((chances.cumsum() <= RISK).sum()) - 1, 0)
