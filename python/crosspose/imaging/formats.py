"""Which kinds of file are read, and how to know those that are not."""

import re
from contextlib import suppress
from pathlib import Path, PurePath

from crosspose.errors import ImageError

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
RAW_SUFFIXES = {
    *(".3fr", ".arq", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".gpr"),
    *(".iiq", ".k25", ".kdc", ".mef", ".mos", ".mrw", ".nef", ".nrw", ".orf", ".ori", ".pef"),
    *(".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw", ".x3f"),
}
OTHER_PICTURE_SUFFIXES = {
    *(".dcm", ".eps", ".exr", ".hdr", ".j2k", ".jpf", ".jpx", ".jxl", ".jxr", ".pbm", ".pcx"),
    *(".psb", ".psd", ".qoi", ".svg", ".tga", ".xcf"),
}
VIDEO_SUFFIXES = {
    *(".3g2", ".3gp", ".asf", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg"),
    *(".mpg", ".mts", ".mxf", ".ogv", ".vob", ".webm", ".wmv"),
}
RAW_REMEDY = "export as JPEG or TIFF first"
# How a data URL starts, and JPEG, PNG, GIF and WebP in base64.
BASE64 = re.compile(r"data:[\w/+-]*;base64,|/9j/|iVBORw0K|R0lGOD|UklGR")
BASE64_MESSAGE = "the picture is base64 text: decode it with base64.b64decode, and give the bytes"

_RAW_SIGNATURES = {
    "CR2": rb"II\*\0.{4}CR\x02",
    "CR3": rb".{4}ftypcrx ",
    "CRW": rb"II.{4}HEAPCCDR",
    "IIQ": rb".{8}(?:IIII.waR|MMMMRaw)",
    "MRW": rb"\0MRM",
    "ORF": rb"IIR[OS]|MMOR",
    "RAF": rb"FUJIFILM",
    "RW2": rb"IIU\0",
    "X3F": rb"FOVb",
}
# The first that matches counts. The rest are left to Pillow to recognise.
_SIGNATURES = {
    "JPEG": rb"\xff\xd8\xff",
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "WEBP": rb"RIFF.{4}WEBP",
    **_RAW_SIGNATURES,
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "AVIF": rb".{4}ftyp(?:m[is]f1(?:.{4}){1,8})?avi[fs]",
    "HEIF": rb".{4}ftyp(?:he[iv][cxms]|m[is]f1)",
    "video": rb".{4}(?:ftyp|moov|mdat)|RIFF.{4}AVI |\x1a\x45\xdf\xa3",
    "base64": BASE64.pattern.encode(),
}
_SIGNATURE = re.compile(
    b"|".join(b"(?P<%b>%b)" % (name.encode(), start) for name, start in _SIGNATURES.items()),
    re.DOTALL,
)


def format_of(head: bytes, name: object) -> str | None:
    """The format that a file's first bytes show. Raises for a kind that is known and not read."""
    found = match.lastgroup if (match := _SIGNATURE.match(head)) else None
    if found in _RAW_SIGNATURES:
        raise raw_error(found)
    if found in ("TIFF", None) and isinstance(name, str):
        suffix = PurePath(name).suffix.lower()
        if suffix in RAW_SUFFIXES:
            raise raw_error(suffix[1:].upper())
    if found == "video":
        raise ImageError("the file is a video, not a picture")
    if found == "base64":
        raise ImageError(BASE64_MESSAGE)
    return found


def is_video(path: str) -> bool:
    """By its suffix or, if that is no photo's either, by its first bytes."""
    suffix = PurePath(path).suffix.lower()
    if suffix in VIDEO_SUFFIXES or suffix == ".ts":  # which in a folder is most often TypeScript
        return True
    with suppress(OSError):
        # A pipe can be read only once.
        if not any(suffix in each for each in SUFFIXES.values()) and Path(path).is_file():
            with Path(path).open("rb") as file:
                match = _SIGNATURE.match(file.read(64))
            return match is not None and match.lastgroup == "video"
    return False


def raw_error(kind: str | None) -> ImageError:
    named = f" ({kind})" if kind else ""
    return ImageError(f"camera RAW files{named} are not read: {RAW_REMEDY}")
