"""Shares of trials, with 95% intervals from a bootstrap over people."""

import math
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from crosspose._arrays import Array, listed, real_number

_RESAMPLES = 2000
_Z = 1.959964
_THRESHOLDS = 300  # among which each resample chooses its own


class Rate(NamedTuple):
    """A share from 0 to 1, its interval, and the numbers of probes and people that it rests on."""

    value: float
    low: float
    high: float
    probes: int
    people: int


def rate(hits: Array, trials: Array, people: Array, independent: int | None = None) -> Rate | None:
    """From each photo's number of ``hits`` and of ``trials``. ``None`` if there are no trials.

    At most ``independent`` of the trials are so: by default one for each photo.
    """
    used = trials > 0
    if not used.any():
        return None
    owners = np.unique(people[used], return_inverse=True)[1]
    counts = np.column_stack([np.bincount(owners, each[used]) for each in (hits, trials)])
    drawn, total = _draws(len(counts)) @ counts, counts.sum(axis=0)
    value, photos = float(total[0] / total[1]), int(used.sum())
    interval = _interval(value, drawn[:, 0] / drawn[:, 1], independent or photos)
    return Rate(value, *interval, photos, len(counts))


def accept_rates(
    genuine: Array, impostor: Array, people: Array, false_rates: Sequence[float]
) -> dict[float, Rate]:
    """The share of genuine scores accepted at each share of impostor scores accepted.

    Each photo has a row of scores in both, with NaN for none. A rate that allows less than one
    false accept is left out. Every resample sets its own threshold.
    """
    ordered = np.sort(impostor[~np.isnan(impostor)])[::-1]
    allowed = {share: math.floor(share * len(ordered) + 1e-9) for share in false_rates}
    allowed = {share: count for share, count in allowed.items() if 0 < count < len(ordered)}
    photos = int((~np.isnan(genuine)).any(axis=1).sum())
    if not allowed or not photos:
        return {}
    near = (
        np.geomspace(1, min(4 * max(allowed.values()), len(ordered)), _THRESHOLDS).astype(int) - 1
    )
    thresholds = np.unique(ordered[[*near, *allowed.values()]])
    owners = np.unique(people, return_inverse=True)[1]
    true, false = (_counts_above(thresholds, scores, owners) for scores in (genuine, impostor))
    drawn_true, drawn_false = (_draws(len(true)) @ counts for counts in (true, false))
    usable = (drawn_true[:, 0] > 0) & (drawn_false[:, 0] > 0)
    drawn_true, drawn_false = (d[usable, 1:] / d[usable, :1] for d in (drawn_true, drawn_false))
    rates = {}
    for share, count in allowed.items():
        value = true[:, 1 + np.searchsorted(thresholds, ordered[count])].sum() / true[:, 0].sum()
        chosen = (drawn_false <= share).argmax(axis=1)
        interval = _interval(value, drawn_true[np.arange(len(chosen)), chosen], photos)
        rates[share] = Rate(float(value), *interval, photos, int((true[:, 0] > 0).sum()))
    return rates


def checked_shares(false_rates: Iterable[float]) -> list[float]:
    shares = [real_number(each, "false_rates") for each in listed(false_rates, "false_rates")]
    if not all(0 < share < 1 for share in shares):
        raise ValueError(f"false_rates must lie between 0 and 1, not {shares}")
    return shares


def _counts_above(thresholds: Array, scores: Array, owners: Array) -> Array:
    """For each person: their number of scores, then the number above each rising threshold."""
    rows, columns = np.nonzero(scores > thresholds[0])
    width, people = len(thresholds) + 1, owners.max() + 1
    cells = owners[rows] * width + np.searchsorted(thresholds, scores[rows, columns])
    counts = np.bincount(cells, minlength=people * width).reshape(people, width)
    counts = counts[:, ::-1].cumsum(axis=1)[:, ::-1].astype(float)
    counts[:, 0] = np.bincount(owners, (~np.isnan(scores)).sum(axis=1))
    return counts


@lru_cache(4)
def _draws(people: int) -> Array:
    """How often each resample takes each person."""
    random = np.random.default_rng(0)
    return random.multinomial(people, np.full(people, 1 / people), _RESAMPLES).astype(float)


def _interval(value: float, resampled: Array, trials: float) -> tuple[float, float]:
    """Never narrower than Wilson's interval: with no errors, a bootstrap would claim certainty."""
    weight = _Z**2 / trials
    middle = (value + weight / 2) / (1 + weight)
    half = math.sqrt(weight * value * (1 - value) + weight**2 / 4) / (1 + weight)
    low, high = np.percentile(resampled, [2.5, 97.5])
    low, high = min(low, middle - half, value), max(high, middle + half, value)
    return float(max(low, 0)), float(min(high, 1))
