"""The gallery file: faces as the truth, and a bounded cache. See docs/file-formats.md.

Each call opens its own connection, so threads, forks and other processes need no more care.
"""

import hashlib
import os
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from crosspose.errors import GalleryError
from crosspose.scoring.calibration import Growth

FORMAT_VERSION = 1
CACHE_BYTES = 256 << 20
_APPLICATION_ID = int.from_bytes(b"Xpos", "big")
_PATIENCE = 120  # seconds to wait for another process's transaction
_SETTLED, _TRUSTED = 2, 1  # seconds: see `Store.state`
_LARGEST_VECTOR = 4096  # bytes; larger templates go to the bounded cache
# A file gets these tables with their first row.
_VECTORS = """CREATE TABLE IF NOT EXISTS vectors (
    face INTEGER NOT NULL REFERENCES faces ON DELETE CASCADE, recognizer TEXT NOT NULL,
    data BLOB NOT NULL, UNIQUE (face, recognizer))"""
_GROWTH = """CREATE TABLE IF NOT EXISTS growth (
    method TEXT PRIMARY KEY REFERENCES thresholds ON DELETE CASCADE, size INTEGER NOT NULL,
    rate REAL NOT NULL, spread REAL NOT NULL)"""
_SCHEMA = (
    """CREATE TABLE faces (
        id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, digest BLOB NOT NULL,
        landmarks BLOB NOT NULL, crop BLOB NOT NULL, UNIQUE (name, digest))""",
    """CREATE TABLE templates (
        face INTEGER NOT NULL REFERENCES faces ON DELETE CASCADE, recognizer TEXT NOT NULL,
        size INTEGER NOT NULL, data BLOB NOT NULL, UNIQUE (face, recognizer))""",
    "CREATE INDEX template_sizes ON templates (recognizer, size)",
    """CREATE TABLE thresholds (
        method TEXT PRIMARY KEY, recognizer TEXT NOT NULL, value REAL NOT NULL)""",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


class Entry(NamedTuple):
    id: int
    name: str
    digest: bytes


Templates = Mapping[str, bytes]  # of one face, by their extractors' keys


class Calibrated(NamedTuple):
    """A recogniser's key, and the threshold that was found for it."""

    key: str
    threshold: float
    growth: Growth | None


class State(NamedTuple):
    """``stamp`` differs after any enrolment or removal, since ids are never used twice."""

    stamp: object
    calibrations: dict[str, Calibrated]  # by method


class Store:
    def __init__(self, path: Path, create: bool) -> None:
        self.path = path
        self._location = path.resolve()  # the working directory may change
        self._last_state: tuple[object, float, State] | None = None
        if path.is_dir():
            raise GalleryError(f"{path} is a folder, not a gallery file")
        if not create and not path.exists():
            raise GalleryError(f"there is no gallery at {path}")
        if create:
            self._create()
        with self._transaction() as db:
            self._check(db)

    def add(self, name: str, crop: bytes, landmarks: bytes, templates: Templates) -> bool:
        """Whether the face was new for this name."""
        with self._transaction(write=True) as db:
            added = db.execute(
                "INSERT OR IGNORE INTO faces (name, digest, landmarks, crop) VALUES (?, ?, ?, ?)",
                (name, _digest(crop, landmarks), landmarks, crop),
            )
            if added.rowcount and added.lastrowid:
                _cache(db, {added.lastrowid: templates})
            return bool(added.rowcount)

    def erase(self, names: Sequence[str]) -> int:
        """Remove all the names or, if one is unknown, none. Returns the number of faces."""
        with self._transaction(write=True) as db:
            counts = [db.execute("DELETE FROM faces WHERE name = ?", [n]).rowcount for n in names]
            if 0 in counts:
                raise GalleryError(f"nobody called {names[counts.index(0)]!r} is in {self.path}")
        # Deleted rows are zeroed, but SQLite leaves old copies behind when it moves a row.
        with self._connection("the removal is saved, but rewriting the file failed: ") as db:
            db.execute("VACUUM")
        return sum(counts)

    def people(self) -> dict[str, int]:
        with self._transaction() as db:
            return dict(db.execute("SELECT name, count(*) FROM faces GROUP BY name ORDER BY name"))

    def has(self, name: str) -> bool:
        with self._transaction() as db:
            return bool(db.execute("SELECT 1 FROM faces WHERE name = ?", [name]).fetchone())

    def set_calibration(self, method: str, new: Calibrated | None, obsolete: Sequence[str]) -> None:
        """Also forgets those of the ``obsolete`` methods."""
        with self._transaction(write=True) as db:
            db.executemany("DELETE FROM thresholds WHERE method = ?", zip([method, *obsolete]))
            if new:
                db.execute("INSERT INTO thresholds VALUES (?, ?, ?)", (method, *new[:2]))
            if new and new.growth:
                db.execute(_GROWTH)
                db.execute("INSERT INTO growth VALUES (?, ?, ?, ?)", (method, *new.growth))

    def state(self) -> State:
        """Read again unless the file looks as it did a moment ago.

        A change could hide behind the time of the one before, so that must be settled. A network
        folder reports changes late, so no look is trusted for long.
        """
        now, look = time.time(), None
        with suppress(OSError):
            file = self._location.stat()
            if file.st_ctime < now - _SETTLED:
                look = file.st_ino, file.st_size, file.st_ctime_ns
        if (
            look
            and (last := self._last_state)
            and last[0] == look
            and 0 <= now - last[1] < _TRUSTED
        ):
            return last[2]
        newest = (
            "SELECT id, digest, (SELECT count(*) FROM faces) FROM faces ORDER BY id DESC LIMIT 1"
        )
        with self._transaction() as db:
            state = State(db.execute(newest).fetchone(), _calibrations(db))
        self._last_state = look, now, state
        return state

    def entries(self, first_id: int = 0) -> tuple[list[Entry], int]:
        """Those from an id on, in order, and the number of all."""
        # All of them are in the index of names, which is far smaller than the table.
        query = "SELECT id, name, digest FROM faces" + (" WHERE id >= :id" if first_id else "")
        with self._transaction() as db:
            rows = sorted(db.execute(query, {"id": first_id}))
            (count,) = db.execute("SELECT count(*) FROM faces").fetchone()
        return list(map(Entry._make, rows)), count

    def crops(self, entries: Sequence[Entry]) -> list[tuple[Entry, bytes, bytes]]:
        """With the JPEG and landmarks of each, unless another process has just removed it."""
        query = "SELECT crop, landmarks FROM faces WHERE id = ?"
        with self._transaction() as db:
            rows = [
                (entry, crop, landmarks)
                for entry in entries
                for crop, landmarks in db.execute(query, [entry.id])
            ]
        for entry, crop, landmarks in rows:
            if _digest(crop, landmarks) != entry.digest:
                raise GalleryError(
                    f"a photo of {entry.name!r} in {self.path} is damaged: "
                    "remove and enrol them again"
                )
        return rows

    def cached(
        self, key: str, size: int, entries: Sequence[Entry]
    ) -> Iterator[tuple[Entry, bytes]]:
        """The templates of ``size`` bytes that the extractor with this key has made of them."""
        if not entries:
            return
        table = "vectors" if size <= _LARGEST_VECTOR else "templates"
        query = f"SELECT data FROM {table} WHERE face = ? AND recognizer = ? AND length(data) = ?"
        with self._transaction() as db:
            for entry in entries if _exists(db, table) else ():
                if row := db.execute(query, (entry.id, key, size)).fetchone():
                    yield entry, row[0]

    def cache(self, templates: Mapping[int, Templates]) -> None:
        """Keep them by face id, unless the file is read-only, busy or on a full disk."""
        with suppress(GalleryError), self._transaction(write=True, patience=1) as db:
            _cache(db, templates)

    def _create(self) -> None:
        try:
            with suppress(FileExistsError):
                os.close(os.open(self._location, os.O_CREAT | os.O_EXCL, 0o600))
            if self._location.stat().st_size:
                return
            if self._location.is_file():
                self._location.chmod(0o600)
        except OSError as error:
            raise GalleryError(f"cannot create {self.path}: {error.strerror}") from error
        with self._transaction(write=True) as db:
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():  # or another process won
                for statement in _SCHEMA:
                    db.execute(statement)

    def _check(self, db: sqlite3.Connection) -> None:
        application, version, pages, page_size = (
            db.execute(f"PRAGMA {name}").fetchone()[0]
            for name in ("application_id", "user_version", "page_count", "page_size")
        )
        if application != _APPLICATION_ID:
            raise GalleryError(f"{self.path} is not a crosspose gallery")
        if version > FORMAT_VERSION:
            raise GalleryError(f"{self.path} has format version {version}: upgrade crosspose")
        if self._location.stat().st_size < pages * page_size:
            raise GalleryError(f"{self.path} is damaged: its end is missing")

    @contextmanager
    def _transaction(
        self, write: bool = False, patience: float = _PATIENCE
    ) -> Iterator[sqlite3.Connection]:
        with self._connection(patience=patience) as db:
            db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            yield db
            db.execute("COMMIT")  # after an error, closing rolls back

    @contextmanager
    def _connection(
        self, context: str = "", patience: float = _PATIENCE
    ) -> Iterator[sqlite3.Connection]:
        address = f"{self._location.as_uri()}?mode=rw"  # never creates; read-only if it must be
        try:
            with closing(
                sqlite3.connect(address, timeout=patience, uri=True, isolation_level=None)
            ) as db:
                db.execute("PRAGMA foreign_keys = ON")
                db.execute("PRAGMA secure_delete = ON")
                yield db
        except sqlite3.Error as error:
            problem = {
                "file is not a database": "it is not a crosspose gallery",
                "database disk image is malformed": "it is damaged or cut short",
            }.get(str(error), str(error))
            raise GalleryError(f"cannot use {self.path}: {context}{problem}") from error


def _digest(crop: bytes, landmarks: bytes) -> bytes:
    return hashlib.sha256(crop + landmarks).digest()[:16]


def _exists(db: sqlite3.Connection, table: str) -> bool:
    return bool(db.execute("SELECT 1 FROM sqlite_master WHERE name = ?", [table]).fetchone())


def _calibrations(db: sqlite3.Connection) -> dict[str, Calibrated]:
    rows = (
        db.execute("SELECT method, size, rate, spread FROM growth") if _exists(db, "growth") else ()
    )
    growth = {method: Growth(*rest) for method, *rest in rows}
    return {
        method: Calibrated(key, value, growth.get(method))
        for method, key, value in db.execute("SELECT method, recognizer, value FROM thresholds")
    }


def _cache(db: sqlite3.Connection, templates: Mapping[int, Templates]) -> None:
    db.execute("DROP TABLE IF EXISTS codes")  # an earlier version's cache
    for key, example in next(iter(templates.values())).items():
        keep = _cache_vectors if len(example) <= _LARGEST_VECTOR else _cache_templates
        keep(db, key, {face: own[key] for face, own in templates.items()})


def _cache_vectors(db: sqlite3.Connection, key: str, vectors: Mapping[int, bytes]) -> None:
    """A face keeps the vectors of its two latest extractors."""
    db.execute(_VECTORS)
    insert = "REPLACE INTO vectors SELECT id, ?, ? FROM faces WHERE id = ?"
    older = "SELECT rowid FROM vectors WHERE face = ? ORDER BY rowid DESC LIMIT -1 OFFSET 2"
    for face, vector in vectors.items():
        db.execute(insert, (key, vector, face))
        db.execute(f"DELETE FROM vectors WHERE rowid IN ({older})", [face])


def _cache_templates(db: sqlite3.Connection, key: str, templates: Mapping[int, bytes]) -> None:
    """Past the bound, other extractors' templates give way; then new ones are not kept."""
    query = "SELECT total(size) FROM templates"
    room = CACHE_BYTES - db.execute(query).fetchone()[0]
    if room < sum(map(len, templates.values())):
        db.execute("DELETE FROM templates WHERE recognizer < ? OR recognizer > ?", (key, key))
        room = CACHE_BYTES - db.execute(query).fetchone()[0]
    for face, data in templates.items():
        if (room := room - len(data)) >= 0:
            db.execute(
                "REPLACE INTO templates SELECT id, ?, ?, ? FROM faces WHERE id = ?",
                (key, len(data), data, face),
            )
