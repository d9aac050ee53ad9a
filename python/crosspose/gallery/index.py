"""A gallery's templates in memory, kept level with its file."""

import os
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import chain

import numpy as np

from crosspose._arrays import Array
from crosspose._batches import threaded_map
from crosspose.errors import FaceError
from crosspose.faces.head_crop import HeadCrop
from crosspose.features.extractor import Extractor, packed_templates
from crosspose.gallery.store import Entry, Store, Templates
from crosspose.recognizer.enrolled import Enrolled
from crosspose.recognizer.methods import Method

Progress = Callable[[int, int], None]
_SAVE_EVERY = 64  # faces; an interrupted re-indexing resumes from the last save


class Index:
    def __init__(self, store: Store, method: Method, progress: Progress | None) -> None:
        self._store, self._method, self._progress = store, method, progress
        self._start()

    def _start(self) -> None:
        self._lock, self._process = threading.Lock(), os.getpid()
        self._stamp: object = None
        self._newest: Entry | None = None  # unless the last update was interrupted
        self._entries: list[Entry] = []
        self._rows = np.empty(0, self._method.extractor.template_type)  # with spare rows at its end
        self._numbers: dict[str, int] = {}
        self._snapshot = self._snapshot_of(np.empty(0, np.intp))

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), (self._store, self._method, None)

    def current(self, stamp: object) -> Enrolled:
        """Later changes leave a snapshot as it is, so threads can search without the lock."""
        if self._process != os.getpid():
            if self._lock.locked():  # forked while another thread was in here
                self._start()
            self._process = os.getpid()
        with self._lock:
            if stamp != self._stamp:
                self._update()
                self._stamp = stamp
            return self._snapshot

    def _update(self) -> None:
        newest, self._newest = self._newest, None
        entries, count = self._store.entries(newest.id if newest else 0)
        if entries[:1] == [newest] and count == len(self._entries) + len(entries) - 1:
            wanted, owners = entries[1:], self._snapshot.owners  # faces were only added
        else:
            entries = self._store.entries()[0] if newest else entries
            wanted, owners, self._numbers = self._keep(entries), np.empty(0, np.intp), {}
        for entry, row in self._rows_of(wanted):
            self._append(entry, row, count)
        numbers = self._numbers
        new = [
            numbers.setdefault(entry.name, len(numbers)) for entry in self._entries[len(owners) :]
        ]
        self._snapshot = self._snapshot_of(np.concatenate([owners, np.array(new, np.intp)]))
        self._newest = entries[-1] if entries else None

    def _snapshot_of(self, owners: Array) -> Enrolled:
        handicaps = self._method.rule.handicaps(np.bincount(owners))
        fetch = partial(_edge_templates, self._store, self._method.extractors[-1], self._entries)
        return Enrolled(list(self._numbers), owners, handicaps, self._rows[: len(owners)], fetch)

    def _keep(self, entries: list[Entry]) -> list[Entry]:
        """Drop the rows that are of no more use, and return the entries that lack one."""
        if not self._entries:
            return entries
        present = set(entries)
        kept = [row for row, entry in enumerate(self._entries) if entry in present]
        self._rows, self._entries = self._rows[kept], [self._entries[row] for row in kept]
        return sorted(present.difference(self._entries))

    def _append(self, entry: Entry, row: bytes, expected: int) -> None:
        count, kind = len(self._entries), self._method.extractor.template_type
        if count == len(self._rows):
            grown = np.empty(max(expected, count + 1) * 9 // 8, kind)
            grown[:count] = self._rows
            self._rows = grown
        self._rows[count] = np.frombuffer(row, kind)[0]
        self._entries.append(entry)

    def _rows_of(self, entries: Sequence[Entry]) -> Iterator[tuple[Entry, bytes]]:
        """From the cache, or else made from the stored crops and offered to it."""
        extractor, missing = self._method.extractor, {entry.id: entry for entry in entries}
        for entry, row in _cached(self._store, extractor, entries):
            del missing[entry.id]
            yield entry, row
        unsaved = {}
        fresh = _from_crops(self._store, self._method.extractors, list(missing.values()))
        for done, (entry, made) in enumerate(fresh, 1):
            unsaved[entry.id] = made
            yield entry, made[extractor.key]
            if done % _SAVE_EVERY == 0:
                self._store.cache(unsaved)
                unsaved = {}
            if self._progress and done < len(missing):
                self._progress(done, len(missing))
        if unsaved:
            self._store.cache(unsaved)
        if self._progress and missing:
            self._progress(len(missing), len(missing))


def _edge_templates(
    store: Store, reranker: Extractor, entries: Sequence[Entry], rows: list[int]
) -> dict[int, Array]:
    """They are a hundred times a vector's size, so they stay in the file until they are needed."""
    wanted = {entries[row]: row for row in rows}
    found = dict(_cached(store, reranker, list(wanted)))
    made = _from_crops(store, [reranker], [entry for entry in wanted if entry not in found])
    found |= {entry: templates[reranker.key] for entry, templates in made}
    return {wanted[e]: np.frombuffer(data, reranker.template_type)[0] for e, data in found.items()}


def _cached(
    store: Store, extractor: Extractor, entries: Sequence[Entry]
) -> Iterator[tuple[Entry, bytes]]:
    return store.cached(extractor.key, extractor.template_type.itemsize, entries)


def _from_crops(
    store: Store, extractors: Sequence[Extractor], entries: Sequence[Entry]
) -> Iterator[tuple[Entry, Templates]]:
    def make(row: tuple[Entry, bytes, bytes]) -> tuple[Entry, Templates | FaceError]:
        try:
            return row[0], packed_templates(extractors, HeadCrop.decode(*row[1:]))
        except FaceError as error:
            return row[0], error

    batches = (
        entries[first : first + _SAVE_EVERY] for first in range(0, len(entries), _SAVE_EVERY)
    )
    for entry, made in threaded_map(make, chain.from_iterable(map(store.crops, batches))):
        if isinstance(made, FaceError):
            warnings.warn(f"a photo of {entry.name!r} is left out: {made}", stacklevel=2)
        else:
            yield entry, made
