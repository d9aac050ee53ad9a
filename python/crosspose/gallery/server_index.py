"""An approximate index of a large gallery's vectors, kept by pgvector on its server.

Face vectors are close to isotropic, where one graph or one set of cells often misses even a strong
match. Several IVFFlat indexes, each with cells of its own, miss independently.
"""

import logging
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, cast

import numpy as np

from crosspose import runtime
from crosspose._arrays import Array
from crosspose._batches import threaded_map
from crosspose.errors import GalleryError
from crosspose.features.extractor import Features, Searchable
from crosspose.gallery.database import BRIEF_PATIENCE
from crosspose.gallery.sqlite import SqliteFile
from crosspose.gallery.store import Entry, Stamp
from crosspose.gallery.templates import Progress, Templates

if TYPE_CHECKING:
    from crosspose.gallery.postgres import PostgresConnection, PostgresSchema

LARGE = 100_000  # faces, from which a server's gallery is searched there
_TREES, _MOST_CONNECTIONS = 8, 4
_FACES_READ, _LEAST_SHARE = 5900, 0.004  # of each index, by a search
_DEEPER = 5  # times as many, by a thorough one
_MOST_LISTS = 2000  # k-means takes 200 bytes times their square
_OUTGROWN = 3  # times the faces that the cells were made for
_AT_ONCE = 8192  # faces
_log = logging.getLogger("crosspose")


@dataclass(frozen=True)
class ServerIndex:
    """``unindexed`` are faces that this client could not add to it."""

    templates: Templates
    searchable: Searchable
    people: int
    faces: int
    lists: int
    unindexed: list[int]
    depth: int = 1

    def deepened(self) -> "ServerIndex":
        return replace(self, depth=_DEEPER)

    def candidates(self, probe: Features, count: int) -> Iterator[tuple[list[int], None]]:
        """Ever more of the nearest faces in the cells around the probe."""
        query = _padded(self.searchable.query(probe)[None], 0)[0].tolist()
        vector = f"[{','.join(f'{value:.5g}' for value in query)}]"
        # A query has one of the server's cores, so the indexes are shared among connections.
        shares = np.array_split(range(_TREES), min(runtime.thread_count(), _MOST_CONNECTIONS))
        # With handicaps, more of a person's photos lie above the last place.
        limit = math.ceil(1.5 * count * (self.faces / self.people) ** 1.2)
        while True:
            parts = threaded_map(partial(self._nearest, vector, limit), shares)
            distances = {face: distance for part in parts for face, distance in part}
            found = sorted(distances, key=lambda face: (distances[face], face))[:limit]
            yield found + self.unindexed, None
            if len(found) < limit:
                return
            limit *= 8

    def _nearest(self, vector: str, limit: int, trees: Array) -> list[tuple[int, float]]:
        probes = self.depth * math.ceil(self.lists * max(_FACES_READ / self.faces, _LEAST_SHARE))
        scans = " UNION ALL ".join(
            f"""(SELECT face, vector <-> (SELECT vector FROM probe) AS distance
            FROM {_table(self.templates)} WHERE {_tree(number)} ORDER BY distance LIMIT {limit})"""
            for number in trees
        )
        with _schema(self.templates).transaction() as db:
            db.use_vectors({"ivfflat.probes": probes, "enable_seqscan": "off", "jit": "off"})
            query = f"WITH probe AS (SELECT ?::halfvec AS vector) {scans}"
            return db.execute(query, [vector]).fetchall()


def current(
    templates: Templates, now: Stamp, may_build: bool, progress: Progress | None
) -> ServerIndex | None:
    """The server's index with all faces up to ``now``, if the gallery is one that has it."""
    store, key, searchable = templates.store, templates.extractor.key, templates.searchable
    if not searchable or isinstance(store.database, SqliteFile):
        return None
    ((people, faces),) = store.rows("SELECT people, faces FROM state")
    if faces < LARGE:
        return None
    query = "SELECT faces, lists, covered FROM searches WHERE recognizer = ?"
    known = store.rows(query, key)
    if may_build and not (known and faces < _OUTGROWN * known[0][0]):
        try:
            _build(templates, searchable, faces, now.newest, progress)
        except GalleryError as error:
            _log.warning("pgvector's index cannot be built, so the search does without: %s", error)
        known = store.rows(query, key)
    if not known:
        return None
    ((_, lists, covered),) = known
    unindexed = _catch_up(templates, searchable, covered, now, progress)
    return ServerIndex(templates, searchable, people, faces, lists, unindexed)


def _catch_up(
    templates: Templates,
    searchable: Searchable,
    covered: int,
    now: Stamp,
    progress: Progress | None,
) -> list[int]:
    """Add the faces past the id ``covered``. Returns those that could not be."""
    store, table, left = templates.store, _table(templates), []
    lacking = f"""SELECT id FROM faces WHERE id BETWEEN ? AND ?
        AND NOT EXISTS (SELECT FROM {table} WHERE face = id)"""
    for first in range(covered + 1, now.newest + 1, _AT_ONCE):
        span = first, min(first + _AT_ONCE - 1, now.newest)
        ids = [face for (face,) in store.rows(lacking, *span)]
        entries, rows = templates.of(store.entries_with(ids), progress)
        with suppress(GalleryError), store.transaction(True, BRIEF_PATIENCE) as db:
            wanted = np.isin(
                [e.id for e in entries], [face for (face,) in store.rows(lacking, *span)]
            )
            still = [entry for entry, keep in zip(entries, wanted, strict=True) if keep]
            _insert(
                cast("PostgresConnection", db),
                table,
                still,
                searchable.search_vectors(rows[wanted]),
            )
            db.execute(
                "UPDATE searches SET covered = ? WHERE recognizer = ? AND covered BETWEEN ? AND ?",
                (span[1], templates.extractor.key, first - 1, span[1]),
            )
            ids = []
        left += ids
    return left


def _build(
    templates: Templates, searchable: Searchable, faces: int, last: int, progress: Progress | None
) -> None:
    """In one transaction, which holds up other writers only at its end."""
    store, table = templates.store, _table(templates)
    lists = min(round(math.sqrt(faces)), _MOST_LISTS)
    width = _padded(templates.stacked([]), 0).shape[1]
    with _schema(templates).maintenance(table) as db:
        if not db:  # another process is at it
            return
        _log.warning("building pgvector's index of %d faces in %s, once", faces, store.label)
        db.execute("CREATE EXTENSION IF NOT EXISTS vector SCHEMA public")
        # As pgvector reckons its k-means, on 50 samples a list and at least 10,000.
        megabytes = 64 + max(50 * lists, 10_000) * (4 * lists + 4 * width) // 10**6
        db.use_vectors({"maintenance_work_mem": f"{megabytes}MB"})
        db.execute(f"CREATE TABLE next_{table} (face BIGINT PRIMARY KEY, vector halfvec({width}))")
        for first in range(0, last + 1, _AT_ONCE):
            batch = store.entries(first, min(first + _AT_ONCE - 1, last))
            entries, rows = templates.of(batch, progress)
            _insert(db, f"next_{table}", entries, searchable.search_vectors(rows))
        for number in range(_TREES):
            db.execute(
                f"""CREATE INDEX ON next_{table} USING ivfflat (vector halfvec_l2_ops)
                WITH (lists = {lists}) WHERE {_tree(number)}"""
            )
            if progress:
                progress(number + 1, _TREES)
        key = templates.extractor.key
        db.execute(
            f"""ANALYZE next_{table}; ANALYZE faces; ANALYZE vectors; SELECT FROM state FOR UPDATE;
            DELETE FROM next_{table} WHERE NOT EXISTS (SELECT FROM faces WHERE id = face);
            ALTER TABLE next_{table} ADD FOREIGN KEY (face) REFERENCES faces ON DELETE CASCADE;
            DROP TABLE IF EXISTS {table}; ALTER TABLE next_{table} RENAME TO {table}"""
        )
        db.execute("DELETE FROM searches WHERE recognizer = ?", [key])
        db.execute("INSERT INTO searches VALUES (?, ?, ?, ?)", (key, faces, lists, last))


def _insert(db: "PostgresConnection", table: str, entries: Sequence[Entry], vectors: Array) -> None:
    """One more value makes all equally long, so the nearest has the largest inner product."""
    rest = np.sqrt(np.maximum(2 - (vectors**2).sum(axis=1), 0))
    db.insert_vectors(table, [entry.id for entry in entries], _padded(vectors, rest))


def _padded(vectors: Array, last: Array | float) -> Array:
    """With zeros up to a multiple of 8 values, which pgvector's SIMD loop takes at once."""
    rows = np.pad(vectors, [(0, 0), (0, 8 - vectors.shape[1] % 8)])
    rows[:, -1] = last
    return rows


def _tree(number: int) -> str:
    """Always true. Indexes on one column can only be told apart by their conditions."""
    return f"face <> {-1 - number}"


def _table(templates: Templates) -> str:
    return f"search_{templates.extractor.key}"


def _schema(templates: Templates) -> "PostgresSchema":
    return cast("PostgresSchema", templates.store.database)
