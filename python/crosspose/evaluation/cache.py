"""Landmarks, descriptors, scores and learned recognisers, kept by content and settings."""

import fcntl
import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from functools import cache
from importlib.metadata import version
from pathlib import Path

import crosspose
from crosspose._files import FilePath
from crosspose.networks.models import YUNET

_FILE_NAME = "evaluation-cache.sqlite"
_KEPT_SECONDS = 30 * 24 * 3600
_LIBRARIES = "crosspose", "ai-edge-litert", "numpy", "pillow", "scipy"
# Only the parts that cannot matter are named, so that code which moves or is new always counts.
_AFTER_FINDING = "cli/", "features/", "gallery/", "recognizer/", "scoring/", "subspace/"
_PRESENTATION = (
    "cli/",
    *(f"evaluation/{part}." for part in ("plots", "report", "summary", "tables")),
)


class Cache:
    def __init__(self, connection: sqlite3.Connection | None) -> None:
        self._connection = connection

    def __bool__(self) -> bool:
        return self._connection is not None

    def get(self, key: bytes | None) -> bytes | None:
        if self._connection is None:
            return None
        row = self._connection.execute("SELECT value FROM entries WHERE key = ?", [key]).fetchone()
        return row and row[0]

    def put(self, entries: Mapping[bytes | None, bytes]) -> None:
        """In one transaction. An entry without a key is not kept."""
        if self._connection is not None:
            rows = [(key, time.time(), value) for key, value in entries.items() if key]
            with self._connection:
                self._connection.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows)


@contextmanager
def open_cache(folder: FilePath | None) -> Iterator[Cache]:
    """One file in ``folder``, which only its owner can read. ``None`` keeps nothing."""
    if folder is None:
        yield Cache(None)
        return
    path = Path(folder).expanduser() / _FILE_NAME
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    path.touch(0o600)
    try:
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            connection.executescript(
                f"""
                PRAGMA secure_delete = ON;
                CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, made REAL, value BLOB);
                CREATE INDEX IF NOT EXISTS by_age ON entries (made);
                DELETE FROM entries WHERE made < {time.time() - _KEPT_SECONDS};
                """
            )
            yield Cache(connection)
    except sqlite3.Error as error:
        raise ValueError(f"the cache {path} cannot be used, and may be deleted: {error}") from error


@contextmanager
def passing_cache(folder: Path, left: Callable[[Path], object]) -> Iterator[Path]:
    """For a cache that the last run to finish deletes. ``left`` hears of one that a stop leaves."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    path, users = folder / _FILE_NAME, os.open(folder, os.O_RDONLY)
    try:
        _locked(users, fcntl.LOCK_SH)
        yield folder
    except BaseException:
        if path.exists():
            left(path)
        raise
    else:
        if _locked(users, fcntl.LOCK_EX | fcntl.LOCK_NB):
            path.unlink(missing_ok=True)
    finally:
        os.close(users)


def digest(*parts: object) -> bytes:
    whole = hashlib.sha256()
    for part in parts:
        data = part if isinstance(part, bytes) else ascii(part).encode()
        whole.update(len(data).to_bytes(8, "little"))
        whole.update(data)
    return whole.digest()


def finder_version() -> bytes:
    files = (value for name, value in _installed().items() if not name.startswith(_AFTER_FINDING))
    return digest(library_versions(), YUNET.is_here(), *files)


def code_version() -> bytes:
    """It changes with any code or bundled model that a score depends on, released or not."""
    files = (value for name, value in _installed().items() if not name.startswith(_PRESENTATION))
    return digest(library_versions(), YUNET.is_here(), *files)


@cache
def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def _locked(folder: int, kind: int) -> bool:
    """False only if another run is in the way: some network folders have no locks."""
    try:
        fcntl.flock(folder, kind)
    except OSError as error:
        return not isinstance(error, BlockingIOError)
    return True


@cache
def _installed() -> dict[str, bytes]:
    return {
        path.relative_to(root).as_posix(): digest(path.read_bytes())
        for root in sorted(crosspose.__path__)
        for path in sorted(Path(root).rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
