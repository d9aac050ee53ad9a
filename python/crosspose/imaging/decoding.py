"""Decodes a file's pixels with Pillow."""

import io
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import product
from typing import IO

from PIL import Image, ImageChops

from crosspose.errors import ImageError
from crosspose.imaging.formats import SUFFIXES, format_of
from crosspose.imaging.metadata import PLAIN_JPEG, STRIPPERS, orientation_in

# Is shown a JPEG's header, and may ask for a smaller scale through `Image.draft`.
Draft = Callable[[Image.Image], None]

MAX_PIXELS = 250_000_000
MAX_FILE_BYTES = 1 << 31

_HEAD_BYTES = 1024
_PILLOW_FORMATS = [name for name in SUFFIXES if name != "HEIF"]
_TO_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_SCAN_HEADER = re.compile(rb"\xff\xda\0[\x08-\x0e][\1-\4]")
_SCAN_END = re.compile(rb"\xff[^\0\xd0-\xd7\xff]|\xff?\Z")
_RESTART = re.compile(rb"\xff[\xd0-\xd7]")
_JPEG_END = b"\xff\xd9"
_NOISE = bytes(range(37, 255))


def upright(
    source: IO[bytes] | Image.Image, draft: Draft | None = None
) -> tuple[Image.Image, bool]:
    """The loaded and turned picture, and whether it is a TIFF in which 0 is white."""
    if isinstance(source, Image.Image):
        image, orientation = _loaded(source), None
    else:
        image, orientation = _decoded(seekable(source), draft)
    white_is_zero = getattr(image, "tag_v2", {}).get(262) == 0
    if orientation is None and image.format != "TIFF":  # which Pillow turns as it loads
        orientation = orientation_in(image.info)
    if orientation in _TO_UPRIGHT:
        image = image.transpose(_TO_UPRIGHT[orientation])
    return image, white_is_zero


def seekable(file: IO[bytes]) -> IO[bytes]:
    """The file at its start."""
    try:
        file.seek(0)
    except (AttributeError, OSError):  # a pipe, or a response from the network
        return io.BytesIO(file.read())
    return file


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ImageError(
            f"the picture has {width} x {height} pixels, over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels"
        )


def _decoded(file: IO[bytes], draft: Draft | None) -> tuple[Image.Image, int | None]:
    if PLAIN_JPEG.match(head := file.read(_HEAD_BYTES)):
        with suppress(OSError):  # the longer way tells what is wrong
            return _loaded(Image.open(file, formats=["JPEG"]), draft), 1
    file_format = format_of(head, getattr(file, "name", None))
    if file_format not in STRIPPERS:
        return _loaded(Image.open(file, formats=_PILLOW_FORMATS)), None
    file.seek(0, io.SEEK_END)
    if file.tell() > MAX_FILE_BYTES:
        raise ImageError(f"the file is over the limit of {MAX_FILE_BYTES >> 30} GB")
    file.seek(0)
    data, orientation = STRIPPERS[file_format](file.read())
    with io.BytesIO(data) as bare:  # closing frees the bytes, which a TIFF's image would keep
        if file_format == "HEIF":
            return _loaded(_open_heif(bare)), orientation
        image = Image.open(bare, formats=_PILLOW_FORMATS)
        try:
            return _loaded(image, draft), orientation
        except OSError:
            if file_format == "JPEG" and (whole := _unended_jpeg(data, image)):
                return whole, orientation
            raise


def _loaded(image: Image.Image, draft: Draft | None = None) -> Image.Image:
    check_size(*image.size)
    if draft and image.format == "JPEG":
        draft(image)
    image.load()
    return image


def _open_heif(file: IO[bytes]) -> Image.Image:
    """Without registering the plugin, which would change Pillow for the whole program."""
    from pillow_heif import HeifImageFile

    image = HeifImageFile(file)
    if Image.MAX_IMAGE_PIXELS and image.width * image.height > 2 * Image.MAX_IMAGE_PIXELS:
        raise Image.DecompressionBombError  # as Image.open does
    return image


def _unended_jpeg(data: bytes, header: Image.Image) -> Image.Image | None:
    """The picture, if the file lacks only its end marker.

    libjpeg makes up whatever is missing before that marker. Nothing is missing if noise put there
    changes no pixel.
    """
    if not (scan := _last_scan(data, header)):
        return None
    restart = bytes([0xFF, 0xD0 + len(_RESTART.findall(data, *scan)) % 8])
    plain, noisy = (
        _loaded(Image.open(io.BytesIO(data[: scan[1]] + filler + _JPEG_END), formats=["JPEG"]))
        for filler in (b"", _NOISE + restart + _NOISE)
    )
    return None if ImageChops.difference(plain, noisy).getbbox(alpha_only=False) else plain


def _last_scan(data: bytes, header: Image.Image) -> tuple[int, int] | None:
    """The span of the scan that brings the last bit of each component's 64 coefficients."""
    done: set[tuple[int, int]] = set()
    for scan in _SCAN_HEADER.finditer(data):
        start = scan.start() + 2 + scan[0][3]
        if not (end := _SCAN_END.search(data, start)) or start >= len(data):
            break
        first, last, bits = data[start - 3 : start] if "progressive" in header.info else (0, 63, 0)
        if bits % 16 == 0:
            done.update(product(data[scan.end() : start - 3 : 2], range(first, last + 1)))
        if len(done) == 64 * len(header.getbands()):
            return start, end.start()
    return None
