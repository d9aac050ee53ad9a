"""Bounded reads, atomic writes, and the versioned ``.npz`` archives that models are saved in."""

import itertools
import math
import os
import secrets
import stat
import sys
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, BinaryIO
from zipfile import ZIP_DEFLATED, ZIP_STORED

import numpy as np
from numpy.lib import format as npy

from crosspose._arrays import Array

FilePath = str | os.PathLike[str]  # a path, as text or as a ``pathlib.Path``
# An archive may expand to this size, or to this many times its own: so no real model is too large.
MAX_ARCHIVE_BYTES, MAX_EXPANSION = 10**9, 50


def user_cache() -> Path:
    """Where programs keep what they can make again."""
    return Path(os.path.expanduser(os.environ.get("XDG_CACHE_HOME") or "~/.cache"))  # noqa: PTH111, which never raises


def check_size(name: object, size: int, most_bytes: int) -> None:
    if size > most_bytes:
        raise ValueError(f"{name} is larger than the limit of {most_bytes // 10**6:,} MB")


def read_bytes(path: FilePath, most_bytes: int) -> bytes:
    with Path(path).open("rb") as file:
        check_size(path, size := os.fstat(file.fileno()).st_size, most_bytes)
        # A pipe has no size, and read(n) sets n bytes aside at once.
        parts, total = [], 0
        while part := file.read(max(size - total, 1 << 20)):
            parts.append(part)
            check_size(path, total := total + len(part), most_bytes)
    return b"".join(parts)


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A file that takes the place of ``path``, and its permissions, only once it is complete.

    A link at ``path`` is replaced, and what it points to is left alone.
    """
    path = Path(path)
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is a folder or a device, not a file to write")
    with _partial(path) as partial:
        with partial.open("xb") as file:
            with suppress(OSError):  # it is new, or the disk keeps no permissions
                partial.chmod(stat.S_IMODE(path.stat().st_mode))
            yield file
            _flush(file)
        partial.replace(path)


def write_new(path: Path, content: bytes) -> Path:
    """Write to ``path`` or, if that is taken, to the first free one of ``name-2``, ``name-3``..."""
    with _partial(path) as partial:
        with partial.open("xb") as file:
            file.write(content)
            _flush(file)
        for number in itertools.count(1):
            free = path.with_stem(f"{path.stem}-{number}") if number > 1 else path
            with suppress(FileExistsError):
                free.touch(exist_ok=False)  # claims the name, even against another process
                break
        return partial.replace(free)


@contextmanager
def _partial(path: Path) -> Iterator[Path]:
    """A hidden name beside ``path``, which no message mentions and no failure leaves behind."""
    partial = path.parent / f".{secrets.token_hex(8)}.partial"
    try:
        yield partial
    except OSError as error:
        if error.errno and error.filename in (None, str(partial)):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with suppress(OSError):
            partial.unlink()


def _flush(file: BinaryIO) -> None:
    file.flush()
    os.fsync(file.fileno())


@cache
def bundled_arrays(package: str, name: str) -> dict[str, Array]:
    with (files(f"crosspose.{package}") / name).open("rb") as file, np.load(file) as arrays:
        return dict(arrays)


def save_archive(path: FilePath, kind: str, version: int, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as file:
        np.savez_compressed(file, format=kind, format_version=version, **arrays)


@contextmanager
def open_archive(path: FilePath, kind: str, newest: int) -> Iterator[Mapping[str, Array]]:
    """`open_arrays` for a file from `save_archive`."""
    with open_arrays(path, kind) as archive:
        if (found := str(archive["format"])) != kind:
            raise ValueError(f"it holds a {found[:80]}")
        if (version := int(archive["format_version"])) > newest:
            raise ValueError(f"its format version {version} needs a newer crosspose")
        yield archive


@contextmanager
def open_arrays(path: FilePath, kind: str) -> Iterator[Mapping[str, Array]]:
    """The arrays of an ``.npz`` file, each read on demand. Nothing is unpickled.

    Damage that shows while the block reads them is a ``ValueError`` that names the file.
    """
    with Path(path).open("rb") as file:
        try:
            yield _Arrays(file)
        except (ValueError, TypeError, LookupError, OverflowError) as error:
            problem = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(f"cannot read {path} as a {kind}: {problem}") from error


class _Arrays(Mapping[str, Array]):
    """NumPy's own reader allocates whatever a file claims to hold."""

    def __init__(self, file: BinaryIO) -> None:
        with _any_damage():
            self._zip = zipfile.ZipFile(file)
        members = self._zip.infolist()
        # zipfile expands the other methods without a bound.
        if {member.compress_type for member in members} - {ZIP_STORED, ZIP_DEFLATED}:
            raise ValueError("it is not compressed as NumPy does it")
        most = max(MAX_ARCHIVE_BYTES, MAX_EXPANSION * os.fstat(file.fileno()).st_size)
        check_size("its content", sum(member.file_size for member in members), most)
        self._members = {m.filename[:-4]: m for m in members if m.filename.endswith(".npy")}

    def __iter__(self) -> Iterator[str]:
        return iter(self._members)

    def __len__(self) -> int:
        return len(self._members)

    def __contains__(self, name: object) -> bool:
        return name in self._members

    def __getitem__(self, name: str) -> Array:
        member = self._members[name]
        with _any_damage(), self._zip.open(member) as file:
            first_version = npy.read_magic(file) == (1, 0)
            header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
            shape, _, dtype = header(file)
            # Items of no size, or rows of no items, would be free to claim and costly to walk.
            claimed = math.prod(shape) * max(dtype.itemsize, 1)
            if claimed > member.file_size or math.prod(filter(None, shape)) > MAX_ARCHIVE_BYTES:
                raise ValueError(f"{name} is shorter than it claims")
            file.seek(0)
            array = npy.read_array(file, allow_pickle=False)
        # NumPy would make corrupt Python strings of these.
        codes = np.frombuffer(array.tobytes() if dtype.kind == "U" else b"", dtype.byteorder + "u4")
        if dtype.kind == "V" or codes.max(initial=0) > sys.maxunicode:
            raise ValueError(f"{name} is neither numbers nor text")
        return array


@contextmanager
def _any_damage() -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # zipfile, zlib and NumPy raise many types for damaged files
        raise ValueError(str(error) or "it is cut short") from error
