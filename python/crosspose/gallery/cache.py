"""Templates that were made from the stored crops. Any row may be missing, and each is checked."""

import time
import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress

from crosspose.errors import GalleryError
from crosspose.gallery.database import BRIEF_PATIENCE, Connection
from crosspose.gallery.store import Entry, Store, listed

Made = Mapping[str, bytes]  # one face's templates, by their extractors' keys

CACHE_BYTES = 256 << 20
LARGEST_VECTOR = 4096  # bytes; larger templates go to the bounded table
_VECTORS_KEPT = 4  # for a face, by its latest extractors


def cached(store: Store, key: str, size: int, entries: Sequence[Entry]) -> dict[int, bytes | None]:
    """By face id, the templates of ``size`` bytes under this key. A damaged one is `None`."""
    digests = {entry.id: entry.digest for entry in entries}
    query = f"""SELECT face, checksum, data FROM {_table(size)}
        WHERE face IN ({listed(list(digests))}) AND recognizer || '' = ?"""  # || : no other index
    return {
        face: data if is_sound(checksum, digests[face], key, data) and len(data) == size else None
        for face, checksum, data in (store.rows(query, key) if entries else ())
    }


def offer(store: Store, templates: Mapping[Entry, Made]) -> bool:
    """`keep` them, unless the gallery is read-only, busy or on a full disk."""
    with suppress(GalleryError), store.transaction(write=True, patience=BRIEF_PATIENCE) as db:
        present = store.entries_with([entry.id for entry in templates])
        keep(db, {entry: templates[entry] for entry in present if entry in templates})
        return True
    return False


def keep(db: Connection, templates: Mapping[Entry, Made]) -> None:
    for key, example in next(iter(templates.values()), {}).items():
        table, ids = _table(len(example)), listed([entry.id for entry in templates])
        db.execute(f"DELETE FROM {table} WHERE face IN ({ids}) AND recognizer || '' = ?", [key])
        rows = [
            (entry.id, key, checksum(entry.digest, key, made[key]), made[key])
            for entry, made in templates.items()
        ]
        columns = "face", "recognizer", "checksum", "data"
        if table == "templates":
            fitting = rows[: _room(db, key, len(example), len(rows))]
            db.insert(table, [*columns, "size"], [(*row, len(example)) for row in fitting])
            continue
        db.insert(table, [*columns, "made"], [(*row, time.time()) for row in rows])
        db.execute(
            f"""DELETE FROM vectors WHERE face IN ({ids}) AND {_VECTORS_KEPT} <= (SELECT count(*)
            FROM vectors AS later WHERE later.face = vectors.face AND later.made > vectors.made)"""
        )


def cached_block(store: Store, key: str, number: int) -> bytes | None:
    query = "SELECT checksum, data FROM blocks WHERE number = ? AND recognizer = ?"
    for stated, data in store.rows(query, number, key):
        if is_sound(stated, b"%d" % number, key, data):
            return data
    return None


def offer_block(store: Store, key: str, number: int, data: bytes, edition: int) -> bool:
    """As `offer`. It is not kept if the faces have been edited since that edition."""
    with suppress(GalleryError), store.transaction(write=True, patience=BRIEF_PATIENCE) as db:
        if store.stamp().edition == edition:
            db.execute("DELETE FROM blocks WHERE number = ? AND recognizer = ?", (number, key))
            row = number, key, checksum(b"%d" % number, key, data), data
            db.insert("blocks", ("number", "recognizer", "checksum", "data"), [row])
            return True
    return False


def checksum(owner: bytes, key: str, data: bytes) -> int:
    """It also tells a row that belongs to another face or extractor."""
    return zlib.crc32(data, zlib.crc32(owner + key.encode()))


def is_sound(stated: int, owner: bytes, key: str, data: object) -> bool:
    return isinstance(data, bytes) and stated == checksum(owner, key, data)


def _table(size: int) -> str:
    return "vectors" if size <= LARGEST_VECTOR else "templates"


def _room(db: Connection, key: str, size: int, wanted: int) -> int:
    """For how many more. Past the bound, other extractors' templates give way first."""

    def room() -> int:
        (used,) = db.execute("SELECT coalesce(sum(size), 0) FROM templates").fetchone()
        return max(int(CACHE_BYTES - int(used)) // size, 0)

    if (free := room()) < wanted and db.execute(
        "DELETE FROM templates WHERE recognizer < ? OR recognizer > ?", (key, key)
    ).rowcount:
        return room()
    return free
