"""The system of Hu et al.: a normalised frontal view, LBP or LPQ histograms, chi-squared."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from crosspose._arrays import Array, flag, one_of, real_number, whole_number
from crosspose._files import FilePath
from crosspose.descriptors import lbp_histograms, lpq_histograms
from crosspose.errors import FaceError
from crosspose.faces.head_crop import HeadCrop
from crosspose.features.extractor import People, digest_of, floats
from crosspose.matching import chi2_distances
from crosspose.morphable import (
    MorphableModel,
    build_albedo,
    fit,
    fit_image,
    normalize_pose_and_light,
)
from crosspose.morphable.views import matching_view

DESCRIPTORS: dict[str, Callable[..., Array]] = {"lpq": lpq_histograms, "lbp": lbp_histograms}
_WIDEST_YAW = 60  # of the photos that are learned from
_MODEL = "model/"
_MARGIN = 3  # pixels at a view's edge that no whole window is centred on
_CHUNK = 16  # templates that are weighted at once, and so stay in the processor's cache


@dataclass(frozen=True)
class Settings:
    """``grid`` blocks a side, the retinex's ``surround``, and the fit's ``shape_prior``.

    If ``weighted``, a block counts as far as the probe's photo shows it.
    """

    grid: int
    surround: float
    shape_prior: float
    weighted: bool

    def __post_init__(self) -> None:
        # Plain types, so that equal settings give equal keys.
        vars(self).update(
            grid=whole_number(self.grid, "grid", 1, 20),
            surround=real_number(self.surround, "surround", positive=True),
            shape_prior=real_number(self.shape_prior, "shape_prior", positive=True),
            weighted=flag(self.weighted, "weighted"),
        )


LEGACY = "legacy"  # of files that name no preset; its view keeps the backdrop
PRESETS = {
    "tuned": Settings(grid=10, surround=6.5, shape_prior=80, weighted=True),
    "paper": Settings(grid=7, surround=10, shape_prior=80, weighted=False),
    LEGACY: Settings(grid=7, surround=15, shape_prior=2, weighted=False),
}


class Histograms(NamedTuple):
    """The blocks' histograms in a row, and each block's mean visibility."""

    template: Array
    visibility: Array


class Ab3dmmExtractor:
    """Scores are 1 for equal histograms and 0 for disjoint ones.

    ``model`` is a `MorphableModel` or its file. The other keywords change the ``preset``'s
    `Settings`, or come from `state`. ``variant`` names the bundled threshold, if one fits.
    """

    def __init__(
        self,
        *,
        normalizer: str = "ssr",
        descriptor: str = "lpq",
        model: MorphableModel | FilePath | None = None,
        preset: str = "tuned",
        **rest: Any,
    ) -> None:
        usual = one_of(preset, "preset", PRESETS)
        changes = {name: rest.pop(name) for name in asdict(usual) if name in rest}
        if unknown := [name for name in rest if not name.startswith(_MODEL)]:
            raise TypeError(f"ab3dmm has no option {unknown[0]!r}")
        if rest:
            model = MorphableModel.from_arrays({n.removeprefix(_MODEL): a for n, a in rest.items()})
        self._model, self._settings = _loaded(model), replace(usual, **changes)
        self._model.normalized_albedo(normalizer)
        self._histograms = one_of(descriptor, "descriptor", DESCRIPTORS)
        self._normalizer, self._descriptor = normalizer.lower(), descriptor.lower()
        self._preset, self._grid = preset.lower(), (self._settings.grid,) * 2
        if self._preset == LEGACY and changes:
            raise ValueError(f"the preset {LEGACY} has no option {next(iter(changes))!r}")
        if self._normalizer != "ssr" and self._settings.surround != usual.surround:
            raise ValueError("surround is for the normalizer ssr alone")
        name = f"{self._preset}/{self._normalizer}/{self._descriptor}"
        self.variant = name if self._settings == usual else None
        blank = np.zeros((64, 64), np.uint8)
        self.template_type = floats(self._histograms(blank, grid=self._grid).size)

    @cached_property
    def key(self) -> str:
        return digest_of("ab3dmm", 1, self.state())

    def state(self) -> dict[str, Any]:
        """The legacy preset goes unnamed, so that it keeps the keys that galleries know it by."""
        state = {"normalizer": self._normalizer, "descriptor": self._descriptor}
        if self._preset != LEGACY:
            state |= {"preset": self._preset} | asdict(self._settings)
        if self._model is MorphableModel.bundled():
            return state
        used = {self._normalizer: self._model.normalized[self._normalizer]}
        arrays = replace(self._model, albedo=None, normalized=used).to_arrays()
        return state | {_MODEL + name: array for name, array in arrays.items()}

    def extract(self, heads: Sequence[HeadCrop]) -> list[Histograms]:
        return list(map(self._describe, heads))

    def compare(self, probe: Histograms, templates: Array) -> Array:
        blocks = len(probe.visibility)
        if not self._settings.weighted:
            return 1 - chi2_distances(probe.template, templates)[0] / (2 * blocks)
        # Scaling two histograms scales their chi-squared distance.
        weights = (probe.visibility / probe.visibility.sum()).repeat(len(probe.template) // blocks)
        own, distances = weights * probe.template, np.empty(len(templates), np.float32)
        for start in range(0, len(templates), _CHUNK):
            rows = slice(start, start + _CHUNK)
            distances[rows] = chi2_distances(own, weights * templates[rows])[0]
        return 1 - distances / 2

    def _describe(self, head: HeadCrop) -> Histograms:
        found = fit_image(
            head.pixels,
            head.landmarks,
            self._model,
            normalizer=self._normalizer,
            shape_prior=self._settings.shape_prior,
        )
        params = {"surround": self._settings.surround} if self._normalizer == "ssr" else {}
        legacy = self._preset == LEGACY
        view = normalize_pose_and_light(found) if legacy else matching_view(found, **params)
        coded = Image.fromarray(view.visibility[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN])
        visibility = np.array(coded.resize(self._grid, Image.Resampling.BOX)).ravel()
        if not legacy and not visibility.any():
            raise FaceError("the photo shows none of the fitted face")
        return Histograms(self._histograms(view.pixels, grid=self._grid).astype("<f4"), visibility)


def learn(
    people: People,
    *,
    normalizer: str = "ssr",
    model: MorphableModel | FilePath | None = None,
    **options: Any,
) -> dict[str, Any]:
    """The albedo. The shapes stay those of ``model``."""
    shapes = _loaded(model)
    views = ([(head.pixels, fit(head.landmarks, shapes)) for head in heads] for heads in people)
    learned = build_albedo(views, shapes, normalizers=[normalizer])
    return {"normalizer": normalizer, "model": learned} | options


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
