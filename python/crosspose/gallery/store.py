"""A gallery's faces and thresholds, in SQL that both databases run. See docs/file-formats.md."""

import hashlib
import json
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import Any, NamedTuple, TypeVar

from crosspose.errors import ConflictError, GalleryError, NotEnrolledError
from crosspose.faces.face import Box
from crosspose.gallery.database import PATIENCE, Connection, Database
from crosspose.gallery.records import EnrolledFace
from crosspose.scoring.calibration import Growth

Begun = TypeVar("Begun")
LAST_ID = 2**63 - 1


class DamagedFace(GalleryError):
    """A stored crop does not fit its digest."""


class Entry(NamedTuple):
    id: int
    name: str
    digest: bytes


class Origin(NamedTuple):
    """A stored crop's digest, the digest of its photo, and its face's place in that."""

    digest: bytes
    source: bytes | None
    box: Box | None


class Calibrated(NamedTuple):
    """A recogniser's key, and the threshold that was found for it."""

    key: str
    threshold: float
    growth: Growth | None


class Stamp(NamedTuple):
    """It differs after any change to the faces, and between two galleries that differ."""

    edition: int
    newest: int
    mark: object  # of the newest face


class Store:
    """A call within a `transaction` of the same thread is a part of that."""

    def __init__(self, database: Database) -> None:
        self.database, self.label = database, database.label
        self._thread = threading.local()

    def __reduce__(self) -> tuple[type, tuple[Database]]:
        return type(self), (self.database,)

    def transaction(
        self, write: bool = False, patience: float = PATIENCE
    ) -> AbstractContextManager[Connection]:
        outer = getattr(self._thread, "db", None)
        return (
            nullcontext(outer)
            if outer
            else self.joining(self.database.transaction(write, patience))
        )

    @contextmanager
    def joining(self, transaction: AbstractContextManager[Begun]) -> Iterator[Begun]:
        with transaction as self._thread.db:
            try:
                yield self._thread.db
            finally:
                self._thread.db = None

    def rows(self, query: str, *parameters: object) -> list[Any]:
        with self.transaction() as db:
            return db.execute(query, parameters).fetchall()

    def changed(self, statement: str, *parameters: object) -> int:
        with self.transaction(write=True) as db:
            return db.execute(statement, parameters).rowcount

    def add(
        self, name: str, crop: bytes, landmarks: bytes, origin: Origin, metadata: str | None
    ) -> Entry:
        box = origin.box and json.dumps(origin.box)
        with self.transaction(write=True) as db:
            db.execute(
                """INSERT INTO faces (name, digest, source, box, added, metadata, landmarks, crop)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?)""",
                (name, origin.digest, origin.source, box, time.time(), metadata, landmarks, crop),
            )
            return Entry(self.rows("SELECT max(id) FROM faces")[0][0], name, origin.digest)

    def erase(
        self, column: str, values: Sequence[str | int], also: Callable[[], object] = lambda: None
    ) -> int:
        """The faces with these names or ids or, if one is unknown, none. Returns their number.

        ``also`` erases more, in the same transaction.
        """
        total = 0
        with self.erasing() as note:
            for value in values:
                count = self.changed(f"DELETE FROM faces WHERE {column} = ?", value)
                if not (count := note(f"{column} {value}", count)):
                    raise self.unknown(value)
                total += count
            also()
            self.drop_stale_names()
        return total

    def drop_stale_names(self) -> None:
        self.changed(
            """UPDATE scanned_groups SET name = NULL WHERE name IS NOT NULL
            AND NOT EXISTS (SELECT 1 FROM faces WHERE name = scanned_groups.name)"""
        )

    @contextmanager
    def erasing(self) -> Iterator[Callable[[str, int], int]]:
        """A transaction that a scrub follows, with `note_erasure` for it.

        Until the scrub is through, what was noted counts again, so that the call can be repeated.
        """
        with self.transaction(write=True) as db:
            yield partial(note_erasure, db)
        try:
            self.finish_erasures()
        except GalleryError as error:
            raise GalleryError(
                f"the faces are removed, but their traces are not yet erased: {error}. "
                "Run the same removal again"
            ) from error

    def finish_erasures(self) -> None:
        if marks := self.rows("SELECT mark FROM erasures"):
            self.database.scrub()
            with self.transaction(write=True) as db:
                for mark in marks:
                    db.execute("DELETE FROM erasures WHERE mark = ?", mark)

    def is_erasing(self, what: str) -> bool:
        return bool(self.rows("SELECT 1 FROM erasures WHERE mark = ?", _mark(what)))

    def rename(self, old: str, new: str, merge: bool) -> int:
        with self.transaction(write=True) as db:
            if not self.has(old):
                raise self.unknown(old)
            if old != new and self.has(new):
                if not merge:
                    raise ConflictError(
                        f"{new!r} is enrolled too: merge the two if they are one person"
                    )
                self._drop_copies(db, old, new)
            db.execute("UPDATE scanned_groups SET name = ? WHERE name = ?", (new, old))
            return db.execute("UPDATE faces SET name = ? WHERE name = ?", (new, old)).rowcount

    def set_metadata(self, face: int, metadata: str | None) -> None:
        with self.transaction(write=True) as db:
            if not (rows := self.rows("SELECT metadata FROM faces WHERE id = ?", face)):
                raise self.unknown(face)
            if rows[0][0] != metadata:  # any edit makes open galleries read their index again
                db.execute("UPDATE faces SET metadata = ? WHERE id = ?", (metadata, face))

    def unknown(self, value: str | int) -> NotEnrolledError:
        what = f"nobody called {value!r}" if isinstance(value, str) else f"no face with id {value}"
        return NotEnrolledError(f"{what} is in {self.label}")

    def people(self) -> dict[str, int]:
        # Sorted here, since a server would follow its locale.
        return dict(sorted(self.rows("SELECT name, count(*) FROM faces GROUP BY name")))

    def size(self) -> tuple[int, int]:
        """The numbers of people and of faces."""
        return self.rows("SELECT count(DISTINCT name), count(*) FROM faces")[0]

    def has(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM faces WHERE name = ? LIMIT 1", name))

    def faces(self, name: str | None) -> list[EnrolledFace]:
        where, values = ("", []) if name is None else ("WHERE name = ?", [name])
        query = f"SELECT id, name, source, box, added, metadata FROM faces {where} ORDER BY id"
        return [
            EnrolledFace(face, own, source and source.hex(), _box(box), added, self.parsed(text))
            for face, own, source, box, added, text in self.rows(query, *values)
        ]

    def parsed(self, metadata: str | None) -> Any:
        try:
            return metadata and json.loads(metadata)
        except ValueError as error:
            raise GalleryError(f"some metadata in {self.label} is not JSON: {error}") from error

    def copies_of(self, origin: Origin) -> list[tuple[Entry, Origin]]:
        """The faces with this crop, or from this photo."""
        query = "SELECT id, name, digest, source, box FROM faces WHERE digest = ? OR source = ?"
        return [
            (Entry(face, name, digest), Origin(digest, source, _box(box)))
            for face, name, digest, source, box in self.rows(query, origin.digest, origin.source)
        ]

    def entries(self, first: int = 0, last: int = LAST_ID) -> list[Entry]:
        """Those with these ids and the ones between, in order."""
        return self._entries("id BETWEEN ? AND ?", first, last)

    def entries_of(self, name: str, sourceless: bool = False) -> list[Entry]:
        # Not `source IS NULL`, whose index would lead through everyone's old faces.
        return self._entries("name = ?" + " AND length(source) IS NULL" * sourceless, name)

    def entries_with(self, ids: Sequence[int]) -> list[Entry]:
        return self._entries(f"id IN ({listed(ids)})")

    def details(self, ids: Sequence[int]) -> list[tuple[Entry, int]]:
        """`entries_with`, and how many faces each one's person has."""
        query = f"""SELECT id, name, digest, (SELECT count(*) FROM faces WHERE name = own.name)
            FROM faces AS own WHERE id IN ({listed(ids)})"""
        return sorted((Entry(*row[:3]), row[3]) for row in self.rows(query))

    def metadata(self, ids: Sequence[int]) -> dict[int, Any]:
        query = f"SELECT id, metadata FROM faces WHERE id IN ({listed(ids)})"
        return {face: self.parsed(text) for face, text in self.rows(query)} if ids else {}

    def crops(self, entries: Sequence[Entry]) -> list[tuple[Entry, bytes, bytes]]:
        """With the JPEG and landmarks of each, unless another process has just changed it."""
        wanted = {(entry.id, entry.digest): entry for entry in entries}
        query = f"""SELECT id, digest, crop, landmarks FROM faces
            WHERE id IN ({listed([entry.id for entry in entries])}) ORDER BY id"""
        rows = [(wanted[row[:2]], row[2], row[3]) for row in self.rows(query) if row[:2] in wanted]
        for entry, crop, landmarks in rows:
            if crop_digest(crop, landmarks) != entry.digest:
                raise DamagedFace(
                    f"face {entry.id}, of {entry.name!r}, in {self.label} is damaged: "
                    "remove it, and enrol its photo again"
                )
        return rows

    def stamp(self) -> Stamp:
        with self.transaction():
            ((edition, newest),) = self.rows(
                "SELECT edition, (SELECT coalesce(max(id), 0) FROM faces) FROM state"
            )
            return Stamp(edition, newest, self._mark_of(newest))

    def has_only_grown(self, before: Stamp, now: Stamp) -> bool:
        """A copy of a gallery has its edition, but may have grown otherwise since."""
        return before.edition == now.edition and before.mark == self._mark_of(before.newest)

    def calibrations(self) -> dict[str, Calibrated]:
        """By method."""
        query = """SELECT method, recognizer, value, size, rate, spread
            FROM thresholds LEFT JOIN growth USING (method)"""
        return {
            method: Calibrated(key, value, None if growth[0] is None else Growth(*growth))
            for method, key, value, *growth in self.rows(query)
        }

    def set_calibration(self, method: str, new: Calibrated | None, obsolete: Sequence[str]) -> None:
        """Also forgets those of the ``obsolete`` methods."""
        with self.transaction(write=True) as db:
            for each in method, *obsolete:
                db.execute("DELETE FROM thresholds WHERE method = ?", [each])
            if new:
                db.execute("INSERT INTO thresholds VALUES (?, ?, ?)", (method, *new[:2]))
            if new and new.growth:
                db.execute("INSERT INTO growth VALUES (?, ?, ?, ?)", (method, *new.growth))

    def _drop_copies(self, db: Connection, old: str, new: str) -> None:
        """Of a photo that both names have, one face stays, with the metadata of either."""
        query = """SELECT copy.id, copy.metadata, kept.id, kept.metadata FROM faces AS copy
            JOIN faces AS kept USING (digest) WHERE copy.name = ? AND kept.name = ?"""
        for copy, metadata, kept, own in self.rows(query, old, new):
            if metadata and own and self.parsed(metadata) != self.parsed(own):
                raise ConflictError(
                    f"faces {copy} and {kept} are one photo with different metadata: remove one"
                )
            self.set_metadata(kept, own or metadata)
            db.execute("DELETE FROM faces WHERE id = ?", [copy])

    def _entries(self, condition: str, *parameters: object) -> list[Entry]:
        rows = self.rows(f"SELECT id, name, digest FROM faces WHERE {condition}", *parameters)
        return list(map(Entry._make, sorted(rows)))

    def _mark_of(self, face: int) -> object:
        return self.rows("SELECT name, digest, added FROM faces WHERE id = ?", face)


def crop_digest(crop: bytes, landmarks: bytes) -> bytes:
    return hashlib.sha256(crop + landmarks).digest()[:16]


def listed(ids: Sequence[int]) -> str:
    """For ``IN``, where the number of parameters would be limited."""
    return ",".join(f"{each:d}" for each in ids) or "NULL"


def note_erasure(db: Connection, what: str, faces: int) -> int:
    """That a scrub is due. Returns the faces, with those of a try that did not get through."""
    earlier = db.execute("SELECT faces FROM erasures WHERE mark = ?", [_mark(what)]).fetchone()
    if earlier:
        db.execute("DELETE FROM erasures WHERE mark = ?", [_mark(what)])
        faces += earlier[0]
    db.execute("INSERT INTO erasures VALUES (?, ?)", (_mark(what), faces))
    return faces


def _mark(what: str) -> bytes:
    return hashlib.sha256(what.encode()).digest()[:8]


def _box(text: str | None) -> Any:
    return text and tuple(json.loads(text))
