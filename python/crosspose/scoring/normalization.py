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
LARGEST_MEASURED = 1500  # people
_COHORT_PRIOR = 4  # people who score as expected, so that a small cohort has little say
_SMALL_GALLERY = 20  # people
_WIDEST_EXCESS = 2.5  # deviations; a twin or a second name says nothing of the photo


class Normalization(NamedTuple):
    """The weights of `terms`, and of the logarithm of a person's number of photos."""

    offset: float
    growth: float
    caution: float
    cohort_weight: float
    tail_growth: float
    photo_growth: float

    def allowance(self, scores: Array, people: int) -> Array:
        """What to take off each of a probe's falling ``(..., k)`` scores."""
        return terms(scores, people) @ self[:-1]

    def expected_allowance(self, people: int, spread: float) -> float:
        """For a probe whose scores are normal, with this deviation."""
        return float(self.allowance(np.append(0, spread * _expected_cohort(people)), people))


def terms(scores: Array, people: int) -> Array:
    """1; the logarithm of the size, up to `LARGEST_MEASURED`; the doubt that a small gallery leaves
    about how alike its people are; the cohort's excess over normal scores; and the rest of the
    logarithm, by which the best of more strangers rises if their scores' tail is exponential.
    """
    cohort = scores[..., 1 : COHORT + 1]
    excess = (cohort - _expected_cohort(people)[: cohort.shape[-1]]).clip(
        -_WIDEST_EXCESS, _WIDEST_EXCESS
    )
    doubt = _SMALL_GALLERY / (_SMALL_GALLERY + people)
    values = np.empty((*scores.shape[:-1], 5))
    measured = math.log(min(people, LARGEST_MEASURED))
    values[...] = 1, measured, doubt, 0, math.log(people) - measured
    values[..., 3] = excess.sum(axis=-1) / (cohort.shape[-1] + _COHORT_PRIOR)
    return values


def expected_score(rank: int, count: int) -> float:
    """Of the ``rank``-th best of ``count`` standard normal scores (Blom's approximation)."""
    return -NormalDist().inv_cdf((rank - 0.375) / (count + 0.25))


@lru_cache(maxsize=16)
def _expected_cohort(people: int) -> Array:
    return np.array(
        [expected_score(rank, people) for rank in range(2, min(COHORT + 1, people) + 1)]
    )
