"""Takes the metadata out of a file, and finds the orientation in it.

Pillow parses metadata as it opens a file, and warns or gives up if that is damaged or large. Only
process-wide settings would stop it, so it is given the file without any.
"""

import re
import struct
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from PIL.ExifTags import Base as Tag

from crosspose.imaging.tiff import Directory, refuse_raw

_EXIF_HEADINGS = re.compile(rb"\A(?:Exif\0.)+", re.DOTALL)
_XMP_ORIENTATION = re.compile(rb"""tiff:Orientation\s*(?:=\s*["']|>)\s*([1-8])""")
_MAX_TEXT_BYTES = 1 << 26  # once expanded

# The usual JFIF segment, then no metadata before the first scan.
PLAIN_JPEG = re.compile(
    rb"\xff\xd8\xff\xe0\0\x10JFIF\0.{9}(?:\xff[^\xda\xe0-\xff][^\xff]*)+\xff\xda", re.DOTALL
)
_JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xef\xfe]")  # those with a length
_JPEG_COLOUR_SPACE = re.compile(rb"\xff\xe0..JFIF\0.{9}|\xff\xee..Adobe.{7}", re.DOTALL)
_JPEG_SURE_SEGMENT = re.compile(
    rb"(?P<thumbnail>\xff\xd8\xff.*?(?:\xff\xd9|\Z))|\xff[\xe0-\xee]..(?:JFIF|Exif|http|Adobe)"
    rb"|\xff[\xc4\xdb][\0-\2].[\0-\3\x10-\x13]"  # Huffman or quantisation tables
    rb"|\xff[\xc0-\xc2]\0[\x0b\x11\x14]\x08"  # the frame
    rb"|\xff\xdd\0\x04|\xff\xda\0[\x08-\x0e][\1-\4]",  # the restart interval, a scan
    re.DOTALL,
)
_PNG_PIXEL_CHUNK = re.compile(rb"IHDR|PLTE|tRNS|IDAT")
_PNG_TEXTS = {
    b"XML:com.adobe.xmp": "xmp",
    b"Raw profile type exif": "Raw profile type exif",
    b"Raw profile type APP1": "Raw profile type exif",
    b"exif": "exif",
}
_PNG_END = b"\0\0\0\0IEND\xaeB`\x82"
_WEBP_METADATA = {b"EXIF": "exif", b"XMP ": "xmp", b"ICCP": "icc_profile"}
_HEIF_METADATA_ITEM = re.compile(rb"(infe(?:\x02.{7}|\x03.{9}))(?:Exif|mime)", re.DOTALL)
# Sizes, samples, strips, tiles, palettes and the codecs' parameters.
_TIFF_PIXEL_TAGS = {
    *(256, 257, 258, 259, 262, 266, 273, 277, 278, 279, 284, 292, 293, 317, 320, 322, 323, 324),
    *(325, 332, 338, 339, 347, *range(512, 522), 529, 530, 531, 532),
}


def orientation_in(info: Mapping[Any, Any]) -> int:
    """From 1 to 8, as EXIF or else XMP says. The keys are those of Pillow's ``Image.info``."""
    exif = _as_bytes(info.get("exif"))
    if not exif and (profile := _as_bytes(info.get("Raw profile type exif"))):
        with suppress(ValueError):  # ImageMagick's: three lines of heading, then hexadecimal
            exif = bytes.fromhex(profile.split(b"\n", 3)[-1].decode())
    exif = _EXIF_HEADINGS.sub(b"", exif)
    xmp = _as_bytes(info.get("xmp") or info.get("XML:com.adobe.xmp"))
    return _orientation(Directory(exif) if exif else None, xmp)


def _orientation(tags: Directory | None, xmp: bytes) -> int:
    if tags and (values := tags.integers(Tag.Orientation)) and 1 <= values[0] <= 8:
        return values[0]
    return int(match[1]) if (match := _XMP_ORIENTATION.search(xmp)) else 1


def _as_bytes(value: object) -> bytes:
    if isinstance(value, str):
        return value.encode(errors="replace")
    return value if isinstance(value, bytes) else b""


def _jpeg(data: bytes) -> tuple[bytes, int]:
    kept, at, searched = [data[:2]], 2, False
    info: dict[str, bytes] = {}
    while (marker := _JPEG_MARKER.search(data, at)) and marker[0] != b"\xff\xda":
        start = marker.start()
        at = start + max(4, 2 + int.from_bytes(data[start + 2 : start + 4], "big"))
        segment = data[start:at]
        if segment[1] < 0xE0 or _JPEG_COLOUR_SPACE.match(segment):
            kept.append(segment)
            continue
        if segment.startswith(b"Exif\0", 4):
            info.setdefault("exif", segment[4:])
        elif segment.startswith(b"http://ns.adobe.com/xap/", 4):
            info.setdefault("xmp", segment)
        if not searched and not _JPEG_MARKER.match(data, at):  # the length may be wrong
            sure = _JPEG_SURE_SEGMENT.finditer(data, start + 4)
            at, searched = next((m.start() for m in sure if not m["thumbnail"]), at), True
    scans = memoryview(data)[marker.start() if marker else len(data) :]
    return b"".join([*kept, scans]), orientation_in(info)


def _png(data: bytes) -> tuple[bytes, int]:
    view = memoryview(data)
    kept, at = [view[:8]], 8
    info: dict[str, bytes] = {}
    while (kind := data[at + 4 : at + 8]) not in (b"IEND", b""):
        start, at = at, at + 12 + int.from_bytes(data[at : at + 4], "big")
        if _PNG_PIXEL_CHUNK.match(kind):
            kept.append(view[start:at])
            continue
        if kind == b"eXIf":
            info.setdefault("exif", data[start + 8 : at - 4])
        elif kind in (b"tEXt", b"zTXt", b"iTXt"):
            keyword = data[start + 8 : start + 88].partition(b"\0")[0]
            if (key := _PNG_TEXTS.get(keyword)) and key not in info:
                info[key] = _png_text(kind, data[start + 9 + len(keyword) : at - 4])
        if not data[at + 4 : at + 8].isalpha():  # the length is wrong, or the file is cut
            chunk = _PNG_PIXEL_CHUNK.search(data, start + 8)
            at = chunk.start() - 4 if chunk else len(data)
    return b"".join([*kept, _PNG_END]), orientation_in(info)


def _png_text(kind: bytes, body: bytes) -> bytes:
    """The text of a chunk, from what follows its keyword."""
    if kind == b"tEXt":
        return body
    text = body[1:] if kind == b"zTXt" else body[2:].split(b"\0", 2)[-1]
    if kind == b"zTXt" or body.startswith(b"\1"):
        with suppress(zlib.error):
            return zlib.decompressobj().decompress(text, _MAX_TEXT_BYTES)
    return text


def _webp(data: bytes) -> tuple[bytes, int]:
    kept, at = [], 12
    info: dict[str, bytes] = {}
    while at + 8 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, at)
        start, at = at, at + 8 + size + size % 2
        if kind in _WEBP_METADATA:
            info.setdefault(_WEBP_METADATA[kind], data[start + 8 : at])
        elif kind.startswith((b"VP8", b"ALPH", b"ANIM", b"ANMF")):
            kept.append(data[start:at])
    header = struct.pack("<4sI4s", b"RIFF", 4 + sum(map(len, kept)), b"WEBP")
    return b"".join([header, *kept]), orientation_in(info)


def _tiff(data: bytes) -> tuple[bytes, int]:
    tags = Directory(data)
    refuse_raw(data, tags)
    return tags.file_with_only(_TIFF_PIXEL_TAGS), _orientation(tags, tags.text(Tag.XMLPacket))


def _heif(data: bytes) -> tuple[bytes, None]:
    """Decoders skip items of an unknown type. The orientation is a property of the picture."""
    return _HEIF_METADATA_ITEM.sub(rb"\1skip", data), None


# Each gives the bare file and its orientation, or None if the decoder finds that.
STRIPPERS: dict[str | None, Callable[[bytes], tuple[bytes, int | None]]] = {
    "JPEG": _jpeg,
    "PNG": _png,
    "WEBP": _webp,
    "TIFF": _tiff,
    "AVIF": _heif,
    "HEIF": _heif,
}
