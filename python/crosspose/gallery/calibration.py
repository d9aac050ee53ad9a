"""A threshold from a user's own photos, for a chosen rate of false accepts."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

_RISK = 0.05  # that the true rate is above the chosen one
_LEAST_PEOPLE = 10  # one person's photos are not independent trials


class Trial(NamedTuple):
    """A photo's best score with its person left out; and its person's, if enrolled (else None)."""

    person: str
    as_stranger: float
    as_enrolled: float | None
    taken_for: str = ""


@dataclass(frozen=True)
class Calibration:
    """``true_accepts`` is the share of enrolled people's photos that get their name, if any."""

    threshold: float
    photos: int
    people: int
    true_accepts: float | None


def calibrated(trials: Sequence[Trial], false_accepts: float) -> Calibration:
    count, people = len(trials), len({trial.person for trial in trials})
    needed = math.ceil(math.log(_RISK) / math.log1p(-false_accepts))
    if people < _LEAST_PEOPLE:
        raise ValueError(f"too few people: calibration needs {_LEAST_PEOPLE}, not {people}")
    if count < needed:
        raise ValueError(
            f"too few photos: a false-accept rate of {100 * false_accepts:g}% needs {needed}, "
            f"and these {count} support only {math.ceil(1000 * (1 - _RISK ** (1 / count))) / 10}%"
        )
    falling = sorted((trial.as_stranger for trial in trials), reverse=True)
    threshold = math.nextafter(falling[_errors_allowed(count, false_accepts)], math.inf)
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
        warnings.warn(problem, stacklevel=3)


def _errors_allowed(count: int, rate: float) -> int:
    """The most errors that are still unlikely few at this rate: a one-sided binomial test."""
    errors = np.arange(1, count + 1)
    steps = np.log((count - errors + 1) / errors * rate / (1 - rate))
    chances = np.exp(count * math.log1p(-rate) + np.concatenate([[0], steps.cumsum()]))
    return max(int((chances.cumsum() <= _RISK).sum()) - 1, 0)
