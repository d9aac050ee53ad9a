"""The normalisers that work on a Fourier, cosine or wavelet transform.

SciPy and PyWavelets load on first use, since the other normalisers do without them.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array, grey_images, image_stack, whole_number
from crosspose._batches import threaded_map
from crosspose.illumination._checks import positive

_CLIP = 0.2  # per cent, at either end
_BATCH_PIXELS = 160_000  # a batch stays in the cache, and its threads seldom wait for Python
_IMAGE = 1, 2  # the axes of one image in a stack


def hom(
    images: ArrayLike,
    *,
    boost: float = 8,
    cutoff: float = 0.12,
    order: float = 2,
    raw: bool = False,
) -> Array:
    """Homomorphic filter: a Butterworth high-pass on the log image.

    Frequencies well above ``cutoff`` cycles per pixel gain ``boost`` times as much as the lowest.
    """
    from scipy import fft

    if positive(boost, "boost") < 1:
        raise ValueError(f"boost must be at least 1, not {boost}")
    settings = boost, positive(cutoff, "cutoff"), positive(order, "order")

    def respond(unit: Array) -> Array:
        unit += 0.01
        spectrum = fft.rfft2(np.log(unit, out=unit))
        spectrum *= _butterworth(unit.shape[1:], *settings)
        filtered = fft.irfft2(spectrum, unit.shape[1:], overwrite_x=True)
        np.exp(filtered, out=filtered)
        if not raw:
            return filtered
        filtered -= filtered.min(_IMAGE, keepdims=True)
        span = filtered.max(_IMAGE, keepdims=True)
        return filtered / np.where(span > 1e-9, span, np.inf)

    return _apply(respond, images, _core.Opening.unit, raw)


def dct(images: ArrayLike, *, coefficients: int = 50, raw: bool = False) -> Array:
    """Removes the log image's lowest cosine ``coefficients``, in JPEG's zigzag order."""
    from scipy import fft

    count = whole_number(coefficients, "coefficients", 0)

    def respond(levels: Array) -> Array:
        rows, cols = _zigzag(levels.shape[1:], count + 1)
        mean = levels.mean(_IMAGE)
        # Only the columns that hold a removed coefficient need the second transform.
        across = fft.dct(levels, norm="ortho", overwrite_x=True)
        low = fft.dct(across[..., : cols.max() + 1], axis=1, norm="ortho")
        low[:, rows, cols] = 0
        low[:, 0, 0] = np.sqrt(levels[0].size) * np.log(mean + 10)
        across[..., : cols.max() + 1] = fft.idct(low, axis=1, norm="ortho")
        return fft.idct(across, norm="ortho", overwrite_x=True)

    return _apply(respond, images, _core.Opening.log_levels, raw, levels_first=True)


def wd(
    images: ArrayLike,
    *,
    wavelet: str = "coif1",
    depth: int = 2,
    noise_divisor: float = 0.1,
    raw: bool = False,
) -> Array:
    """Wavelet denoising: what soft thresholds take away from the log image's detail bands.

    A band's noise is its mean deviation over ``noise_divisor``. ``wavelet`` is PyWavelets' name.
    """
    import pywt

    if wavelet == "":
        raise ValueError("wavelet must be one of PyWavelets' names, such as 'coif1'")
    filters = pywt.Wavelet(str(wavelet))
    divisor = positive(noise_divisor, "noise_divisor")

    def noise(image: Array, left: int) -> Array:
        coarse, details = pywt.dwt2(image, filters, "symmetric")
        bands = noise(coarse, left - 1) if left > 1 else None, _shrinkage(details, divisor)
        return pywt.idwt2(bands, filters, "symmetric")[:, : image.shape[1], : image.shape[2]]

    whole_number(depth, "depth", 1, 16)
    return _apply(lambda image: noise(image, depth), images, _core.Opening.log_levels, raw)


def _shrinkage(details: tuple[Array, ...], divisor: float) -> tuple[Array, ...]:
    """What a soft threshold removes from each band: the band, limited to that threshold."""
    bands = np.array(details)
    count = bands[0, 0].size
    deviations = np.abs(bands - bands.mean((2, 3), keepdims=True)).reshape(3, -1, count)
    noise = deviations.mean(axis=2) / divisor
    variance = np.einsum("...k,...k", deviations, deviations) / max(count - 1, 1)
    limit = np.full_like(noise, np.inf)
    signal = np.sqrt(np.maximum(variance**2 - noise**2, 0))
    limit = np.divide(noise**2, signal, out=limit, where=signal > 0)[..., None, None]
    return tuple(np.maximum(np.minimum(bands, limit, out=bands), -limit, out=bands))


@lru_cache(maxsize=4)
def _butterworth(shape: tuple[int, int], boost: float, cutoff: float, order: float) -> Array:
    # As in the INface toolbox, an odd side's highest frequency counts as 1/2.
    down, across = (
        np.minimum(np.arange(side), side - np.arange(side)) / max(side - side % 2, 1)
        for side in shape
    )
    squares = (down[:, None] ** 2 + across[: shape[1] // 2 + 1] ** 2) / cutoff**2
    with np.errstate(over="ignore"):
        return 1 - (1 - 1 / boost) / (1 + squares**order)


@lru_cache(maxsize=4)
def _zigzag(shape: tuple[int, int], count: int) -> tuple[Array, Array]:
    rows, cols = np.indices([min(side, count) for side in shape]).reshape(2, -1)
    diagonal = rows + cols
    first = np.lexsort((np.where(diagonal % 2, rows, cols), diagonal))[:count]
    return rows[first], cols[first]


def _apply(
    respond: Callable[[Array], Array],
    images: ArrayLike,
    opening: _core.Opening,
    raw: bool,
    levels_first: bool = False,
) -> Array:
    array = grey_images(images)
    stack = image_stack(array)
    results = np.empty(stack.shape, np.float64 if raw else np.uint8)
    step = max(_BATCH_PIXELS // max(stack[:1].size, 1), 1)

    def normalize_batch(first: int) -> None:
        batch = slice(first, first + step)
        response = respond(_core.stretch_only(opening).responses(stack[batch]))
        results[batch] = response if raw else _core.close_responses(response, _CLIP, levels_first)

    list(threaded_map(normalize_batch, range(0, len(stack), step)))
    return results.reshape(array.shape)
