"""The default method: shifted patches of the unrolled face's own edges, as a standard score.

docs/recognition.md explains each step.
"""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, finite, real_number
from crosspose._files import bundled_arrays
from crosspose.recognizer import comparison, edges
from crosspose.recognizer.head_crop import HeadCrop
from crosspose.recognizer.surface import unroll

_FULL_EVIDENCE = 80  # patches; a mean over fewer, as on a profile, scatters more
_MIRROR_HANDICAP = 1  # standard deviations, so that strangers gain next to nothing by a second try
_NARROWING = 16  # one code in so many gets a closer look


class DefaultMatcher:
    """``stranger`` predicts a stranger's mean patch score, and its spread, from the conditions."""

    revision = 1
    standard_scores = True

    def __init__(
        self,
        *,
        patterns: ArrayLike | None = None,
        stranger: ArrayLike | None = None,
        cutoff: float | None = None,
    ) -> None:
        given = {"patterns": patterns, "stranger": stranger, "cutoff": cutoff}
        bundled = bundled_arrays("recognizer", "default.npz")
        state: Any = {name: bundled[name] if v is None else v for name, v in given.items()}
        self._patterns = finite(state["patterns"], "patterns", edges.PATTERNS_SHAPE, np.float32)
        self._stranger = finite(state["stranger"], "stranger", (2, 3))
        self.threshold = real_number(np.asarray(state["cutoff"]).item(), "cutoff")
        if self._stranger[1, 0] <= 0:
            raise ValueError("stranger must give a positive spread")

    @classmethod
    def learn(cls, people: Sequence[Sequence[HeadCrop]]) -> "DefaultMatcher":
        from crosspose.recognizer.default_learning import learn

        return cls(**learn(people))

    def state(self) -> dict[str, Any]:
        return {"patterns": self._patterns, "stranger": self._stranger, "cutoff": self.threshold}

    def template(self, head: HeadCrop) -> Array:
        return comparison.template(unroll(head), self._patterns)

    def code(self, template: Array) -> Array:
        return comparison.code(template)

    def scores(self, head: HeadCrop, templates: Array) -> Array:
        probes = self._probes(head)
        scores = standardized(comparison.compare(next(probes), templates), self._stranger)
        # Selfie cameras mirror. Faces are half symmetric, so a mirrored match already scores some.
        if len(hopeful := np.flatnonzero(scores > _MIRROR_HANDICAP)):
            found = comparison.compare(next(probes), templates[hopeful])
            mirrored = standardized(found, self._stranger) - _MIRROR_HANDICAP
            scores[hopeful] = np.maximum(scores[hopeful], mirrored)
        return scores

    def shortlist(self, head: HeadCrop, codes: Array, least: int) -> Array:
        """A glance at every code, a closer look at the likelier ones, and their mirror images."""
        direct, mirrored = self._probes(head)
        rows = np.arange(len(codes))
        rows = rows[
            _best(comparison.glance(direct, codes, rows), max(len(rows) // _NARROWING, least))
        ]
        scores = comparison.look(direct, codes, rows)
        hopeful = _best(scores, len(rows) // 3 + 1)
        other_way = comparison.look(mirrored, codes, rows[hopeful]) - scores.std()
        scores[hopeful] = np.maximum(scores[hopeful], other_way)
        return rows[np.argsort(-scores, kind="stable")]

    def _probes(self, head: HeadCrop) -> Iterator[comparison.Probe]:
        """The face, and then its mirror image."""
        skin = unroll(head)
        field = edges.edge_field(skin.grey)
        for mirrored in False, True:
            yield comparison.probe(field, skin.visibility, self._patterns, mirrored)


def _best(scores: Array, count: int) -> Array:
    """The positions of the highest scores, in the order in which they stand."""
    count = min(count, len(scores))
    return np.sort(np.argpartition(scores, -count)[-count:])


def standardized(found: comparison.Comparison, stranger: Array) -> Array:
    """In standard deviations above what a stranger would score in the same conditions."""
    mean, spread = stranger @ found.conditions.T
    evidence = math.sqrt(min(found.patches / _FULL_EVIDENCE, 1))
    return evidence * (found.scores - mean) / np.maximum(spread, stranger[1, 0])
