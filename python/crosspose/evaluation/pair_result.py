"""One method's scores on a list of pairs, and the rates that follow from them."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np

from crosspose._arrays import Array
from crosspose.datasets.pair_lists import Pair
from crosspose.evaluation.comparing import Scores
from crosspose.evaluation.protocols import Protocol
from crosspose.evaluation.rates import Rate, accept_rates, checked_shares, rate
from crosspose.recognizer import Recognizer


class PairResult:
    """``scores``, ``same`` and ``folds`` have an entry for each of the ``pairs``.

    A pair with a missed face scores minus infinity.
    """

    def __init__(
        self,
        protocol: Protocol,
        method: str,
        pairs: list[Pair],
        scored: Scores,
        places: tuple[list[int], list[int]],
        recognizers: list[Recognizer],
        *,
        decides: bool,
        errors: Mapping[Path, str],
        seconds: float,
    ) -> None:
        self.protocol, self.method, self.pairs = protocol, method, pairs
        self.recognizers, self.decides = recognizers, decides
        self.errors, self.seconds = errors, seconds
        self.scores = scored.rule.pair_scores(scored.raw[places], scored.edge[places])
        self.same = np.array([pair.same for pair in pairs])
        self.folds = np.array([pair.fold for pair in pairs])
        self._thresholds = scored.thresholds[places[0]]
        self._people = np.array([pair.first.person for pair in pairs])

    def __repr__(self) -> str:
        return f"PairResult({self.protocol.name!r}, {self.method!r}, {len(self.pairs)} pairs)"

    def accuracy(self, fold: str | None = None) -> Rate | None:
        """The mean over the folds, or one's own, each at the threshold that is best on the rest."""
        right, means = np.zeros(len(self.pairs), bool), []
        for name in np.unique(self.folds) if fold is None else [fold]:
            own = self.folds == name
            threshold = _most_accurate(self.scores[~own], self.same[~own])
            right[own] = (self.scores[own] > threshold) == self.same[own]
            means += [right[own].mean()] if own.any() else []
        found = rate(right, (self.folds == fold) | (fold is None), self._people)
        return found and found._replace(value=float(np.mean(means)))

    def missed(self) -> Rate | None:
        """Pairs in one of whose photos no face was found."""
        return rate(np.isinf(self.scores), np.ones(len(self.pairs), bool), self._people)

    def true_accepts(self, false_rates: Iterable[float] = (0.01,), /) -> dict[float, Rate]:
        """Points of the ROC curve."""
        genuine, impostor = (np.where(kind, self.scores, np.nan)[:, None] for kind in self._kinds())
        return accept_rates(genuine, impostor, self._people, checked_shares(false_rates))

    def verification(self) -> tuple[Rate | None, Rate | None]:
        """The true and the false accepts, at the method's own threshold."""
        if not self.decides:
            return None, None
        accepted = self.scores >= self._thresholds
        true, false = (rate(accepted, kind, self._people) for kind in self._kinds())
        return true, false

    def _kinds(self) -> tuple[Array, Array]:
        """Strangers who were never compared are left out: they would flatter a method."""
        return self.same, ~self.same & np.isfinite(self.scores)


def _most_accurate(scores: Array, same: Array) -> float:
    """Halfway between two neighbouring scores; the middle one of several such that are as good."""
    levels, places = np.unique(scores, return_inverse=True)
    gains = np.bincount(places, np.where(same, -1, 1)).cumsum()  # of rejecting up to each level
    best = np.flatnonzero(gains == gains.max())
    place = best[len(best) // 2]
    return float(levels[place : place + 2].mean())
