"""Turns any depth, range and channels of pixels into 8-bit RGB."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from crosspose._arrays import Array, numeric, packed
from crosspose.errors import ImageError
from crosspose.imaging.decoding import check_size

_STRIP_PIXELS = 1 << 18
_SAMPLED_SIDE = 512
_STRAY_SHARE = 0.01
# A float's white, and how many values may be far above it for each that is below. The first is
# generous, as such a picture would be black on the next scale.
_FLOAT_WHITES = (1, 0.25), (255, _STRAY_SHARE)


def from_pillow(image: Image.Image, white_is_zero: bool) -> Array:
    if image.mode in ("I", "F") or image.mode.startswith("I;16"):
        pixels = from_array(np.asarray(image))
        # Pillow inverts only up to 8 bits.
        return np.invert(pixels, out=pixels) if white_is_zero else pixels
    width, height = image.size
    _check_shape((height, width))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    uniform = image.mode in ("RGBA", "LA") and len(set(image.getchannel("A").getextrema())) == 1

    def strip(top: int, bottom: int) -> Array:
        part = image if bottom - top == height else image.crop((0, top, width, bottom))
        array = np.asarray(part if part.mode == mode else part.convert(mode))
        return array[..., :3] if uniform else array

    return _in_strips(strip, height, width)


def from_array(values: Array) -> Array:
    array = numeric(values, "image", (2, 3))
    check_size(*array.shape[1::-1])
    _check_shape(array.shape)
    array = np.atleast_3d(array)
    if array.shape[2] in (2, 4) and array[..., -1].min() == array[..., -1].max():
        array = array[..., :-1]  # the same everywhere: padding, not opacity
    if array.dtype == np.uint8 and array.shape[2] == 3:
        return packed(array, np.uint8)
    white = None if array.dtype == np.uint8 else _white_level(array)

    def strip(top: int, bottom: int) -> Array:
        part = array[top:bottom]
        if white is None:
            return part
        with np.errstate(over="ignore"):  # a stray value, which is clipped
            return np.rint(np.clip(part * np.float32(255 / white), 0, 255))

    return _in_strips(strip, *array.shape[:2])


def _check_shape(shape: tuple[int, ...]) -> None:
    if shape[2:] not in ((), (1,), (2,), (3,), (4,)) or min(shape[:2]) < 2:
        raise ImageError(
            f"image must be (rows, columns) or (rows, columns, channels) with at least 2 x 2 "
            f"pixels and at most 4 channels, not {shape}"
        )


def _in_strips(strip: Callable[[int, int], Array], height: int, width: int) -> Array:
    """Strips stay in the processor's cache, where whole copies would triple the memory."""
    if width * height <= 2 * _STRIP_PIXELS:
        return packed(_rgb(strip(0, height)), np.uint8)
    pixels, step = np.empty((height, width, 3), np.uint8), _STRIP_PIXELS // width + 1
    for top in range(0, height, step):
        pixels[top : top + step] = _rgb(strip(top, min(top + step, height)))
    return pixels


def _rgb(array: Array) -> Array:
    """Three channels, on white."""
    if array.shape[2] in (2, 4):
        opacity = array[..., -1:].astype(np.uint16)
        array = 255 - (opacity * (255 - array[..., :-1]) + 127) // 255
    return array if array.shape[2] == 3 else np.dstack([array.astype(np.uint8, copy=False)] * 3)


def _white_level(array: Array) -> float:
    low, high = float(array.min()), float(array.max())
    if not np.isfinite(high - low):
        raise ImageError("image must not hold NaN or infinity")
    sample = array[:: len(array) // _SAMPLED_SIDE + 1, :: array.shape[1] // _SAMPLED_SIDE + 1]
    white = max(255, 2 ** min(int(high).bit_length(), 17) - 1)
    # Resampling and sharpening make a float image overshoot its range.
    for level, share in _FLOAT_WHITES if array.dtype.kind in "bf" else ():
        if high <= 1.5 * level or (
            np.sum(sample > 1.5 * level) < share * np.sum((sample > 0) & (sample < level))
        ):
            white = level
            break
    if white > 65535 or (low < 0 and np.mean(sample < -0.25 * white) > _STRAY_SHARE):
        raise ImageError(f"image runs from {low:g} to {high:g}, not from 0 to 1, 255 or 65535")
    return white
