"""Judges the best match against its nearest rivals.

What makes a photo resemble everyone (its light, its pose, a larger gallery) lifts the rivals too.
With nobody else enrolled, a standard score stays as it is.
"""

from collections.abc import Iterable

import numpy as np

from crosspose._arrays import Array

_RIVALS = 16
# The mean of 0 and the variance of 1 that standard scores should have count as so many rivals.
_MEAN_PRIOR, _VARIANCE_PRIOR = 1, 6
# Rivals from another camera score lower, and scatter less, than a stranger from this one. So they
# get half a say, and may lower a score freely but raise it little.
_MOST_TRUST, _LEAST_VARIANCE = 0.5, 0.8
_FALSE_ACCEPTS = 0.005


def against_rivals(scores: Array) -> Array:
    """Standard scores, one per person, shifted and scaled by those just below the best."""
    others = np.sort(scores)[-_RIVALS - 1 : -1].astype(np.float64)
    mean = others.sum() / (len(others) + _MEAN_PRIOR)
    trust = min(len(others) / (len(others) + _VARIANCE_PRIOR), _MOST_TRUST)
    variance = 1 - trust + trust * ((others - mean) ** 2).sum() / max(len(others), 1)
    return (scores - max(mean, 0)) / np.sqrt(max(variance, _LEAST_VARIANCE))


def photo_allowance(photos: Array) -> Array:
    """How much a stranger's best standard score gains from a person's further photos."""
    return 0.2 * np.log(photos)


def cutoff(strangers: Iterable[Array], random: np.random.Generator) -> float:
    """The threshold that few strangers reach, given their standard scores with other people."""
    best = [
        against_rivals(random.permutation(scores)[: _RIVALS + 1]).max()
        for scores in strangers
        for _ in range(20)
    ]
    return round(float(np.quantile(best, 1 - _FALSE_ACCEPTS)), 2)
