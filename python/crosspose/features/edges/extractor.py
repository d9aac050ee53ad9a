"""Shifted patches of the UV texture's edge field, as a standard score.

docs/recognition.md explains each step.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspose._arrays import Array, finite
from crosspose._files import bundled_arrays
from crosspose.faces.head_crop import HeadCrop
from crosspose.features.edges import comparison, coverings
from crosspose.features.edges.field import PATTERNS_SHAPE, edge_field
from crosspose.features.edges.uv_texture import UvTexture, uv_texture
from crosspose.features.extractor import digest_of

_FULL_EVIDENCE = 80  # patches; a mean over fewer, as on a profile, scatters more
_HARMLESS = 1.5  # standard deviations, which can rank a person but name nobody
_COVERED_TRUST = 0.8  # one end of a face varies less between people than the whole
_MIRROR_HANDICAP = 1  # standard deviations, so that strangers gain next to nothing by a second try


class EdgeFeatures:
    """A face's edge field. Its template is made at first need, since a probe has none."""

    def __init__(self, texture: UvTexture, patterns: Array) -> None:
        self._field, self._visibility = edge_field(texture.grey), texture.visibility
        self._patterns = patterns
        self.coverings = coverings.log_odds(texture)

    @cached_property
    def template(self) -> Array:
        return comparison.template(self._field, self._visibility, self._patterns, self.coverings)

    def probe(self, covered: int = 0, mirrored: bool = False) -> comparison.Probe:
        seen = coverings.hidden(self._visibility, covered)
        return comparison.probe(self._field, seen, self._patterns, mirrored)


class EdgeExtractor:
    """``impostor_model`` predicts a stranger's patch score, and its spread, from the covariates."""

    template_type = comparison.TEMPLATE_TYPE

    def __init__(
        self, *, patterns: ArrayLike | None = None, impostor_model: ArrayLike | None = None
    ) -> None:
        given = {"patterns": patterns, "impostor_model": impostor_model}
        bundled = bundled_arrays("features.edges", "edges.npz")
        state: Any = {name: bundled[name] if v is None else v for name, v in given.items()}
        self._patterns = finite(state["patterns"], "patterns", PATTERNS_SHAPE, np.float32)
        self._impostor_model = finite(state["impostor_model"], "impostor_model", (2, 3))
        if self._impostor_model[1, 0] <= 0:
            raise ValueError("impostor_model must give a positive spread")

    @cached_property
    def key(self) -> str:
        return digest_of("edges", 2, {"patterns": self._patterns})

    def state(self) -> dict[str, Any]:
        return {"patterns": self._patterns, "impostor_model": self._impostor_model}

    def extract(self, heads: Sequence[HeadCrop]) -> list[EdgeFeatures]:
        return [EdgeFeatures(uv_texture(head), self._patterns) for head in heads]

    def compare(self, probe: EdgeFeatures, templates: Array) -> Array:
        """Where one thing covers both faces, a high score has to be earned on the rest of them."""
        scores = self._either_way(probe, 0, templates)
        covered = coverings.shared(probe.coverings, templates["coverings"])
        covered[scores <= _HARMLESS] = 0
        for parts in set(covered.tolist()) - {0}:
            rows = covered == parts
            rest = _COVERED_TRUST * self._either_way(probe, parts, templates[rows])
            scores[rows] = np.minimum(scores[rows], np.logaddexp(rest, _HARMLESS))
        return scores

    def _either_way(self, probe: EdgeFeatures, covered: int, templates: Array) -> Array:
        scores = self._scores(probe.probe(covered), templates)
        # Selfie cameras mirror. Faces are half symmetric, so a mirrored match already scores some.
        if len(hopeful := np.flatnonzero(scores > _MIRROR_HANDICAP)):
            mirrored = self._scores(probe.probe(covered, mirrored=True), templates[hopeful])
            scores[hopeful] = np.maximum(scores[hopeful], mirrored - _MIRROR_HANDICAP)
        return scores

    def _scores(self, probe: comparison.Probe, templates: Array) -> Array:
        """In standard deviations above what a stranger would score with the same covariates."""
        found = comparison.compare(probe, templates)
        mean, spread = self._impostor_model @ found.covariates.T
        evidence = math.sqrt(min(found.patches / _FULL_EVIDENCE, 1))
        return evidence * (found.scores - mean) / np.maximum(spread, self._impostor_model[1, 0])
