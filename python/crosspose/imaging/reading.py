"""Reads a path, a file's bytes, a PIL image or an array as upright 8-bit RGB."""

import hashlib
import io
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, UnidentifiedImageError

from crosspose import _core
from crosspose._arrays import Array, finite, numeric, one_of, packed
from crosspose._files import FilePath
from crosspose.errors import ImageError
from crosspose.imaging.decoding import MAX_PIXELS as MAX_PIXELS
from crosspose.imaging.decoding import Draft, seekable, upright
from crosspose.imaging.formats import BASE64, BASE64_MESSAGE
from crosspose.imaging.formats import SUFFIXES as SUFFIXES
from crosspose.imaging.levels import from_array, from_pillow

# A photo: its path, its bytes, an open binary file, a PIL image or an RGB array.
ImageSource = FilePath | bytes | IO[bytes] | Image.Image | Array
Readable = IO[bytes] | Array  # a seekable file, or upright RGB pixels

_LONGEST_PATH = 1024  # that an error may quote
_LUMA = 0.299, 0.587, 0.114


def load_image(source: ImageSource) -> Array:
    """The picture as a ``(H, W, 3)`` uint8 array, turned as its EXIF orientation says.

    An open file is read from its start. An array is ``(H, W)`` or ``(H, W, channels)``, in RGB
    order. Floats run from 0 to 1, or to 255. Wider integers are scaled by the number of bits that
    they use. Transparent parts become white, unless the opacity is the same everywhere.
    """
    with opened(source) as readable:
        return read_image(readable)


@contextmanager
def opened(source: ImageSource) -> Iterator[Readable]:
    """What `read_image` can read again and again."""
    with _as_file(source) as file:
        with _as_image_errors():
            rewound = None if file is None else seekable(file)
        yield _from_other(source) if rewound is None else rewound


def read_image(readable: Readable, draft: Draft | None = None) -> Array:
    return readable if isinstance(readable, np.ndarray) else decode_image(readable, draft)


def photo_digest(readable: Readable) -> bytes:
    """The SHA-256 of the file or, where there is none, of the pixels."""
    if isinstance(readable, np.ndarray):
        return hashlib.sha256(readable.data).digest()
    digest = hashlib.sha256()
    readable.seek(0)
    while chunk := readable.read(1 << 20):
        digest.update(chunk)
    return digest.digest()


def path_of(source: object) -> str | None:
    return os.fspath(source) if isinstance(source, str | os.PathLike) else None


def decode_image(source: IO[bytes] | Image.Image, draft: Draft | None = None) -> Array:
    """`load_image` for an open file."""
    with _as_image_errors():
        return from_pillow(*upright(source, draft))


@contextmanager
def _as_image_errors() -> Iterator[None]:
    try:
        yield
    except UnidentifiedImageError:
        raise ImageError("the file is empty, or not a picture in a supported format") from None
    except Image.DecompressionBombError:
        limit = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        remedy = ": raise PIL.Image.MAX_IMAGE_PIXELS to read it" if limit < MAX_PIXELS else ""
        raise ImageError(
            f"the picture is over the limit of {limit // 10**6} megapixels{remedy}"
        ) from None
    except (ImageError, ImportError, MemoryError):
        raise
    except Exception as error:  # Pillow's decoders raise many types for damaged files
        raise ImageError(f"the picture cannot be read: {str(error) or 'is it closed?'}") from error


def encode_image(pixels: Array, file_format: str, **options: object) -> bytes:
    """The bytes of an image file, without any metadata."""
    file = io.BytesIO()
    known = one_of(file_format, "file_format", {name.lower(): name for name in SUFFIXES})
    array = numeric(pixels, "pixels", (2, 3))
    try:
        image = Image.fromarray(array)
    except TypeError:
        raise ValueError(
            f"{array.dtype} pixels of the shape {array.shape} are no picture"
        ) from None
    if known == "HEIF":
        import pillow_heif

        pillow_heif.from_pillow(image).save(file, **options)
    else:
        image.save(file, known, **options)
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
        return _opened(os.fspath(source))
    if isinstance(source, bytes | bytearray) or (
        isinstance(source, memoryview) and source.ndim == 1
    ):
        return io.BytesIO(source)
    if isinstance(source, io.TextIOBase):
        raise ImageError("the picture's file is open as text: open it with 'rb'")
    return nullcontext(source if hasattr(source, "read") else None)


def _opened(path: str) -> IO[bytes]:
    try:
        return Path(path).open("rb")
    except OSError:  # which quotes the whole text
        if BASE64.match(path):
            raise ImageError(BASE64_MESSAGE) from None
        if len(path) > _LONGEST_PATH:
            raise ImageError(
                f"a text of {len(path)} characters is not a picture's path: give its bytes"
            ) from None
        raise


def _from_other(source: Any) -> Array:
    if source is None:
        raise ImageError("image is None, as cv2.imread gives for a file that it cannot read")
    if isinstance(source, Image.Image):
        return decode_image(source)
    if isinstance(source, list | tuple) and source and path_of(source[0]):
        raise ImageError(f"image must be one picture, not a {type(source).__name__} of paths")
    return from_array(source)
