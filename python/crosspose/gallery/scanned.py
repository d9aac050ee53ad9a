"""The photos that a gallery has scanned, and their faces, in SQL that both databases run."""

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from crosspose.errors import GalleryError
from crosspose.faces.face import Box, same_place
from crosspose.gallery import cache
from crosspose.gallery.database import BRIEF_PATIENCE, Connection
from crosspose.gallery.records import ScannedFace
from crosspose.gallery.store import Store, crop_digest, listed

_AT_ONCE, _CROPS_AT_ONCE = 10_000, 64  # ids in a statement
_PHOTO_COLUMNS = "path, size, modified, min_face, source"
_FACE_COLUMNS = "photo", "box", "digest", "landmarks", "crop"
_VECTOR_COLUMNS = "face", "recognizer", "checksum", "data"


class Seen(NamedTuple):
    """What tells that a file need not be scanned again. A ``min_face`` of 0 is the default."""

    size: int
    modified: int
    min_face: float


class NewFace(NamedTuple):
    """``vectors`` are by their extractors' keys. One is empty if the face is too poor for it."""

    box: Box
    crop: bytes
    landmarks: bytes
    vectors: Mapping[str, bytes]


class NewPhoto(NamedTuple):
    """``faces`` is ``None`` if a photo with this ``source`` has been scanned already."""

    path: str
    seen: Seen
    source: bytes
    faces: list[NewFace] | None


class Stored(NamedTuple):
    id: int
    box: Box
    source: bytes
    crop: bytes
    landmarks: bytes


class Scanned:
    def __init__(self, store: Store) -> None:
        self.store = store

    def photos(self) -> dict[str, Seen]:
        rows = self.store.rows("SELECT path, size, modified, min_face FROM scanned_photos")
        return {os.fsdecode(row[0]): Seen(*row[1:]) for row in rows}

    def sources(self, min_face: float) -> set[bytes]:
        query = "SELECT source FROM scanned_photos WHERE min_face = ?"
        return {source for (source,) in self.store.rows(query, min_face)}

    def count(self) -> int:
        return self.store.rows("SELECT count(*) FROM scanned_faces")[0][0]

    def joined(self) -> int:
        """By how many the faces outnumber their groups."""
        query = "SELECT count(cluster) - count(DISTINCT cluster) FROM scanned_groups"
        return self.store.rows(query)[0][0]

    def has_vectors(self) -> bool:
        return bool(self.store.rows("SELECT 1 FROM scanned_vectors LIMIT 1"))

    def add(self, photos: Iterable[NewPhoto]) -> dict[str, int]:
        """Each in place of any earlier one at its path. Returns their numbers of faces, by path.

        A copy whose original has just gone is left out.
        """
        with self.store.transaction(write=True) as db:
            counts = {photo.path: self._add(db, photo) for photo in photos}
        return {path: count for path, count in counts.items() if count is not None}

    def forget(self, paths: Iterable[str]) -> None:
        with self.store.transaction(write=True) as db:
            for path in paths:
                db.execute("DELETE FROM scanned_photos WHERE path = ?", [os.fsencode(path)])

    def erase(self, faces: Sequence[int]) -> int:
        """Only their places stay, so that no later scan brings them back.

        A photo that is left without a face goes too, since its path may tell who it showed.
        """
        count = 0
        with self.store.transaction(write=True) as db:
            for part in _parts(faces):
                db.execute(
                    f"""INSERT INTO scanned_gaps SELECT DISTINCT source, box
                    FROM scanned_faces AS own JOIN scanned_photos AS photos ON photos.id = photo
                    WHERE own.id IN ({part}) ON CONFLICT DO NOTHING"""
                )
                photos = self.store.rows(f"SELECT photo FROM scanned_faces WHERE id IN ({part})")
                count += db.execute(f"DELETE FROM scanned_faces WHERE id IN ({part})").rowcount
                db.execute(
                    f"""DELETE FROM scanned_photos WHERE id IN ({listed([p for (p,) in photos])})
                    AND NOT EXISTS (SELECT 1 FROM scanned_faces WHERE photo = scanned_photos.id)"""
                )
        return count

    def erase_all(self) -> int:
        """Returns the number of photos."""
        self.store.changed("DELETE FROM scanned_gaps")
        return self.store.changed("DELETE FROM scanned_photos")

    def paths_of(self, sources: Iterable[bytes]) -> set[str]:
        query = "SELECT path FROM scanned_photos WHERE source = ?"
        with self.store.transaction():
            return {
                os.fsdecode(path) for each in sources for (path,) in self.store.rows(query, each)
            }

    def index(self) -> list[tuple[int, int, bytes]]:
        """Each face's id, its photo's, and its digest, in order."""
        return self.store.rows("SELECT id, photo, digest FROM scanned_faces ORDER BY id")

    def faces(self, ids: Sequence[int] | None = None) -> list[ScannedFace]:
        query = """SELECT own.id, path, box, cluster, name FROM scanned_faces AS own
            JOIN scanned_photos AS photos ON photos.id = photo
            LEFT JOIN scanned_groups ON face = own.id"""
        parts = [""] if ids is None else [f" WHERE own.id IN ({part})" for part in _parts(ids)]
        rows = sorted(row for part in parts for row in self.store.rows(query + part))
        return [
            ScannedFace(face, os.fsdecode(path), tuple(json.loads(box)), cluster, name)
            for face, path, box, cluster, name in rows
        ]

    def members(self, column: str, value: object) -> list[int]:
        """The faces of a ``cluster``, or with a ``name``."""
        query = f"SELECT face FROM scanned_groups WHERE {column} = ? ORDER BY face"
        return [face for (face,) in self.store.rows(query, value)]

    def crops(self, ids: Sequence[int]) -> Iterator[Stored]:
        """In order of id. A face that is gone or damaged is left out."""
        for part in _parts(sorted(ids), _CROPS_AT_ONCE):
            query = f"""SELECT own.id, box, source, crop, landmarks, digest
                FROM scanned_faces AS own JOIN scanned_photos AS photos ON photos.id = photo
                WHERE own.id IN ({part})"""
            for face, box, source, crop, landmarks, digest in sorted(self.store.rows(query)):
                if crop_digest(crop, landmarks) == digest:
                    yield Stored(face, tuple(json.loads(box)), source, crop, landmarks)

    def set_groups(self, groups: Iterable[tuple[int, int | None, str | None]]) -> None:
        """Each face's cluster and name, in place of all earlier ones."""
        with self.store.transaction(write=True) as db:
            present = {face for (face,) in self.store.rows("SELECT id FROM scanned_faces")}
            db.execute("DELETE FROM scanned_groups")
            rows = (group for group in groups if group[0] in present)
            db.insert("scanned_groups", ("face", "cluster", "name"), rows)
            self.store.drop_stale_names()

    def name_group(self, cluster: int, name: str) -> None:
        self.store.changed("UPDATE scanned_groups SET name = ? WHERE cluster = ?", name, cluster)

    def vectors(self, key: str, digests: Mapping[int, bytes]) -> dict[int, bytes]:
        """The sound ones that are cached for these faces."""
        query = """SELECT face, checksum, data FROM scanned_vectors
            WHERE face IN ({}) AND recognizer = ?"""
        return {
            face: data
            for part in _parts(list(digests))
            for face, stated, data in self.store.rows(query.format(part), key)
            if cache.is_sound(stated, digests[face], key, data)
        }

    def offer_vectors(
        self, key: str, vectors: Mapping[int, bytes], digests: Mapping[int, bytes]
    ) -> None:
        """As `cache.offer`."""
        ids = listed(list(vectors))
        with suppress(GalleryError), self.store.transaction(True, BRIEF_PATIENCE) as db:
            db.execute(
                f"DELETE FROM scanned_vectors WHERE face IN ({ids}) AND recognizer = ?", [key]
            )
            present = self.store.rows(f"SELECT id FROM scanned_faces WHERE id IN ({ids})")
            rows = [_vector_row(face, digests[face], key, vectors[face]) for (face,) in present]
            db.insert("scanned_vectors", _VECTOR_COLUMNS, rows)

    def _add(self, db: Connection, photo: NewPhoto) -> int | None:
        path, faces = os.fsencode(photo.path), photo.faces
        if faces is None and (faces := self._twin_faces(photo)) is None:
            return None
        gaps = self.store.rows("SELECT box FROM scanned_gaps WHERE source = ?", photo.source)
        faces = [f for f in faces if not any(same_place(f.box, json.loads(b)) for (b,) in gaps)]
        # If only its time has changed, its faces keep their ids and their groups.
        touched = db.execute(
            "UPDATE scanned_photos SET modified = ? WHERE path = ? AND source = ? AND min_face = ?",
            (photo.seen.modified, path, photo.source, photo.seen.min_face),
        )
        if not touched.rowcount:
            db.execute("DELETE FROM scanned_photos WHERE path = ?", [path])
            statement = f"INSERT INTO scanned_photos ({_PHOTO_COLUMNS}) VALUES (?, ?, ?, ?, ?)"
            db.execute(statement, (path, *photo.seen, photo.source))
            self._add_faces(db, db.last_id("scanned_photos"), faces)
        return len(faces)

    def _twin_faces(self, photo: NewPhoto) -> list[NewFace] | None:
        query = "SELECT min(id) FROM scanned_photos WHERE source = ? AND min_face = ?"
        if (twin := self.store.rows(query, photo.source, photo.seen.min_face)[0][0]) is None:
            return None
        query = "SELECT id, digest, box, crop, landmarks FROM scanned_faces WHERE photo = ?"
        cached = "SELECT recognizer, checksum, data FROM scanned_vectors WHERE face = ?"
        faces = []
        for face, digest, box, *stored in sorted(self.store.rows(query, twin)):
            rows = self.store.rows(cached, face)
            vectors = {key: v for key, stated, v in rows if cache.is_sound(stated, digest, key, v)}
            faces.append(NewFace(json.loads(box), stored[0], stored[1], vectors))
        return faces

    def _add_faces(self, db: Connection, photo: int, faces: Sequence[NewFace]) -> None:
        statement = f"INSERT INTO scanned_faces ({', '.join(_FACE_COLUMNS)}) VALUES (?, ?, ?, ?, ?)"
        for box, crop, landmarks, vectors in faces:
            digest = crop_digest(crop, landmarks)
            db.execute(statement, (photo, json.dumps(box), digest, landmarks, crop))
            face = db.last_id("scanned_faces")
            rows = [_vector_row(face, digest, *each) for each in vectors.items()]
            db.insert("scanned_vectors", _VECTOR_COLUMNS, rows)


def _vector_row(face: int, digest: bytes, key: str, data: bytes) -> tuple[int, str, int, bytes]:
    return face, key, cache.checksum(digest, key, data), data


def _parts(ids: Sequence[int], size: int = _AT_ONCE) -> Iterator[str]:
    return (listed(ids[first : first + size]) for first in range(0, len(ids), size))
