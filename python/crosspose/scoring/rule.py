"""A method's whole way from raw scores to those that its threshold judges."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from crosspose._arrays import Array, numeric, real_number
from crosspose.scoring.fusion import Fusion
from crosspose.scoring.normalization import COHORT, Normalization

SHORTLIST = COHORT + 1  # the people who have a say in a decision
_SURE_MARGIN = 2.5  # deviations above the threshold, which next to no stranger reaches
_TIE_MARGIN = 0.5  # deviations
_SETTLED_MARGIN, _SETTLED_LEAD = 1, 2  # deviations, from the threshold and over the runner-up


class Moments(NamedTuple):
    """Of strangers' raw scores."""

    mean: float
    deviation: float


class Ranking(NamedTuple):
    """A shortlist's positions in their new ``order``, and their ``scores`` in that order.

    ``crowding`` is what the other people have cost each score. ``tied`` says that the first two
    cannot be told apart.
    """

    order: Array
    scores: Array
    crowding: Array
    tied: Array


@dataclass(frozen=True)
class ScoringRule:
    """Without a ``normalization``, scores have no known scale and stay as they are."""

    threshold: float | None = None
    moments: Moments = Moments(0, 1)  # noqa: RUF009
    fusion: Fusion | None = None
    normalization: Normalization | None = None

    @property
    def sure_score(self) -> float:
        """Infinite if the scores have no known scale."""
        if self.normalization is None or self.threshold is None:
            return math.inf
        return self.threshold + _SURE_MARGIN

    def handicaps(self, photos: Array) -> Array:
        """What a stranger's best raw score gains from each person's number of photos."""
        growth = max(self.normalization.photo_growth, 0) if self.normalization else 0
        return (growth * self.moments.deviation * np.log(np.maximum(photos, 1))).astype(np.float32)

    def reranked(self, scores: Array) -> Array:
        """Which of a shortlist's ``(..., k)`` raw scores need an edge score."""
        if self.fusion is None:
            return np.zeros(scores.shape, bool)
        return self.fusion.wanted(self.standard(scores))

    def rank(self, scores: Array, edge_scores: Array, people: int) -> Ranking:
        """From the falling ``(..., k)`` raw scores of the best of a gallery's ``people``."""
        scores = self.standard(scores)
        order = np.broadcast_to(np.arange(scores.shape[-1]), scores.shape)
        if self.fusion:
            scores = self.fusion.fused(scores, edge_scores)
            # Asking for more candidates must not change the first ones.
            last = scores[..., :SHORTLIST].min(axis=-1, keepdims=True)
            scores[..., SHORTLIST:] = np.minimum(scores[..., SHORTLIST:], last)
            order = np.argsort(-scores, axis=-1, kind="stable")
            scores = np.take_along_axis(scores, order, -1)
        crowding = np.zeros(scores.shape[:-1])
        if self.normalization:
            allowance = self.normalization.allowance(scores, people)
            scores, crowding = scores - allowance[..., None], allowance - self.normalization.offset
        second = scores[..., 1:2].max(axis=-1, initial=-math.inf)
        close = (second >= self.sure_score - _SURE_MARGIN) & (
            second >= scores[..., 0] - _TIE_MARGIN
        )
        return Ranking(order, scores, crowding, close | (second == scores[..., 0]))

    def is_plainly_named(self, ranking: Ranking, threshold: float) -> bool:
        """Whether one probe's rough scores are so far over every bar that better ones would be."""
        if self.threshold is None:
            return False
        bars = (
            max(threshold, self.threshold) + _SETTLED_MARGIN,
            ranking.scores[1:2].max(initial=-math.inf) + _SETTLED_LEAD,
            self.sure_score - ranking.crowding,  # for a name that another face of the photo has too
        )
        return bool(ranking.scores[0] >= max(bars))

    def is_plainly_unknown(self, ranking: Ranking, threshold: float) -> bool:
        """The same, under the threshold. Near the rule's own, scores are never left rough."""
        return self.threshold is not None and bool(
            ranking.scores[0] < min(threshold, self.threshold) - _SETTLED_MARGIN
        )

    def pair_scores(self, scores: Array, edge_scores: Array) -> Array:
        """As if each were the only face enrolled."""
        return self.rank(scores[..., None], edge_scores[..., None], 1).scores[..., 0]

    def to_arrays(self) -> dict[str, Array]:
        return {
            name: np.array(part, float) for name, part in vars(self).items() if part is not None
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Any]) -> "ScoringRule":
        parts: dict[str, Any] = {}
        for name, kind in (
            ("moments", Moments),
            ("fusion", Fusion),
            ("normalization", Normalization),
        ):
            if name in arrays:
                values = numeric(arrays[name], name, (1,)).astype(float).tolist()
                parts[name] = part = kind(*values)
                for field, value in part._asdict().items():
                    if not (field in ("start", "floor") and value == -math.inf):
                        real_number(value, f"{name}'s {field}", positive=field == "deviation")
        if "moments" in parts and parts["moments"].deviation < 1e-30:
            raise ValueError("moments' deviation is too small to divide by")
        if "threshold" in arrays:
            parts["threshold"] = real_number(np.asarray(arrays["threshold"]).item(), "threshold")
        return cls(**parts)

    def standard(self, scores: Array) -> Array:
        return (scores.astype(float) - self.moments.mean) / self.moments.deviation
