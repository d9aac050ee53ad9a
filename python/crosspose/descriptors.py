"""LBP and LPQ codes, and their block histograms, for an ``(H, W)`` image or an ``(N, H, W)`` stack.

Codes are uint8 and cover whole windows only. Histograms are flat float32 rows in which every block
sums to 1, ready for `crosspose.matching.chi2_distances`. With ``weights``, which have the images'
shape, a window counts as much as the weight at its centre, and a block without weight is all zero.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import (
    Array,
    grey_images,
    image_stack,
    numeric,
    packed,
    whole_number,
    whole_pair,
)


def lbp_codes(images: ArrayLike, radius: int = 2, uniform: bool = True) -> Array:
    """Local binary patterns of 8 neighbours: 256 codes, or 59 if ``uniform``."""
    return _codes(_lbp(radius, uniform), images)


def lpq_codes(images: ArrayLike, window: int = 7, decorrelate: bool = True) -> Array:
    """Local phase quantisation in an odd ``window``: 256 codes."""
    return _codes(_lpq(window, decorrelate), images)


def lbp_histograms(
    images: ArrayLike,
    radius: int = 2,
    uniform: bool = True,
    grid: tuple[int, int] = (7, 7),
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """Histograms of `lbp_codes` in a ``grid`` of (rows, columns) blocks."""
    return _histograms(_lbp(radius, uniform), images, grid, weights)


def lpq_histograms(
    images: ArrayLike,
    window: int = 7,
    decorrelate: bool = True,
    grid: tuple[int, int] = (7, 7),
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """Histograms of `lpq_codes` in a ``grid`` of (rows, columns) blocks."""
    return _histograms(_lpq(window, decorrelate), images, grid, weights)


# Making a coder costs about as much as coding an image.
_cached_lbp, _cached_lpq = lru_cache(maxsize=32)(_core.lbp), lru_cache(maxsize=32)(_core.lpq)


def _lbp(radius: int, uniform: bool) -> _core.Coder:
    return _cached_lbp(whole_number(radius, "radius", 1), bool(uniform))


def _lpq(window: int, decorrelate: bool) -> _core.Coder:
    return _cached_lpq(whole_number(window, "window", 3), bool(decorrelate))


def _codes(coder: _core.Coder, images: ArrayLike) -> Array:
    array = grey_images(images)
    codes = coder.codes(image_stack(array))
    return codes if array.ndim == 3 else codes[0]


def _histograms(
    coder: _core.Coder, images: ArrayLike, grid: tuple[int, int], weights: ArrayLike | None
) -> Array:
    array = grey_images(images)
    if weights is not None:
        weights = packed(numeric(weights, "weights", (2, 3)), np.float32)
        if weights.shape != array.shape:
            raise ValueError(f"weights must have the shape {array.shape}, not {weights.shape}")
    rows, cols = whole_pair(grid, "grid", 1, max(array.shape[-2:]))
    histograms = coder.histograms(image_stack(array), rows, cols, weights)
    return histograms if array.ndim == 3 else histograms[0]
