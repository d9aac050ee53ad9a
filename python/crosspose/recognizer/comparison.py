"""The default method's template, and its raw comparison with a probe."""

from typing import NamedTuple

import numpy as np

from crosspose import _core
from crosspose._arrays import Array
from crosspose.recognizer import edges
from crosspose.recognizer.surface import SHAPE, Skin

_STRIDE = 10
_PATCHES = _core.PatchMatcher(*edges.FIELD_SHAPE, _STRIDE, 2, 6, 3)  # the step, and the reach
_SIGNS = _core.SignMatcher(_PATCHES)
_FEW_SHIFTS = [(0, 0), (4, 1), (-4, -1), (2, -3), (-2, 3)]  # a pinwheel misses less than a cross
_MANY_SHIFTS = [(x, y) for x in range(-6, 7, 2) for y in (-3, -1, 0, 1, 3)]
_SLIGHT = 0.25  # of the heaviest patch's weight
_NONE, _ALL = np.zeros(SHAPE, np.float32), np.ones(SHAPE, np.float32)


class Probe(NamedTuple):
    """Its personal field, the weights of its patches, and its weighted amounts of the patterns."""

    field: Array
    weights: Array
    amounts: Array


class Comparison(NamedTuple):
    """``conditions`` has a row per template: 1, and how much the two faces share of the mean face
    and of the other common patterns. Strangers under one light or pose share much, and look alike.
    ``patches`` is how many the probe shows, in effect.
    """

    scores: Array
    conditions: Array
    patches: float


def template(skin: Skin, patterns: Array) -> Array:
    """The packed patches, then the amounts of the common patterns."""
    field, seen = edges.edge_field(skin.grey), skin.visibility
    # The far side of a turned face is taken from the near one.
    lacking = np.clip((seen[:, ::-1] - seen - 0.2) / 0.3, 0, 1)
    personal, amounts = edges.personal_part(field, patterns, lacking, _ALL)
    return np.concatenate([_PATCHES.pack(personal), amounts.astype("<f4").ravel().view(np.int8)])


def code(template: Array) -> Array:
    return _SIGNS.code(template[: _PATCHES.packed_size])


def probe(field: Array, visibility: Array, patterns: Array, mirrored: bool = False) -> Probe:
    seen = np.ascontiguousarray(visibility[:, ::-1]) if mirrored else visibility
    personal, amounts = edges.personal_part(
        field, patterns, _ALL if mirrored else _NONE, np.sqrt(seen)
    )
    cells = _block_means(seen, (_STRIDE, _STRIDE))
    weights = (cells[1:, 1:] + cells[1:, :-1] + cells[:-1, 1:] + cells[:-1, :-1]) ** 2
    rows, cols = edges.REGION
    shares = _block_means(cells, (rows // _STRIDE, cols // _STRIDE)).reshape(-1, 1) ** 2
    return Probe(
        personal, weights, amounts * shares / (patterns.shape[2] * max(shares.sum(), 1e-9))
    )


def compare(probe: Probe, templates: Array) -> Comparison:
    field, weights, amounts = probe
    scores = _PATCHES.scores(field, templates[:, : _PATCHES.packed_size], weights)
    known = np.ascontiguousarray(templates[:, _PATCHES.packed_size :]).view("<f4")
    shared = np.einsum("trk,rk->tk", known.reshape(-1, *amounts.shape), amounts)
    conditions = np.column_stack([np.ones(len(shared)), shared[:, 0], shared[:, 1:].sum(axis=1)])
    return Comparison(scores, conditions, float(weights.sum() ** 2 / max((weights**2).sum(), 1e-9)))


def glance(probe: Probe, codes: Array, rows: Array) -> Array:
    """A very rough score with these rows of ``codes``."""
    weights = np.where(probe.weights < _SLIGHT * probe.weights.max(), 0, probe.weights)
    return _SIGNS.scores(probe.field, weights, _FEW_SHIFTS, codes, rows)


def look(probe: Probe, codes: Array, rows: Array) -> Array:
    """As near to the patch score as codes allow."""
    return _SIGNS.scores(probe.field, probe.weights, _MANY_SHIFTS, codes, rows)


def _block_means(values: Array, block: tuple[int, int]) -> Array:
    rows, cols = block
    bands = values.reshape(-1, rows, values.shape[1]).sum(1)
    return bands.reshape(len(bands), -1, cols).sum(2) / (rows * cols)
