"""LBP and LPQ codes, and their block histograms, for an ``(H, W)`` image or an ``(N, H, W)`` stack.

Codes cover whole windows only, and are uint8 where they fit. Histograms are flat float32 rows in
which every block sums to 1, ready for `crosspose.matching.chi2_distances`. With ``weights``, which
have the images' shape, a window counts as much as the weight at its centre, and a block without
weight is all zero.

A list for ``radius``, ``points`` or ``window`` gives several scales. Their histograms follow one
another in a row. Their codes get an axis before the rows, and cover the largest window's centres.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import (
    Array,
    grey_images,
    image_stack,
    numeric,
    packed,
    real_number,
    whole_number,
    whole_pair,
)

_MAPPINGS = "none", "uniform", "rotation", "rotation_uniform"
_SCIKIT_IMAGE_METHODS = {
    "default": "none",
    "nri_uniform": "uniform",
    "ror": "rotation",
    "uniform": "rotation_uniform",
}
_MOST_POINTS = 24
_MOST_COUNTED_POINTS = 16  # where the bins double with each point


def lbp_codes(
    images: ArrayLike,
    radius: float | Sequence[float] = 2,
    uniform: bool = True,
    *,
    points: int | Sequence[int] = 8,
    mapping: str | None = None,
) -> Array:
    """Local binary patterns of up to 24 ``points`` on a circle.

    ``mapping`` is ``"none"``, ``"uniform"`` (the default: 59 codes for 8 points), ``"rotation"``
    (the least of a pattern's rotations) or ``"rotation_uniform"`` (``points + 2`` codes).
    ``uniform=False`` is short for ``mapping="none"``.
    """
    coders = _lbp_coders(radius, points, _mapping(radius, uniform, mapping), False)
    return _maps([coder.codes for coder in coders], images, _several(radius) or _several(points))


def lbp_variance(
    images: ArrayLike, radius: float | Sequence[float] = 2, *, points: int | Sequence[int] = 8
) -> Array:
    """The variance of the points that `lbp_codes` compares, as float64: the contrast it ignores."""
    measures = [partial(_variances, *circle) for circle in _circles(radius, points)]
    return _maps(measures, images, _several(radius) or _several(points))


def lpq_codes(
    images: ArrayLike, window: int | Sequence[int] = 7, decorrelate: bool = True
) -> Array:
    """Local phase quantisation in an odd ``window``: 256 codes."""
    coders = _lpq_coders(window, decorrelate)
    return _maps([coder.codes for coder in coders], images, _several(window))


def lbp_histograms(
    images: ArrayLike,
    radius: float | Sequence[float] = 2,
    uniform: bool = True,
    grid: tuple[int, int] = (7, 7),
    *,
    points: int | Sequence[int] = 8,
    mapping: str | None = None,
    weights: ArrayLike | None = None,
) -> Array:
    """Histograms of `lbp_codes` in a ``grid`` of (rows, columns) blocks.

    There is a bin for each code that can occur, in ascending order. The mappings ``"none"`` and
    ``"rotation"`` take up to 16 points.
    """
    coders = _lbp_coders(radius, points, _mapping(radius, uniform, mapping), True)
    return _histograms(coders, images, grid, weights)


def lpq_histograms(
    images: ArrayLike,
    window: int | Sequence[int] = 7,
    decorrelate: bool = True,
    grid: tuple[int, int] = (7, 7),
    *,
    weights: ArrayLike | None = None,
) -> Array:
    """Histograms of `lpq_codes` in a ``grid`` of (rows, columns) blocks."""
    return _histograms(_lpq_coders(window, decorrelate), images, grid, weights)


def _several(value: object) -> bool:
    return isinstance(value, (list, tuple, range)) or getattr(value, "ndim", 0) > 0


def _scales(value: Any, name: str) -> list[Any]:
    scales = list(value) if _several(value) else [value]
    if not scales:
        raise ValueError(f"{name} must not be empty")
    return scales


def _circles(radius: object, points: object) -> list[tuple[float, int]]:
    radii, counts = _scales(radius, "radius"), _scales(points, "points")
    if len(radii) != len(counts):
        if min(len(radii), len(counts)) > 1:
            raise ValueError(f"radius has {len(radii)} scales, but points has {len(counts)}")
        radii, counts = radii * len(counts), counts * len(radii)
    return list(map(_circle, radii, counts))


def _circle(radius: object, points: object) -> tuple[float, int]:
    return real_number(radius, "radius", positive=True), whole_number(
        points, "points", 1, _MOST_POINTS
    )


def _mapping(radius: object, uniform: object, mapping: str | None) -> str:
    """The mapping's name. Calls in scikit-image's manner are told how to put it here."""
    if not isinstance(uniform, (bool, np.bool_)):
        if isinstance(uniform, str):
            raise ValueError(f"uniform must be True or False, not {uniform!r}{_remedy(uniform)}")
        raise ValueError(
            f"uniform must be True or False, not {uniform!r}. For scikit-image's (image, P, R), "
            f"write (image, radius={uniform!r}, points={radius!r}, mapping='none')"
        )
    if mapping is None:
        return "uniform" if uniform else "none"
    if not isinstance(mapping, str) or mapping not in _MAPPINGS:
        choices = ", ".join(_MAPPINGS)
        raise ValueError(
            f"mapping must be one of {choices}, not {mapping!r}{_remedy(str(mapping))}"
        )
    if not uniform and mapping != "none":
        raise ValueError(f"uniform=False means mapping='none': leave it out for {mapping!r}")
    return mapping


def _remedy(method: str) -> str:
    if method == "var":
        return ": call lbp_variance"
    name = _SCIKIT_IMAGE_METHODS.get(method, method)
    return f": write mapping={name!r}" if name in _MAPPINGS else ""


def _lbp_coders(radius: object, points: object, mapping: str, counted: bool) -> list[_core.Coder]:
    if type(radius) is int and type(points) is int:  # the general way takes microseconds
        return [_lbp(radius, points, mapping, counted)]
    return [_lbp(*circle, mapping, counted) for circle in _circles(radius, points)]


# Making a coder costs about as much as coding an image.
@lru_cache(maxsize=32)
def _lbp(radius: float, points: int, mapping: str, counted: bool) -> _core.Coder:
    radius, points = _circle(radius, points)
    if counted and mapping in ("none", "rotation"):
        if points > _MOST_COUNTED_POINTS:
            raise ValueError(
                f"histograms with mapping={mapping!r} take at most {_MOST_COUNTED_POINTS} points, "
                f"not {points}: use 'uniform' or 'rotation_uniform'"
            )
        mapping = mapping.replace("rotation", "rotation_class")
    return _core.lbp(radius, _core.Mapping.__members__[mapping], points)


def _variances(radius: float, points: int, stack: Array) -> Array:
    return _core.local_variances(stack, radius, points)


@lru_cache(maxsize=32)
def _lpq(window: int, decorrelate: bool) -> _core.Coder:
    return _core.lpq(whole_number(window, "window", 3), decorrelate)


def _lpq_coders(window: object, decorrelate: object) -> list[_core.Coder]:
    if type(window) is int and type(decorrelate) is bool:  # the general way takes a microsecond
        return [_lpq(window, decorrelate)]
    if not isinstance(decorrelate, (int, np.bool_, np.integer)) or decorrelate not in (0, 1):
        raise ValueError(f"decorrelate must be True or False, not {decorrelate!r}")
    windows = _scales(window, "window")
    return [_lpq(whole_number(each, "window", 3), bool(decorrelate)) for each in windows]


def _maps(measures: Sequence[Callable[[Array], Array]], images: ArrayLike, several: bool) -> Array:
    array = grey_images(images)
    stack = image_stack(array)
    maps = [measure(stack) for measure in measures]
    result = np.stack(_shared_centres(maps), axis=1) if several else maps[0]
    return result if array.ndim == 3 else result[0]


def _shared_centres(maps: list[Array]) -> list[Array]:
    _, rows, cols = min(each.shape for each in maps)
    margins = [(each.shape[1] - rows) // 2 for each in maps]
    return [each[:, m : m + rows, m : m + cols] for each, m in zip(maps, margins, strict=True)]


def _histograms(
    coders: list[_core.Coder], images: ArrayLike, grid: tuple[int, int], weights: ArrayLike | None
) -> Array:
    # The general conversions would add a twentieth to the time for a face.
    if type(images) is np.ndarray and images.ndim == 2 and images.dtype.type is np.uint8:
        array, stack = images, np.ascontiguousarray(images)[None]
    else:
        array = grey_images(images)
        stack = image_stack(array)
    if weights is not None:
        weights = packed(numeric(weights, "weights", (2, 3)), np.float32)
        if weights.shape != array.shape:
            raise ValueError(f"weights must have the shape {array.shape}, not {weights.shape}")
    rows, cols = whole_pair(grid, "grid", 1, max(array.shape[-2:]))
    if len(coders) == 1:
        histograms = coders[0].histograms(stack, rows, cols, weights)
    else:
        histograms = np.hstack([coder.histograms(stack, rows, cols, weights) for coder in coders])
    return histograms if array.ndim == 3 else histograms[0]
