"""An edge field's template, and its raw comparison with a probe."""

from typing import NamedTuple

import numpy as np

from crosspose import _core
from crosspose._arrays import Array
from crosspose.features.edges.field import FIELD_SHAPE, PATTERNS_SHAPE, REGION, nuisance_projection
from crosspose.features.edges.uv_texture import SHAPE

_STRIDE = 10
_PATCHES = _core.PatchMatcher(*FIELD_SHAPE, _STRIDE, 2, 6, 3)  # the step, and the reach
_NONE, _ALL = np.zeros(SHAPE, np.float32), np.ones(SHAPE, np.float32)
TEMPLATE_TYPE = np.dtype(
    [
        ("patches", "i1", _PATCHES.packed_size),
        ("amounts", "<f4", PATTERNS_SHAPE[:2]),
        ("coverings", "<f4", 2),
    ]
)


class Probe(NamedTuple):
    """Its projected field, its patches' weights, and its weighted amounts of the patterns."""

    field: Array
    weights: Array
    amounts: Array


class Comparison(NamedTuple):
    """``covariates`` has a row per template: 1, and how much the two faces share of the mean face
    and of the other patterns. Strangers under one light or pose share much, and look alike.
    ``patches`` is how many the probe shows, in effect.
    """

    scores: Array
    covariates: Array
    patches: float


def template(field: Array, seen: Array, patterns: Array, coverings: Array) -> Array:
    # The far side of a turned face is taken from the near one.
    lacking = np.clip((seen[:, ::-1] - seen - 0.2) / 0.3, 0, 1)
    projected, amounts = nuisance_projection(field, patterns, lacking, _ALL)
    return np.array((_PATCHES.pack(projected), amounts, coverings), TEMPLATE_TYPE)


def probe(field: Array, visibility: Array, patterns: Array, mirrored: bool = False) -> Probe:
    seen = np.ascontiguousarray(visibility[:, ::-1]) if mirrored else visibility
    projected, amounts = nuisance_projection(
        field, patterns, _ALL if mirrored else _NONE, np.sqrt(seen)
    )
    cells = _block_means(seen, (_STRIDE, _STRIDE))
    weights = (cells[1:, 1:] + cells[1:, :-1] + cells[:-1, 1:] + cells[:-1, :-1]) ** 2
    rows, cols = REGION
    shares = _block_means(cells, (rows // _STRIDE, cols // _STRIDE)).reshape(-1, 1) ** 2
    return Probe(
        projected, weights, amounts * shares / (patterns.shape[2] * max(shares.sum(), 1e-9))
    )


def compare(probe: Probe, templates: Array) -> Comparison:
    field, weights, amounts = probe
    scores = _PATCHES.scores(field, templates["patches"], weights)
    shared = np.einsum("trk,rk->tk", templates["amounts"], amounts)
    covariates = np.column_stack([np.ones(len(shared)), shared[:, 0], shared[:, 1:].sum(axis=1)])
    return Comparison(scores, covariates, float(weights.sum() ** 2 / max((weights**2).sum(), 1e-9)))


def _block_means(values: Array, block: tuple[int, int]) -> Array:
    rows, cols = block
    bands = values.reshape(-1, rows, values.shape[1]).sum(1)
    return bands.reshape(len(bands), -1, cols).sum(2) / (rows * cols)
