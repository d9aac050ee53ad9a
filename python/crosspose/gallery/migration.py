"""Brings a format-1 file up to date, and copies a gallery from one database to another."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from crosspose._batches import threaded_map
from crosspose.errors import GalleryError
from crosspose.faces.bystanders import without_bystanders
from crosspose.faces.head_crop import HeadCrop
from crosspose.gallery.database import TABLES, Row
from crosspose.gallery.sqlite import SqliteFile
from crosspose.gallery.store import DamagedFace, Entry, Store, crop_digest, note_erasure
from crosspose.gallery.templates import Progress

Wiped = dict[int, dict[str, bytes]]  # by face id, the new values of its columns
_NUMBERED = [table for table, columns in TABLES.items() if "{id}" in columns]
_BYSTANDERS = "bystanders"
_log = logging.getLogger("crosspose")


def upgrade(store: Store, progress: Progress | None) -> None:
    """In one transaction. A file that cannot be written stays as it is, and can still be read."""
    if not isinstance(file := store.database, SqliteFile):
        return
    try:
        if file.is_outdated() and file.is_writable():
            _upgrade(store, file, progress)
        if store.is_erasing(_BYSTANDERS) and file.is_writable():
            store.finish_erasures()
    except GalleryError as error:
        _log.warning("the upgrade to format 2 will be tried again at the next opening: %s", error)


def copy(source: Store, target: Store) -> int:
    """All of it or nothing, with its ids, thresholds and caches. Returns the number of faces."""
    outdated = isinstance(source.database, SqliteFile) and source.database.is_outdated()
    with target.transaction(write=True) as new, source.transaction() as old:
        # Ids that it once gave out must not come to mean other faces.
        if target.stamp().newest or any(map(new.last_id, _NUMBERED)):
            raise GalleryError(f"{target.label} has, or had, faces already: copy to a new gallery")
        wiped = _wiped(source, source.entries()) if outdated else {}
        new.execute("DELETE FROM thresholds")
        for table in [table for table in TABLES if table != "erasures"]:
            columns = [
                each[0] for each in new.execute(f"SELECT * FROM {table} LIMIT 0").description
            ]
            order = " ORDER BY id" * (table in _NUMBERED)
            rows = old.stream(f"SELECT {', '.join(columns)} FROM {table}{order}")
            new.insert(table, columns, _changed(rows, columns, wiped) if wiped and order else rows)
        for table in filter(old.last_id, _NUMBERED):  # last: a server does not roll this back
            new.set_last_id(table, old.last_id(table))
        return target.size()[1]


def _upgrade(store: Store, file: SqliteFile, progress: Progress | None) -> None:
    wiped = _wiped(store, seen := store.entries(), progress)  # the slow part needs no lock
    with store.joining(file.upgrading()) as db:
        if not db:
            return
        present = set(store.entries())
        kept = {entry.id for entry in present.intersection(seen)}
        wiped = {face: wiped[face] for face in wiped.keys() & kept}
        for face, new in (wiped | _wiped(store, sorted(present.difference(seen)))).items():
            statement = "UPDATE faces SET crop = ?, digest = ? WHERE id = ?"
            db.execute(statement, (new["crop"], new["digest"], face))
            note_erasure(db, _BYSTANDERS, 0)
    _log.info("%s is now in format 2", store.label)


def _wiped(store: Store, entries: Sequence[Entry], progress: Progress | None = None) -> Wiped:
    """For the crops that hold someone else's face too."""

    def read() -> Iterator[tuple[Entry, bytes, bytes]]:
        for entry in entries:
            with suppress(DamagedFace):  # it stays as it is, and can be removed
                yield from store.crops([entry])

    def wipe(row: tuple[Entry, bytes, bytes]) -> Wiped:
        entry, jpeg, landmarks = row
        head = HeadCrop.decode(jpeg, landmarks)
        if (alone := without_bystanders(head)) is head:
            return {}
        crop = alone.encode()[0]
        return {entry.id: {"crop": crop, "digest": crop_digest(crop, landmarks)}}

    wiped: Wiped = {}
    for done, one in enumerate(threaded_map(wipe, read()), 1):
        wiped |= one
        if progress:
            progress(done, len(entries))
    return wiped


def _changed(rows: Iterable[Row], columns: Sequence[str], wiped: Wiped) -> Iterator[Row]:
    for row in rows:
        values = dict(zip(columns, row, strict=True))
        yield list((values | wiped.get(values["id"], {})).values())
