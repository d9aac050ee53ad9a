"""Adds the edge field's evidence to the standard scores of a few candidates."""

from typing import NamedTuple

import numpy as np

from crosspose._arrays import Array


class Fusion(NamedTuple):
    """The first ``candidates`` that reach the ``floor`` gain ``weight`` times their edge score.

    Only its part above ``start`` counts, if that is positive. Skin texture matches within one
    sitting and not across years, so a high edge score tells much and a low one little.
    """

    weight: float
    start: float
    candidates: float
    floor: float

    def wanted(self, scores: Array) -> Array:
        """Which of some falling scores need an edge score."""
        return (scores >= self.floor) & (np.arange(scores.shape[-1]) < self.candidates)

    def fused(self, scores: Array, edge_scores: Array) -> Array:
        evidence = np.maximum(edge_scores, self.start) - max(self.start, 0)
        return scores + self.weight * np.where(self.wanted(scores), evidence, 0)
