"""A threshold from a user's own photos, for a chosen rate of false accepts."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from crosspose.scoring.normalization import Normalization, expected_score
from crosspose.scoring.thresholds import RISK, threshold_for

# Real strangers' tail is heavier than a normal one: deviations for each factor of e in size.
_TAIL_MARGIN = 0.12
_LEAST_PEOPLE = 10  # one person's photos are not independent trials


class Trial(NamedTuple):
    """A photo's best score with its person left out; and its person's, if enrolled (else None).

    ``lead`` is how far the first is ahead of the next best person's, if there is one.
    """

    person: str
    as_stranger: float
    as_enrolled: float | None
    taken_for: str = ""
    lead: float | None = None


@dataclass(frozen=True)
class Calibration:
    """``true_accepts`` is the share of enrolled people's photos that get their name, if any."""

    threshold: float
    photos: int
    people: int
    true_accepts: float | None


class Growth(NamedTuple):
    """What carries a calibration at one ``rate`` from a gallery of this ``size`` to others.

    ``spread`` is the deviation of normal scores whose top would be spaced as the strangers' was.
    """

    size: int
    rate: float
    spread: float

    @classmethod
    def of(cls, trials: Sequence[Trial], size: int, rate: float) -> "Growth":
        leads = [trial.lead for trial in trials if trial.lead is not None]
        if not leads:  # with one person enrolled, a best score is any score
            return cls(size, rate, float(np.std([trial.as_stranger for trial in trials])))
        count = max(size - 1, 2)
        expected = expected_score(1, count) - expected_score(2, count)
        return cls(size, rate, float(np.mean(leads)) / expected)

    def rise(self, size: int, normalization: Normalization | None) -> float:
        """Of the threshold at another size, beyond what the scores already allow for."""

        def level(count: int) -> float:
            allowance = normalization.expected_allowance(count, self.spread) if normalization else 0
            return self.spread * _normal_growth(count, self.rate) - allowance

        margin = _TAIL_MARGIN * self.spread * math.log(max(size / self.size, 1))
        return max(level(size) - level(self.size), 0) + margin


def calibrated(trials: Sequence[Trial], false_accepts: float) -> Calibration:
    count, people = len(trials), len({trial.person for trial in trials})
    needed = math.ceil(math.log(RISK) / math.log1p(-false_accepts))
    if people < _LEAST_PEOPLE:
        raise ValueError(f"too few people: calibration needs {_LEAST_PEOPLE}, not {people}")
    if count < needed:
        raise ValueError(
            f"too few photos: a false-accept rate of {100 * false_accepts:g}% needs {needed}, "
            f"and these {count} support only {math.ceil(1000 * (1 - RISK ** (1 / count))) / 10}%"
        )
    threshold = threshold_for(
        [trial.as_stranger for trial in trials], false_accepts, confident=True
    )
    named = [trial.as_enrolled >= threshold for trial in trials if trial.as_enrolled is not None]
    return Calibration(threshold, count, people, sum(named) / len(named) if named else None)


def check_labels(trials: Sequence[Trial], threshold: float, sure: float) -> None:
    """A "stranger" who scores over ``sure`` is an enrolled person under another name."""
    worst = max(trials, key=lambda trial: trial.as_stranger)
    problem = (
        f"a photo of {worst.person!r} scores {worst.as_stranger:.1f} as {worst.taken_for!r}: "
        "give each person one name, the one that they are enrolled under"
    )
    if threshold > sure:
        raise ValueError(problem)
    if worst.as_stranger > sure:
        logging.getLogger("crosspose").warning("%s", problem)


def _normal_growth(count: int, rate: float) -> float:
    """How much higher than a single one's is the level that the best of ``count`` standard normal
    scores passes at this ``rate``.
    """
    each = -math.expm1(math.log1p(-rate) / count)
    return NormalDist().inv_cdf(rate) - NormalDist().inv_cdf(each)
