"""The normalisers that compare each pixel with its surroundings. They run wholly in the core."""

from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array, grey_images, image_stack, listed, real_number
from crosspose.illumination._checks import odd_window, positive

WeberScale = tuple[float, int, float, float]  # sigma, window, alpha and weight


def stretch(images: ArrayLike, *, raw: bool = False) -> Array:
    """No normalisation: the darkest pixel becomes 0 and the brightest 255."""
    return _apply(_core.stretch_only(_core.Opening.levels), images, raw)


def ssr(images: ArrayLike, *, surround: float = 15, raw: bool = False) -> Array:
    """Single-scale retinex: log of the image over its blur by ``exp(-(r / surround)**2)``."""
    return _apply(_core.retinex(positive(surround, "surround")), images, raw)


def sqi(images: ArrayLike, *, window: int = 5, sigma: float = 1, raw: bool = False) -> Array:
    """Self-quotient image: the image over a Gaussian mean of each window's brighter side."""
    return _apply(_core.self_quotient(odd_window(window), positive(sigma, "sigma")), images, raw)


def wa(images: ArrayLike, *, gain: float = 1.5, raw: bool = False) -> Array:
    """Wavelet normalisation: equalises the Haar approximation and amplifies the details."""
    return _apply(_core.haar_equalizer(positive(gain, "gain")), images, raw)


def web(
    images: ArrayLike, *, sigma: float = 1, window: int = 3, alpha: float = 2, raw: bool = False
) -> Array:
    """Weberface: the arctangent of ``alpha`` times the relative contrast within a window."""
    return msw(images, scales=[(sigma, window, alpha, 1)], raw=raw)


def msw(
    images: ArrayLike,
    *,
    scales: Sequence[WeberScale] = ((1, 3, 2, 1), (0.75, 5, 0.2, 1), (0.5, 7, 0.02, 1)),
    raw: bool = False,
) -> Array:
    """Multi-scale Weberface: a sum of `web` over ``(sigma, window, alpha, weight)`` scales."""
    rows: list[list[Any]] = [listed(scale, "each of scales") for scale in listed(scales, "scales")]
    if not rows or any(len(row) != 4 for row in rows):
        raise ValueError("scales must be one or more of (sigma, window, alpha, weight)")
    checked = [
        (positive(s, "sigma"), odd_window(k), positive(a, "alpha"), real_number(w, "weight"))
        for s, k, a, w in rows
    ]
    return _apply(_core.weberfaces(checked), images, raw)


def dog(images: ArrayLike, *, inner: float = 1, outer: float = 2, raw: bool = False) -> Array:
    """Difference of Gaussians whose standard deviations are ``inner`` and ``outer``."""
    return _apply(_core.difference_of_gaussians(*_band(inner, outer)), images, raw)


def tt(
    images: ArrayLike,
    *,
    gamma: float = 0.2,
    inner: float = 1,
    outer: float = 2,
    alpha: float = 0.1,
    tau: float = 10,
    raw: bool = False,
) -> Array:
    """Tan and Triggs: gamma, `dog`, contrast equalised with power ``alpha``, limit ``tau``."""
    normalizer = _core.tan_triggs(
        positive(gamma, "gamma"),
        *_band(inner, outer),
        positive(alpha, "alpha"),
        positive(tau, "tau"),
    )
    return _apply(normalizer, images, raw)


def grf(images: ArrayLike, *, sigma: float = 0.75, raw: bool = False) -> Array:
    """Gradientfaces: the direction in which the image darkens."""
    return _apply(_core.gradientfaces(positive(sigma, "sigma")), images, raw)


def lssf(
    images: ArrayLike,
    *,
    first_surround: float = 5,
    second_surround: float = 2,
    window: int = 5,
    percent: float = 1,
    raw: bool = False,
) -> Array:
    """Large- and small-scale features: `ssr` splits the image, and again its large-scale part.

    The brightest ``percent`` of the small-scale part is averaged over a ``window``.
    """
    if positive(percent, "percent") > 100:
        raise ValueError(f"percent must be at most 100, not {percent}")
    normalizer = _core.large_and_small_scales(
        positive(first_surround, "first_surround"),
        positive(second_surround, "second_surround"),
        odd_window(window),
        percent,
    )
    return _apply(normalizer, images, raw)


def _band(inner: float, outer: float) -> tuple[float, float]:
    if positive(inner, "inner") >= positive(outer, "outer"):
        raise ValueError(f"inner must be less than outer, but they are {inner} and {outer}")
    return inner, outer


def _apply(normalizer: _core.Normalizer, images: ArrayLike, raw: bool) -> Array:
    array = grey_images(images)
    run = normalizer.responses if raw else normalizer.pictures
    return run(image_stack(array)).reshape(array.shape)
