"""Separable filters."""

from numpy.typing import ArrayLike

from crosspose import _core
from crosspose._arrays import Array, finite, float_type, numeric, one_of, packed, real_number

MAX_SIGMA = 10_000
_BORDERS = _core.Border.__members__


def separable_filter(
    images: ArrayLike, down: ArrayLike, across: ArrayLike, *, border: str = "nearest"
) -> Array:
    """Correlate with the outer product of two kernels, centred on index ``len(kernel) // 2``.

    ``border`` is ``"nearest"`` (a a | a b) or ``"reflect"`` (b a | a b).
    """
    array = numeric(images, "images", (2, 3))
    down = finite(down, "down", (None,), float_type(array))
    across = finite(across, "across", (None,), float_type(array))
    return _filter(array, down.tolist(), across.tolist(), border)


def gaussian_blur(images: ArrayLike, sigma: float, *, border: str = "nearest") -> Array:
    """Blur with a Gaussian that is cut off at ``ceil(3 * sigma)`` pixels and sums to 1."""
    if real_number(sigma, "sigma", positive=True) > MAX_SIGMA:
        raise ValueError(f"sigma must be at most {MAX_SIGMA}")
    kernel = _core.gaussian_kernel(sigma)
    return _filter(images, kernel, kernel, border)


def _filter(images: ArrayLike, down: list[float], across: list[float], border: str) -> Array:
    array = numeric(images, "images", (2, 3))
    stack = packed(array if array.ndim == 3 else array[None], float_type(array))
    chosen = one_of(border, "border", _BORDERS)
    return _core.separable_filter(stack, down, across, chosen).reshape(array.shape)
