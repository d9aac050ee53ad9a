"""Distances between descriptors, nearest-neighbour search, and the shifted patch score.

Samples are rows, and one flat descriptor counts as one row. Distances are ``(probes, gallery)``
matrices: float32 if both inputs are, else float64.
"""

import numpy as np
from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import (
    Array,
    finite,
    float_type,
    listed,
    numeric,
    one_of,
    packed,
    whole_number,
    whole_pair,
)

_METRICS = _core.Metric.__members__
_SEARCH_BLOCK = 1024, 4096  # probes and gallery rows whose distances are held at once


def chi2_distances(probes: ArrayLike, gallery: ArrayLike) -> Array:
    """The sum of ``(a - b)² / (a + b)``. Empty bins add 0, and negative ones are refused."""
    return _distances(probes, gallery, "chi2")


def cosine_distances(probes: ArrayLike, gallery: ArrayLike) -> Array:
    """1 minus the cosine of the angle; 1 where a row is all zero."""
    return _distances(probes, gallery, "cosine")


def euclidean_distances(probes: ArrayLike, gallery: ArrayLike) -> Array:
    """The length of the difference, exactly 0 for equal rows."""
    return _distances(probes, gallery, "euclidean")


def nearest(
    probes: ArrayLike, gallery: ArrayLike, k: int = 1, metric: str = "chi2"
) -> tuple[Array, Array]:
    """The indices and distances of each probe's ``k`` nearest gallery rows, nearest first.

    ``metric`` is ``"chi2"``, ``"cosine"`` or ``"euclidean"``. Of equal distances the lower index
    comes first. Working memory does not grow with the gallery, which may be a ``numpy.memmap``.
    """
    probes, gallery = _rows(probes, "probes"), _rows(gallery, "gallery")
    k = min(whole_number(k, "k", 1), len(gallery))
    indices = np.zeros((len(probes), k), np.intp)
    distances = np.full((len(probes), k), np.inf, float_type(probes, gallery))
    height, width = _SEARCH_BLOCK
    span = width * (k // width + 1)  # each merge with the k best takes in at least as many
    for top in range(0, len(probes), height):
        rows = slice(top, top + height)
        for left in range(0, len(gallery), span):
            starts = range(left, min(left + span, len(gallery)), width)
            parts = [_distances(probes[rows], gallery[at : at + width], metric) for at in starts]
            block = np.hstack(parts) if len(parts) > 1 else parts[0]
            _core.keep_nearest(block, left, indices[rows], distances[rows])
    return indices, distances


class PatchMatcher:
    """The shifted patch score between fields of one ``(H, W, channels)`` shape.

    The probe is cut into patches of twice ``stride`` pixels, ``stride`` apart, of which every
    ``step``-th pixel is used. Each keeps its best cosine with the gallery face, shifted by up to
    ``reach`` = (x, y) pixels: by ``step`` across, by 1 down. The score is their weighted mean.
    Gallery faces are rounded to 7 bits of their largest value, so normalise their contrast first.
    """

    def __init__(
        self,
        shape: tuple[int, int, int],
        stride: int = 10,
        step: int = 2,
        reach: tuple[int, int] = (6, 2),
    ) -> None:
        rows, cols, channels = (
            whole_number(length, "shape", 1) for length in listed(shape, "shape")
        )
        self._arguments = shape, stride, step, reach
        self._matcher = _core.PatchMatcher(
            rows,
            cols,
            channels,
            whole_number(stride, "stride", 1),
            whole_number(step, "step", 1),
            *whole_pair(reach, "reach", 0),
        )
        self.shape = rows, cols, channels
        self.patches = rows // stride - 1, cols // stride - 1
        self.packed_size = self._matcher.packed_size

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), self._arguments

    def pack(self, field: ArrayLike) -> Array:
        """A gallery face as one row of `packed_size` bytes."""
        return self._matcher.pack(finite(field, "field", self.shape, np.float32))

    def scores(self, probe: ArrayLike, gallery: Array, weights: ArrayLike | None = None) -> Array:
        """The probe's score with each packed row. ``weights`` has the shape `patches`."""
        weights = np.ones(self.patches) if weights is None else weights
        return self._matcher.scores(
            finite(probe, "probe", self.shape, np.float32),
            _byte_rows(gallery),
            finite(weights, "weights", self.patches, np.float32),
        )


def _rows(values: ArrayLike, name: str) -> Array:
    rows = numeric(values, name, (1, 2))
    return rows if rows.ndim == 2 else rows[None]


def _byte_rows(gallery: Array) -> Array:
    rows = _rows(gallery, "gallery")
    if rows.dtype != np.int8:
        raise ValueError(f"gallery must hold int8 rows from pack, not {rows.dtype}")
    return rows


def _distances(probes: ArrayLike, gallery: ArrayLike, metric: str) -> Array:
    probes, gallery = _rows(probes, "probes"), _rows(gallery, "gallery")
    dtype = float_type(probes, gallery)
    chosen = one_of(metric, "metric", _METRICS)
    return _core.distances(packed(probes, dtype), packed(gallery, dtype), chosen)
