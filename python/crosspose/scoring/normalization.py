"""Normalises standard scores for the gallery's size and for the probe's cohort.

A stranger's best score rises with the number of people, and with whatever makes the photo resemble
all of them. Both are taken off, so that one threshold keeps one rate in every gallery.
"""

import math
from functools import lru_cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from crosspose._arrays import Array

COHORT = 16  # the people just below the best
DESIGN_RATE = 0.01  # of strangers named
_COHORT_PRIOR = 4  # people who score as expected, so that a small cohort has little say
_WIDEST_EXCESS = 2.5  # deviations; a twin or a second name says nothing of the photo


class Normalization(NamedTuple):
    """The weights of `terms`, and of the logarithm of a person's number of photos."""

    offset: float
    normal_growth: float
    log_growth: float
    cohort_weight: float
    photo_growth: float

    def allowance(self, scores: Array, people: int) -> Array:
        """What to take off each of a probe's falling ``(..., k)`` scores."""
        return terms(scores, people) @ self[:4]

    def size_allowance(self, people: int) -> float:
        return float(self.allowance(np.zeros(1), people))


def terms(scores: Array, people: int) -> Array:
    """1; a normal and an exponential tail's growth; the cohort's excess over normal scores."""
    cohort = scores[..., 1 : COHORT + 1]
    excess = (cohort - _expected_cohort(people)[: cohort.shape[-1]]).clip(
        -_WIDEST_EXCESS, _WIDEST_EXCESS
    )
    values = np.empty((*scores.shape[:-1], 4))
    values[..., :3] = 1, normal_growth(people, DESIGN_RATE), math.log(people)
    values[..., 3] = excess.sum(axis=-1) / (cohort.shape[-1] + _COHORT_PRIOR)
    return values


def normal_growth(count: int, rate: float) -> float:
    """How much higher than a single one's is the level that the best of ``count`` standard normal
    scores passes at this ``rate``.
    """
    each = -math.expm1(math.log1p(-rate) / count)
    return NormalDist().inv_cdf(rate) - NormalDist().inv_cdf(each)


def expected_score(rank: int, count: int) -> float:
    """Of the ``rank``-th best of ``count`` standard normal scores (Blom's approximation)."""
    return -NormalDist().inv_cdf((rank - 0.375) / (count + 0.25))


@lru_cache(maxsize=16)
def _expected_cohort(people: int) -> Array:
    return np.array(
        [expected_score(rank, people) for rank in range(2, min(COHORT + 1, people) + 1)]
    )
