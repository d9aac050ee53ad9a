"""Turns users' arguments into what the kernels take, or says what is wrong with them."""

import math
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]  # a NumPy array
T = TypeVar("T")
_LARGEST = 1e30  # leaves room for sums in float32, and for products of several in float64


def refuse_masked(values: object, name: str) -> None:
    """NumPy's conversions drop a mask, and so would use the values under it."""
    for part in values if isinstance(values, list | tuple) else (values,):
        # Only a subclass can have a mask, and numpy.ma is slow to import.
        if type(part) is not np.ndarray and isinstance(part, np.ndarray) and np.ma.is_masked(part):
            raise ValueError(f"{name} must not hold masked values: fill them or leave them out")


def numeric(values: ArrayLike, name: str, axes: tuple[int, ...]) -> Array:
    """``values`` as an array of real numbers with one of the given numbers of axes."""
    if type(values) is not np.ndarray:
        refuse_masked(values, name)
    try:
        array = np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers") from error
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must hold real numbers, not {array.dtype}")
    if array.ndim not in axes:
        wanted = " or ".join(map(str, axes))
        raise ValueError(f"{name} must have {wanted} axes, but its shape is {array.shape}")
    return array


def packed(array: Array, dtype: DTypeLike) -> Array:
    """Contiguous, aligned and in native byte order, copied only if need be."""
    array = np.ascontiguousarray(array, dtype)
    return array if array.flags.aligned else array.copy()


def float_type(*arrays: Array) -> type[np.floating[Any]]:
    """float32 if all the arrays are, else float64."""
    return np.float32 if all(array.dtype.type is np.float32 for array in arrays) else np.float64


def grey_images(images: ArrayLike) -> Array:
    """One grey image or a stack, and not a colour picture that would pass for one."""
    array = numeric(images, "images", (2, 3))
    colour = array.ndim == 3 and array.shape[2] in (3, 4) and min(array.shape[:2]) >= 16
    if colour or getattr(images, "mode", None) in ("P", "PA", "LA"):
        raise ValueError(
            f"images must be grey, not a picture of the shape {array.shape} with colours, a "
            "palette or transparency: use crosspose.images.grey_levels(load_image(picture))"
        )
    return array


def image_stack(array: Array) -> Array:
    """One grey image or several, as a packed ``(N, H, W)`` array of a type that kernels take."""
    dtype = np.uint8 if array.dtype == np.uint8 else float_type(array)
    return packed(array if array.ndim == 3 else array[None], dtype)


def finite(
    values: ArrayLike, name: str, shape: tuple[int | None, ...], dtype: DTypeLike = np.float64
) -> Array:
    """A packed, finite array of the given shape, in which ``None`` stands for any length."""
    array = numeric(values, name, (len(shape),))
    if any(want not in (None, got) for want, got in zip(shape, array.shape, strict=True)):
        wanted = ", ".join("n" if length is None else str(length) for length in shape)
        raise ValueError(f"{name} must have the shape ({wanted}), not {array.shape}")
    with np.errstate(over="ignore"):
        array = packed(array, dtype)
    if array.size and not -_LARGEST <= float(array.min()) <= float(array.max()) <= _LARGEST:
        raise ValueError(f"{name} must not hold NaN or infinity, nor sizes over {_LARGEST:g}")
    return array


def whole_number(value: object, name: str, low: int, high: int = 2**31 - 1) -> int:
    if type(value) is int and low <= value <= high:  # the general test takes a microsecond
        return value
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise ValueError(f"{name} must be a whole number from {low} to {high}, not {value!r}")
    return int(value)


def whole_pair(value: Any, name: str, low: int, high: int = 2**31 - 1) -> tuple[int, int]:
    if not (type(value) is tuple and len(value) == 2) and np.shape(value) != (2,):
        raise ValueError(f"{name} must be a pair of whole numbers, not {value!r}")
    return whole_number(value[0], name, low, high), whole_number(value[1], name, low, high)


def listed(values: Iterable[T], name: str) -> list[T]:
    try:
        items = iter(values)
    except TypeError:
        raise ValueError(f"{name} must be a sequence, not {values!r:.80}") from None
    return list(items)


def flag(value: object, name: str) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def real_number(value: object, name: str, *, positive: bool = False) -> float:
    if not isinstance(value, Real) or not math.isfinite(value) or (positive and value <= 0):
        kind = "positive" if positive else "finite"
        raise ValueError(f"{name} must be a {kind} number, not {value!r}")
    return float(value)


def one_of(value: str, name: str, choices: Mapping[str, T]) -> T:
    """The entry of ``choices`` that ``value`` names, in any letter case."""
    if not isinstance(value, str) or value.lower() not in choices:
        raise ValueError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
    return choices[value.lower()]


def indices(values: ArrayLike, name: str, width: int, count: int) -> Array:
    """Rows of ``width`` positions in something of length ``count``, as int32."""
    array = numeric(values, name, (2,))
    if array.dtype.kind not in "iu" or array.shape[1] != width:
        raise ValueError(f"{name} must be an (n, {width}) array of integers")
    if array.size and not 0 <= array.min() <= array.max() < count:
        raise ValueError(f"{name} must hold indices from 0 to {count - 1}")
    return packed(array, np.int32)
