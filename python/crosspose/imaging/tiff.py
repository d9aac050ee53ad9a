"""TIFF's directories of tags, as in TIFF, EXIF and most RAW files. Damaged entries are skipped."""

import struct
from collections.abc import Container

from PIL.ExifTags import Base as Tag

from crosspose.imaging.formats import raw_error

_INTEGER_CODES = {1: "B", 3: "H", 4: "I", 8: "h", 9: "i", 13: "I", 16: "Q"}
_BYTE_TYPES = 1, 2, 7
_MAX_ENTRIES = 4096  # as in libtiff
_MAX_INTEGERS = 16

_SENSOR_PHOTOMETRICS = {32803, 34892}  # colour filter array, linear raw
_SENSOR_COMPRESSIONS = {32767, 32769, 32770, 32772, 34713, 65000, 65535}  # the makers' own
_RAW_KINDS = {
    b"HASSELBLAD": "3FR",
    b"NIKON": "NEF",
    b"PENTAX": "PEF",
    b"RICOH": "PEF",
    b"SAMSUNG": "SRW",
    b"SONY": "ARW",
}


class Directory:
    """The image file directory (IFD) at ``offset``, or the first. Empty where there is none."""

    def __init__(self, data: bytes, offset: int | None = None) -> None:
        self._data, self._order = data, "<" if data.startswith(b"II") else ">"
        big = b"+" in data[2:4]  # BigTIFF
        self._pointer = struct.Struct(self._order + ("Q" if big else "I"))
        self._count = struct.Struct(self._order + ("Q" if big else "H"))
        self._entry = struct.Struct(self._order + ("HHQ8s" if big else "HHI4s"))
        self.entries: dict[int, tuple[int, int, bytes]] = {}  # type, count, value or its offset
        try:
            if offset is None:
                (offset,) = self._pointer.unpack_from(data, self._pointer.size)
            (count,) = self._count.unpack_from(data, offset)
            self._offset, size = offset, self._entry.size
            for index in range(min(count, _MAX_ENTRIES)):
                entry = self._entry.unpack_from(data, offset + self._count.size + index * size)
                self.entries.setdefault(entry[0], entry[1:])
        except (struct.error, OverflowError):
            pass  # the entries before the damage stand

    def integers(self, tag: int) -> tuple[int, ...]:
        """The first few of a tag's values, if they are integers."""
        kind, count, _ = self.entries.get(tag, (0, 0, b""))
        if not (code := _INTEGER_CODES.get(kind)):
            return ()
        size = struct.calcsize(self._order + code)
        value = self._value(tag, size * count)[: size * _MAX_INTEGERS]
        return struct.unpack_from(f"{self._order}{len(value) // size}{code}", value)

    def text(self, tag: int) -> bytes:
        kind, count, _ = self.entries.get(tag, (0, 0, b""))
        return self._value(tag, count) if kind in _BYTE_TYPES else b""

    def file_with_only(self, tags: Container[int]) -> bytes:
        """The whole file, with only these tags in this directory and no directory after it."""
        if not self.entries:
            raise ValueError("its TIFF directory is missing")
        kept = [self._entry.pack(tag, *rest) for tag, rest in self.entries.items() if tag in tags]
        table = b"".join([self._count.pack(len(kept)), *kept, self._pointer.pack(0)])
        view = memoryview(self._data)
        return b"".join([view[: self._offset], table, view[self._offset + len(table) :]])

    def _value(self, tag: int, size: int) -> bytes:
        field = self.entries[tag][2]
        if size <= len(field):
            return field[:size]
        (start,) = self._pointer.unpack(field)
        return self._data[start : start + size]


def refuse_raw(data: bytes, first: Directory) -> None:
    """Pillow would read a RAW file's first directory, which is often a thumbnail."""
    if Tag.DNGVersion in first.entries:
        raise raw_error("DNG")
    below = [Directory(data, offset) for offset in first.integers(Tag.SubIFDs)]
    if any(Tag.CFARepeatPatternDim in directory.entries for directory in below) or any(
        _SENSOR_PHOTOMETRICS.intersection(directory.integers(Tag.PhotometricInterpretation))
        or _SENSOR_COMPRESSIONS.intersection(directory.integers(Tag.Compression))
        for directory in (first, *below)
    ):
        make = first.text(Tag.Make).upper()
        raise raw_error(next((kind for name, kind in _RAW_KINDS.items() if name in make), None))
