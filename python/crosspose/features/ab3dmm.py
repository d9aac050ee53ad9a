"""The system of Hu et al.: a normalised frontal view, 7 x 7 LBP or LPQ regions, chi-squared."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from crosspose._arrays import Array, one_of
from crosspose._files import FilePath
from crosspose.descriptors import lbp_histograms, lpq_histograms
from crosspose.faces.head_crop import HeadCrop
from crosspose.features.extractor import People, Template, digest_of, floats
from crosspose.matching import chi2_distances
from crosspose.morphable import (
    MorphableModel,
    build_albedo,
    fit,
    fit_image,
    normalize_pose_and_light,
)

DESCRIPTORS = {"lpq": lpq_histograms, "lbp": lbp_histograms}
_GREATEST_DISTANCE = 2 * 7 * 7
_WIDEST_YAW = 60  # of the photos that are learned from
_MODEL = "model/"


class Ab3dmmExtractor:
    """Scores are 1 for equal histograms and 0 for disjoint ones.

    ``model`` is a `MorphableModel` or its file. The other keywords come from `state`.
    """

    def __init__(
        self,
        *,
        normalizer: str = "ssr",
        descriptor: str = "lpq",
        model: MorphableModel | FilePath | None = None,
        **arrays: Array,
    ) -> None:
        if unknown := [name for name in arrays if not name.startswith(_MODEL)]:
            raise TypeError(f"ab3dmm has no option {unknown[0]!r}")
        if arrays:
            model = MorphableModel.from_arrays(
                {n.removeprefix(_MODEL): a for n, a in arrays.items()}
            )
        self._model = _loaded(model)
        self._model.normalized_albedo(normalizer)
        self._histograms = one_of(descriptor, "descriptor", DESCRIPTORS)
        self._normalizer, self._descriptor = normalizer.lower(), descriptor.lower()
        self.variant = f"{self._normalizer}/{self._descriptor}"
        self.template_type = floats(self._histograms(np.zeros((64, 64), np.uint8)).size)

    @cached_property
    def key(self) -> str:
        return digest_of("ab3dmm", 1, self.state())

    def state(self) -> dict[str, Any]:
        state = {"normalizer": self._normalizer, "descriptor": self._descriptor}
        if self._model is MorphableModel.bundled():
            return state
        used = {self._normalizer: self._model.normalized[self._normalizer]}
        arrays = replace(self._model, albedo=None, normalized=used).to_arrays()
        return state | {_MODEL + name: array for name, array in arrays.items()}

    def extract(self, heads: Sequence[HeadCrop]) -> list[Template]:
        return [Template(self._describe(head).astype("<f4")) for head in heads]

    def compare(self, probe: Template, templates: Array) -> Array:
        return 1 - chi2_distances(probe.template, templates)[0] / _GREATEST_DISTANCE

    def _describe(self, head: HeadCrop) -> Array:
        found = fit_image(head.pixels, head.landmarks, self._model, normalizer=self._normalizer)
        return self._histograms(normalize_pose_and_light(found).pixels)


def learn(
    people: People,
    *,
    normalizer: str = "ssr",
    descriptor: str = "lpq",
    model: MorphableModel | FilePath | None = None,
) -> dict[str, Any]:
    """The albedo. The shapes stay those of ``model``."""
    shapes = _loaded(model)
    views = ([(head.pixels, fit(head.landmarks, shapes)) for head in heads] for heads in people)
    learned = build_albedo(views, shapes, normalizers=[normalizer])
    return {"normalizer": normalizer, "descriptor": descriptor, "model": learned}


def teachable(people: People) -> People:
    """The photos that it can learn from, each person's most frontal first."""

    def turn(head: HeadCrop) -> float:
        return abs(head.fit.camera.yaw)

    kept = [sorted((h for h in heads if turn(h) <= _WIDEST_YAW), key=turn) for heads in people]
    if sum(map(bool, kept)) < 2:
        raise ValueError(f"ab3dmm learns from two or more people seen within {_WIDEST_YAW} degrees")
    return [heads for heads in kept if heads]


def _loaded(model: MorphableModel | FilePath | None) -> MorphableModel:
    if model is None:
        return MorphableModel.bundled()
    return model if isinstance(model, MorphableModel) else MorphableModel.load(model)
