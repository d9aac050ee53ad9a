"""Reads a path, a file's bytes, a PIL image or an array as upright 8-bit RGB."""

import hashlib
import io
import os
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np
import pillow_heif
from numpy.typing import ArrayLike
from PIL import Image, ImageOps, UnidentifiedImageError

from crosspose import _core
from crosspose._arrays import Array, finite, numeric, one_of, packed
from crosspose._files import FilePath
from crosspose.errors import ImageError

ImageSource = FilePath | bytes | IO[bytes] | Image.Image | Array

# Photo formats only: Pillow would hand some others, such as EPS, to outside programs.
SUFFIXES = {
    "JPEG": (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"),
    "PNG": (".png",),
    "BMP": (".bmp",),
    "GIF": (".gif",),
    "PPM": (".pgm", ".ppm", ".pnm"),
    "HEIF": (".heic", ".heif", ".hif"),
    "TIFF": (".tif", ".tiff"),
    "WEBP": (".webp",),
    "AVIF": (".avif",),
    "JPEG2000": (".jp2",),
}
MAX_PIXELS = 250_000_000
_STRIP_PIXELS = 1 << 16
_LUMA = 0.299, 0.587, 0.114

pillow_heif.register_heif_opener()


def load_image(source: ImageSource) -> Array:
    """The picture as a ``(H, W, 3)`` uint8 array, turned as its EXIF orientation says.

    An open file is read from its start. An array is ``(H, W)`` or ``(H, W, channels)``, in RGB
    order. Floats run from 0 to 1, or to 255. Wider integers are scaled by the number of bits that
    they use. Transparent parts become white.
    """
    with _as_file(source) as file:
        return _from_other(source) if file is None else decode_image(file)


def load_with_digest(source: ImageSource) -> tuple[Array, bytes]:
    """`load_image`, and the SHA-256 of the file or, where there is none, of those pixels."""
    with _as_file(source) as file:
        if file is None:
            return (pixels := _from_other(source)), hashlib.sha256(pixels.data).digest()
        try:
            file.seek(0)
        except (AttributeError, OSError):  # a pipe, or a response from the network
            file = io.BytesIO(file.read())
        pixels, digest = decode_image(file), hashlib.sha256()
        file.seek(0)
        while chunk := file.read(1 << 20):
            digest.update(chunk)
        return pixels, digest.digest()


def path_of(source: object) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def decode_image(source: IO[bytes] | Image.Image) -> Array:
    """`load_image` for an open file."""
    try:
        image = (
            source
            if isinstance(source, Image.Image)
            else Image.open(source, formats=list(SUFFIXES))
        )
        _check_size(*image.size)
        image = ImageOps.exif_transpose(image, in_place=image is not source) or image
        if image.mode in ("I", "F") or image.mode.startswith("I;16"):
            return _from_array(np.asarray(image))
        return _from_array(_in_strips(image))
    except UnidentifiedImageError:
        raise ImageError("the file is empty, or not a picture in a supported format") from None
    except Image.DecompressionBombError:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        remedy = ": raise PIL.Image.MAX_IMAGE_PIXELS to read it" if limit < MAX_PIXELS else ""
        raise ImageError(
            f"the picture is over the limit of {limit // 10**6} megapixels{remedy}"
        ) from None
    except (ImageError, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders raise many types for damaged files
        raise ImageError(f"the picture cannot be read: {str(error) or 'is it closed?'}") from error


def encode_image(pixels: Array, file_format: str, **options: object) -> bytes:
    """The bytes of an image file, without any metadata."""
    file = io.BytesIO()
    known = one_of(file_format, "file_format", {name.lower(): name for name in SUFFIXES})
    Image.fromarray(np.asarray(pixels)).save(file, known, **options)
    return file.getvalue()


def grey_levels(rgb: ArrayLike) -> Array:
    """The luma (ITU-R BT.601) of ``(..., 3)`` RGB pixels, as float32."""
    array = numeric(rgb, "rgb", (1, 2, 3, 4))
    if array.shape[-1] not in (3, 4):
        raise ValueError(
            f"rgb must have its colours along the last axis, not the shape {array.shape}"
        )
    colours = array[..., :3]
    if array.dtype == np.uint8:
        return _core.grey_levels(packed(colours, np.uint8), _LUMA).reshape(array.shape[:-1])
    colours = finite(colours, "rgb", colours.shape, np.float32)
    return colours[..., 0] * _LUMA[0] + colours[..., 1] * _LUMA[1] + colours[..., 2] * _LUMA[2]


def _as_file(source: Any) -> AbstractContextManager[IO[bytes] | None]:
    if isinstance(source, str | os.PathLike):
        return Path(source).open("rb")
    if isinstance(source, bytes | bytearray):
        return io.BytesIO(source)
    if isinstance(source, io.TextIOBase):
        raise ImageError("the picture's file is open as text: open it with 'rb'")
    return nullcontext(source if hasattr(source, "read") else None)


def _from_other(source: Any) -> Array:
    if isinstance(source, Image.Image):
        return decode_image(source)
    if isinstance(source, list | tuple) and source and path_of(source[0]):
        raise ImageError(f"image must be one picture, not a {type(source).__name__} of paths")
    return _from_array(source)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"the picture has {width} x {height} pixels, over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels"
        )


def _in_strips(image: Image.Image) -> Array:
    """As RGB. Strips stay in the processor's cache, where whole copies would triple the memory."""
    width, height = image.size
    if width * height <= 8 * _STRIP_PIXELS:
        return _rgb(image)
    pixels, step = np.empty((height, width, 3), np.uint8), _STRIP_PIXELS // width + 1
    for top in range(0, height, step):
        pixels[top : top + step] = _rgb(image.crop((0, top, width, min(top + step, height))))
    return pixels


def _rgb(image: Image.Image) -> Array:
    if image.mode != "RGB":
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    return _on_white(np.asarray(image))


def _on_white(array: Array) -> Array:
    if array.shape[2] not in (2, 4):
        return array
    opacity = array[..., -1:].astype(np.uint16)
    return 255 - (opacity * (255 - array[..., :-1]) + 127) // 255


def _from_array(values: Array) -> Array:
    array = numeric(values, "image", (2, 3))
    _check_size(*array.shape[1::-1])
    array = array if array.ndim == 3 else array[..., None]
    if array.shape[2] not in (1, 2, 3, 4) or min(array.shape[:2]) < 2:
        raise ImageError(
            f"image must be (rows, columns) or (rows, columns, channels) with at least 2 x 2 "
            f"pixels and at most 4 channels, not {np.shape(values)}"
        )
    if array.dtype != np.uint8:
        array = np.rint(np.clip(array * np.float32(255 / _white_level(array)), 0, 255))
    array = _on_white(array)
    return packed(array if array.shape[2] == 3 else array.repeat(3, axis=2), np.uint8)


def _white_level(array: Array) -> float:
    low, high = float(array.min()), float(array.max())
    if not np.isfinite(high - low):
        raise ImageError("image must not hold NaN or infinity")
    # Resampling a float image overshoots its range a little.
    if array.dtype.kind in "bf" and high <= 1.5:
        white = 1
    elif array.dtype.kind == "f" and high <= 1.5 * 255:
        white = 255
    else:
        white = max(255, 2 ** min(int(high).bit_length(), 17) - 1)
    if low < -0.25 * white or white > 65535:
        raise ImageError(f"image runs from {low:g} to {high:g}, not from 0 to 1, 255 or 65535")
    return white
